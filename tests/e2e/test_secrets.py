"""`secret`: files under /run/secrets, and keys that never enter the sandbox."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from harness import wait_until
from harness.tls import secure

KEY = "canary-5f0c1d9e7b3a42688c1e"
CURL = "curl -sS"


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers, hashlib.sha256(body).hexdigest()))
        key = self.headers["Authorization"].removeprefix("Bearer ")
        self.send_response(401 if key != KEY else 302 if "moved" in self.path else 200)
        self.send_header("Location", f"/elsewhere?{key}")
        self.send_header("Connection", "close")
        if "packed" in self.path:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        if "packed" in self.path:
            self.wfile.write(gzip.compress(key.encode()))
        elif "events" in self.path:
            self.wfile.write(f"data: first\n\n{key[:9]}".encode())
            self.server.go_on.wait(60)
            self.wfile.write(f"{key[9:]}\n".encode())
        else:
            self.wfile.write(body or b"served\n")

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def api(box, serve):
    server = serve("api.example.com", handler=Api)
    server.go_on = threading.Event()
    server.url, certificate = secure(box, server)
    server.rule = "--rule", f"secret TOKEN from env for {server.url}/v1 via BASE"
    box.env |= {"TOKEN": KEY, "SSL_CERT_FILE": str(certificate)}
    return server


def assert_no_trace(box, result):
    assert KEY not in result.out + result.err
    assert not [file for file in box.state.rglob("*")
                if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_plain_secret_is_a_read_only_file(box):
    file = box.write(box.home / "key", b"a\0b\n")
    result = box.run('cd /run/secrets; stat -c %a A; cat A B C; echo "$B"; ! chmod 600 A',
                     "--rule", f"secret A from file {file}", "--rule", "secret B from env",
                     "--rule", "secret C from command pwd", env={"B": "b"}).ok()
    assert result.out == "400\na\0b\nb/\n\n"


@pytest.mark.parametrize("line, message", [
    ("A from env", "not set"),
    ("../A from env", "bad name"),
    ("A from file link", "could have made the symlink"),
    ("A from command ~/project/mint", "the agent can change"),
    ("A from command yes", "more than 64 KiB"),
    ("A from command sh -c 'echo $TOKEN; echo $TOKEN >&2; exit 3'", "status 3"),
    ("A from file notes.txt for https://api.example.com via B", "could read"),
    ("TOKEN from env for http://api.example.com via B", "plain http"),
    ("TOKEN from env for https://a@api.example.com via B", "no user"),
    ("A from command printf 'a\\nb' for https://api.example.com via B", "one line"),
])
def test_a_bad_secret_stops_the_run(box, line, message):
    (box.project / "link").symlink_to(box.write(box.home / "key", KEY))
    box.write("mint", "#!/bin/sh\n", 0o755)
    result = box.run("echo ran", "--rule", f"secret {line}", env={"TOKEN": KEY})
    assert result.status == 125 and message in result.err and not result.out
    assert_no_trace(box, result)


def test_the_key_is_added_outside(box, api):
    result = box.run(f'{CURL} -H "Authorization: mine" -H "X-Api-Key: mine" -H "Host: other" '
                     '"$BASE/a?b=%20"; env; cat /proc/*/environ; true', *api.rule).ok()
    assert "served" in result.out and "TOKEN=agentsup-stand-in-for-TOKEN" in result.out
    [(path, headers, _)] = api.requests
    assert (path, headers["Host"], headers["X-Api-Key"]) == ("/v1/a?b=%20", api.target, None)
    assert [row["target"] for row in box.log() if row["kind"] == "connect"] == [api.target]
    assert_no_trace(box, result)
    assert_no_trace(box, box.cli("policy", *api.rule).ok())


def test_events_arrive_as_sent_and_echoes_are_scrubbed(box, api):
    run = box.start(f"{CURL} -iN $BASE/events $BASE/packed", *api.rule)
    run.wait_for("data: first")
    api.go_on.set()
    result = run.wait().ok()
    assert result.out.count("*" * len(KEY)) == 4 and KEY[:9] not in result.out


def test_a_large_body_goes_both_ways(box, api):
    result = box.run(f"head -c 20M /dev/urandom >/tmp/b; {CURL} -XPOST -T /tmp/b $BASE/x | "
                     "cmp - /tmp/b && sha256sum </tmp/b", *api.rule).ok()
    assert result.out.split()[0] == api.requests[0][2]
    [row] = [row for row in box.log() if row["kind"] == "connect"]
    assert list(row.values()).count(20 << 20) == 2


def test_only_plain_requests_below_the_base_are_sent_on(box, api):
    tries = {"-X TRACE $BASE/": 405, "-X CONNECT $BASE/": 405, "--path-as-is $BASE/../x": 400,
             "$BASE/%2e%2e/x": 400, "$BASE@api.example.com/": 400,
             "--request-target http://api.example.com/BASE/ $BASE": 400,
             "-L --max-redirs 0 $BASE/moved": 302}
    result = box.run("".join(f"{CURL} -o /dev/null -w '%{{http_code}} ' {words};"
                             for words in tries), *api.rule)
    assert result.out.split() == [str(status) for status in tries.values()]
    assert [request[0] for request in api.requests] == ["/v1/moved"]


def test_a_bad_certificate_is_refused(box, api):
    result = box.run(f"{CURL} $BASE/", *api.rule, env={"SSL_CERT_FILE": ""}).ok()
    assert "certificate is not trusted" in result.out and "certificate is not trusted" in result.err
    assert not api.requests
    assert_no_trace(box, result)


@pytest.mark.parametrize("bundle, extra", [("", "ours"), ("other", "ours"), ("ours", "other")])
def test_nodes_extra_authorities_add_to_the_roots(box, api, serve, bundle, extra):
    files = {"": "", "ours": box.env["SSL_CERT_FILE"], "other": str(secure(box, serve())[1])}
    box.run(f"{CURL} $BASE/", *api.rule,
            env={"SSL_CERT_FILE": files[bundle], "NODE_EXTRA_CA_CERTS": files[extra]}).ok()
    assert len(api.requests) == 1


@pytest.mark.parametrize("path, sent", [("/a", 1), ("/admin/a", 0), ("//%41dmin/./a?b", 0)])
def test_a_request_rule_judges_method_and_path(box, api, path, sent):
    rule = "--rule", "ask request POST api.example.com/v1/admin/**"
    result = box.run(f"{CURL} --path-as-is -d x $BASE{path}", *api.rule, *rule).ok()
    assert len(api.requests) == sent == 1 - len(box.asked()) and ("denied" in result.out) != sent


def test_offline_sends_nothing(box, api):
    assert "denied" in box.run(f"{CURL} $BASE/", *api.rule, "--offline").ok().out
    assert api.connections == 0
    assert [row["verdict"] for row in box.log() if row["kind"] == "connect"] == ["deny"]


def test_the_hosts_proxy_is_used(box, api, serve):
    proxy = serve("proxy.example.com")
    result = box.run(f"{CURL} $BASE/", *api.rule, env={"HTTPS_PROXY": proxy.url}).ok()
    assert (proxy.connections, api.connections) == (1, 0) and "501" in result.out


def test_a_refused_token_is_minted_again(box, api):
    mint = box.write(box.home / "mint", '#!/bin/sh\nmkdir "$0.d" && echo stale || echo $TOKEN\n',
                     0o755)
    result = box.run(f"{CURL} -d hello $BASE/",
                     "--rule", f"secret T from command {mint} for {api.url} via BASE").ok()
    assert result.out == "hello" and len(api.requests) == 2


def test_a_profile_keeps_its_key_outside_unless_told(box, api):
    box.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": api.url}
    script = f'{CURL} -H "Authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL/; env'
    result = box.run(script, "--profile", "codex").ok()
    assert "served" in result.out
    assert_no_trace(box, result)
    assert KEY in box.run("env", "--profile", "codex", "--env", "OPENAI_API_KEY").ok().out


def test_an_untrusted_project_gets_no_secret(box):
    box.write(".agentsup", "secret TOKEN from env\n")
    result = box.run("echo ran; cat /run/secrets/TOKEN", env={"TOKEN": KEY})
    assert result.out == "ran\n" and "No such file" in result.err


def test_the_helper_ends_with_agentsup(box, api):
    run = box.start(f"{CURL} $BASE/; cat", *api.rule)
    run.wait_for("served")
    helper = box.host(["pgrep", "-P", run.pid, "-x", "agentsup-keys"]).ok().out.strip()
    run.process.kill()

    def has_ended():
        try:
            return ") Z" in Path(f"/proc/{helper}/stat").read_text()
        except OSError:
            return True

    wait_until(has_ended, "the helper's end")


@pytest.mark.parametrize("value", [KEY, f"it's\\{KEY}", KEY * 12], ids=["plain", "quoted", "long"])
def test_a_plain_secret_is_masked_in_the_log(box, value):
    box.run('A=$(cat /run/secrets/A); /bin/true "Bearer $A"; uname "$A"; uname "a\n$A"',
            "--rule", "secret A from env", "--rule", "ask exec uname", env={"A": value})
    assert ["/bin/true", "Bearer " + "*" * len(value)] in [row["argv"] for row in box.log()]
    stored = b"".join(file.read_bytes() for file in box.state.rglob("*") if file.is_file())
    assert len(box.asked()) == 2 and KEY.encode() not in stored + box.cli("report").stdout


@pytest.mark.parametrize("word", ["$(cat /run/secrets/A)", "https://me:$(cat token)@a.example"])
@pytest.mark.parametrize("padding", [0, 150])
def test_no_secret_or_login_is_stored_in_a_step_or_a_cut_question(box, word, padding):
    box.write("token", KEY[::-1] * 3)
    box.run(["bash", "-c", f"sh -c 'touch made' {word}; uname {'x' * padding} {word}; true"],
            "--rule", "secret A from env", "--rule", "ask exec uname", env={"A": KEY})
    shown = box.cli("steps", "--json").ok().out + box.cli("log", "--json").ok().out
    shown += "".join(file.read_text("latin-1") for file in box.state.glob("*.db*"))
    assert "touch made" in shown and len(box.asked()) == 1
    assert KEY[:8] not in shown and KEY[::-1][:8] not in shown


def test_no_secret_is_stored_in_a_step_that_a_redirection_began(box):
    box.run(["sh", "-c", 'read -r a </run/secrets/A; /bin/echo "$a" >made; true'],
            "--rule", "secret A from env", env={"A": KEY}).ok()
    shown = box.cli("steps", "--json").ok().out
    assert "echo" in shown and KEY[:8] not in shown


def test_a_plain_secret_stays_masked_when_its_question_is_reworded(box):
    run = box.start('git log "$(cat /run/secrets/A)"', "--rule", "secret A from env",
                    "--rule", "ask exec git log", env={"A": KEY})
    wait_until(lambda: "at stake" in box.cli("pending").out, "the new wording")
    assert KEY not in box.cli("pending", "--json").ok().out
    box.deny()
    run.wait()
