"""Fetch and push with the person's keys, which stay outside."""

import os
import sqlite3
from contextlib import closing

import pytest

from harness import PUBLIC, wait_until
from harness.code_host import BASIC, LFS_TOKEN, PASSWORD
from remote_work import COMMIT, MAIN, rules, served

ZERO = "0" * 40


def head(box):
    return box.git("rev-parse", "HEAD").strip()


def asked(box):
    return [(row["kind"], row["target"]) for row in box.asked()]


@served("ssh", "https", "local")
def test_pull_and_push_are_one_question_each(box, origin):
    origin.advance()
    run = box.start(f"git pull -q && {COMMIT} One && {COMMIT} Two && {COMMIT} Three && git push"
                    " && git remote get-url origin")
    assert box.approve()["summary"] == "Fetch from origin"
    question = wait_until(lambda: [each for each in box.pending() if each["kind"] == "push"],
                          "it")[0]
    assert question["summary"] == "Push 3 commits to main at origin"
    assert question["argv"] == ["git", "push"] and origin.refs()[MAIN] != head(box)
    box.approve(question)
    assert run.wait().ok().out == f"{origin.url}\n"
    assert origin.refs()[MAIN] == head(box) and "Theirs" in box.git("log")
    assert asked(box) == [("fetch", "origin"), ("push", f"origin {MAIN}")]


@served("ssh", "https", "local")
def test_denied_the_remote_is_unchanged(box, origin):
    before = origin.refs()
    run = box.start(f"{COMMIT} Mine; git push 2>&1")
    box.deny(None, "--message", "not yet")
    result = run.wait()
    assert result.status != 0 and "was denied by the user: not yet" in result.out
    assert origin.refs() == before and len(box.asked()) == 1
    assert box.host(["git", "cat-file", "-e", head(box)], cwd=origin.repository).status != 0


@served("ssh", "https")
def test_no_key_is_inside_or_in_the_store(box, origin):
    result = box.run(f"""{COMMIT} a
        GIT_TRACE=1 GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git push || exit
        printf 'url={origin.base}\\n' | GIT_TERMINAL_PROMPT=0 git credential fill; ssh-add -l
        env; cat /proc/*/environ; grep -rs '' ~/.[a-z]* /run /etc/git*; ls {box.root}/agent""",
                     *rules("allow push origin main"))
    assert origin.refs()[MAIN] == head(box) and result.status != 0
    stored = b"".join(file.read_bytes() for file in box.state.rglob("*") if file.is_file())
    for secret in PASSWORD, BASIC.split()[1], "SSH_AUTH_SOCK=":
        assert secret.encode() not in result.stdout + result.stderr + stored


@served("https")
def test_a_token_in_a_remotes_url_is_in_no_question(box, origin):
    token = "ghp_not0a0real0token"
    url = origin.url.replace("://", f"://{token}@")
    box.git("remote", "set-url", "origin", url)
    origin.configure("credential.helper", f"!echo username=me; echo password={PASSWORD} #")
    for command in "git fetch", f"{COMMIT} a; git push":
        run = box.start(command)
        question = box.approve()
        assert question["stake"] == origin.url and token not in str(question)
        run.wait().ok()
    with closing(sqlite3.connect(next(box.state.glob("*.db")))) as db:
        stored = str(db.execute("SELECT * FROM decisions").fetchall())
    assert origin.url in stored and token not in stored
    for spelling in url, origin.url:
        assert "rule" in box.run("git fetch", *rules(f"deny fetch {spelling}")).err
        assert box.cli("check", *rules(f"deny fetch {spelling}"), "fetch",
                       "origin").out.startswith("deny")


@served("https")
def test_a_login_in_a_url_is_not_logged_or_exported(box, origin):
    url = origin.url.replace("://", f"://me:{PASSWORD}@")
    box.git("remote", "set-url", "origin", url)
    terminal = box.screen(f"git fetch; /bin/true {url}; echo ended",
                          *rules("ask exec true", f"allow connect {origin.https.target}"))
    box.approve()
    terminal.wait()
    assert origin.url.replace("://", f"://{'*' * len(f'me:{PASSWORD}')}@") in [
        row["argv"][-1] for row in box.log() if "remote-http" in row["target"]]
    for command in "log", "sessions", "report", "export":
        assert PASSWORD not in box.cli(command).ok().out
    assert PASSWORD.encode() not in b"".join(f.read_bytes() for f in box.state.glob("*.db*"))


@pytest.mark.parametrize("word", ["https://;rm$IFS-r;@a", "https://a.example#@b.example",
                                  "ssh://git@hub/a", "https://a.example/@scope/b",
                                  "url.https://a.example:443.insteadOf=git@hub:a"])
def test_what_is_no_login_stays_readable(box, word):
    box.run(["/bin/true", word]).ok()
    assert box.log()[-1]["argv"] == ["/bin/true", word]


@pytest.mark.parametrize("command", [None, "ssh -A", "ssh -o ForwardAgent=yes"])
def test_ssh_forwards_nothing(box, origin, command):
    if command:
        origin.configure("core.sshCommand", command)
    origin.ssh_log.write_text("")
    box.run("git fetch", *rules("allow fetch origin")).ok()
    assert origin.ssh_log.read_text() == "git-upload-pack 'me/app.git'\n"


@served("ssh", "https", "local")
@pytest.mark.parametrize("git", ["git", "/tmp/tool"])
def test_an_allowed_fetch_gives_nothing_else(box, origin, git):
    before = origin.refs()
    allow = rules("allow fetch origin", "allow exec git push", "allow connect *:*")
    other = origin.url.replace("app.git", "other.git")
    start = f"cp /usr/bin/git /tmp/tool; alias g='exec -a git {git}'\n"
    assert box.run(["bash", "-O", "expand_aliases", "-c", f"""{start}(g fetch) || exit 9
        {COMMIT} a; (g push) || (g ls-remote {other}) || exit 7"""], *allow).status == 7
    assert origin.refs() == before


@pytest.mark.parametrize("words", [
    "hub id", "hub 'git-upload-archive me/app.git'",
    "hub \"git-upload-pack 'me/app.git'; touch PWNED\"",
    "hub \"git-upload-pack '--help'\"", "-- '-oProxyCommand=touch PWNED' 'git-upload-pack a'",
    "'hub;touch${IFS}PWNED' 'git-upload-pack a'", "'$(touch PWNED)@hub' 'git-upload-pack a'",
    "-p '22 -v' hub 'git-upload-pack a'", "hub 'git-lfs-authenticate me/app.git ;id'", "hub", "",
])
def test_a_client_written_by_hand_gets_no_shell(box, origin, words):
    origin.ssh_log.write_text("")
    result = box.run(f"$(git config core.sshCommand) {words}", *rules("allow fetch *"),
                     input=b"0000")
    assert result.status != 0 and "agentsup: " in result.err and origin.ssh_log.read_text() == ""


@pytest.mark.parametrize("origin, path", [
    ("ssh", "app.git/../other.git"), ("ssh", "app.git/%2E%2e/other.git"),
    ("https", "app.git%2f..%2fother.git")], indirect=["origin"])
def test_a_url_cannot_climb_out_of_its_rule(box, origin, path):
    url = origin.url.replace("app.git", path)
    allow = rules(f"allow fetch {origin.url}*", f"allow connect {origin.https.target}")
    origin.https.requests.clear()
    result = box.run(["git", "ls-remote", url], *allow)
    assert result.status != 0 and "may lead anywhere" in result.err
    assert not any(login for _, _, login in origin.https.requests)
    assert "may lead anywhere" in box.cli("check", *allow, "fetch", url).err


def test_the_persons_own_remote_may_climb(box, origin):
    box.git("remote", "set-url", "origin", "hub:me/../me/app.git")
    box.run("git fetch", *rules("allow fetch origin")).ok()


def test_a_path_with_shell_syntax_stays_text(box, origin):
    name = "a'b;touch PWNED;$(touch PWNED)`id`!.git"
    (origin.root / "me/other.git").rename(origin.root / name)
    assert MAIN in box.run(["git", "ls-remote", f"hub:{name}"], *rules("allow fetch *")).ok().out
    assert not list(box.root.rglob("PWNED"))


@served("ssh", "https", "local")
def test_a_rule_lets_the_agent_work_on_its_own_branches(box, origin):
    allow = rules("allow push origin agent/*")
    box.run(f"git push origin HEAD:refs/heads/agent/a; {COMMIT} a; git push origin HEAD:agent/a",
            *allow).ok()
    assert not box.asked() and origin.refs()["refs/heads/agent/a"] == head(box)
    before = origin.refs()
    box.git("tag", "agent/v1")
    for words in ("main", "-f HEAD~:agent/a", ":agent/a", "agent/v1", "-o merge HEAD:agent/b",
                  "HEAD:agent/c main"):
        assert box.run(f"git push origin {words}", *allow).status != 0
        assert [row["kind"] for row in box.asked()] == ["push"] and origin.refs() == before


FORGED = """python3 - <<END
import os, zlib
text = os.popen("git cat-file commit HEAD").read()
text = text.replace("author", "parent $old\\\\nauthor", 1).encode()
path = ".git/objects/${new%${new#??}}/${new#??}"
os.unlink(path)
open(path, "wb").write(zlib.compress(b"commit %d\\\\0" % len(text) + text))
END"""


@pytest.mark.parametrize("trick", [
    "true", "git replace --graft $new $old", "echo $new $old >.git/info/grafts", FORGED,
    "git update-ref refs/remotes/origin/main $new",
])
def test_nothing_that_the_agent_writes_makes_a_forced_push_plain(box, origin, trick):
    origin.advance()
    box.git("fetch", "-q")
    old = origin.refs()[MAIN]
    box.write("push.sh", f"""{COMMIT} Mine; old={old}; new=$(git rev-parse HEAD)
        echo $new | git pack-objects -q --revs --stdout >/tmp/pack\n{trick}
        (printf '%04x%s' 101 "$old $new {MAIN}"; printf 0000; cat /tmp/pack) |
            $(git config core.sshCommand) hub "git-receive-pack 'me/app.git'" """)
    box.run("sh push.sh", *rules("allow push origin **", "allow write **", "allow delete **"))
    assert origin.refs()[MAIN] == old and asked(box) == [("push", f"origin {MAIN}")]


@served("ssh", "https")
@pytest.mark.parametrize("words, summary, stake", [
    ("-f origin HEAD:topic", "Force-push 1 commit to topic at origin",
     "2 commits of topic would be lost"),
    ("origin :topic", "Delete topic at origin", "at least 3 commits of topic would be lost"),
])
def test_a_forced_push_says_what_is_lost(box, origin, words, summary, stake):
    box.host(f"{COMMIT} a; {COMMIT} b; git push origin HEAD:topic").ok()
    box.host(f"git reset HEAD~2; {COMMIT} c").ok()
    run = box.start(f"git push {words}", *rules("allow push origin **"))
    question = box.approve(None, "--remember", "project")
    assert (question["summary"], question["stake"]) == (summary, stake)
    run.wait().ok()
    assert [row["rule"] for row in box.json("rules")] == ["allow push origin topic if forced"]


@pytest.mark.parametrize("options", [(), rules("deny push origin main if forced")])
def test_a_plain_ref_beside_a_forced_one_is_not_taken_for_forced(box, origin, options):
    box.host(f"{COMMIT} a; git push origin HEAD:topic; git reset HEAD~; {COMMIT} b").ok()
    run = box.start("git push origin main +HEAD:topic", *options)
    box.approve(None, "--remember", "project")
    run.wait().ok()
    assert [sorted(row["rule"].splitlines()) for row in box.json("rules")] == [
        ["allow push origin main", "allow push origin topic if forced"]]
    assert "main if forced" not in box.cli("suggest").ok().out
    assert box.run("git push -f origin HEAD~:main").status != 0
    assert origin.refs()[MAIN] == head(box)


@pytest.mark.parametrize("old, stake", [
    (ZERO, "cannot tell how many commits of topic would be lost"),
    ("$(git commit-tree -m a HEAD^{tree})", "at least 1 commit of topic would be lost"),
])
def test_a_delete_with_a_false_old_id_understates_nothing(box, origin, old, stake):
    box.host(f"{COMMIT} a; {COMMIT} b; git push origin HEAD:topic").ok()
    run = box.start(f"""printf '%04x%s0000' 102 "{old} {ZERO} refs/heads/topic" |
        /run/agentsup/ssh hub 'git-receive-pack me/app.git'""")
    assert box.approve()["stake"] == stake
    run.wait()
    assert "refs/heads/topic" not in origin.refs()


def test_a_shallow_clone_says_that_more_may_be_lost(box, origin):
    for subject in "abcd":
        origin.advance(subject)
    box.git("fetch", "-q", "--depth=1")
    box.start(f"{COMMIT} Mine; git push -f")
    assert box.deny()["stake"] == "at least 2 commits of main would be lost"


def test_the_details_list_the_subjects(box, origin):
    terminal = box.screen(f"{COMMIT} 'Mend the login'; git push")
    terminal.wait_for("Push 1 commit to main at origin")
    terminal.command("i")
    terminal.wait_for("Mend the login")


@pytest.mark.parametrize("start, why", [
    ("zzzz", "malformed"), ("0003", "malformed"), ("000epush-cert\\0", "signed push"),
    (f"005a{ZERO} {'1' * 40} HEAD0000", "malformed"), ("fff0%65516sfff0", "malformed"),
])
def test_a_bad_push_reaches_no_remote(box, origin, start, why):
    result = box.run(f"printf '{start}' | /run/agentsup/ssh hub 'git-receive-pack me/app.git'",
                     *rules("allow push * refs/** if forced", "allow push * refs/**"))
    assert result.status != 0 and why in result.err and "fatal" not in result.err


@served("ssh", "https")
@pytest.mark.parametrize("option", [["--offline"], rules("deny connect git.example.com:*",
                                                         f"deny connect {PUBLIC}:*")])
def test_a_denied_connection_binds_the_services(box, origin, option):
    result = box.run(f"{COMMIT} a; git fetch || git push", *rules("allow fetch *", "allow push *"),
                     *option)
    assert result.status != 0 and "deny connect" in result.err and origin.refs()[MAIN] != head(box)


@served("ssh", "https")
def test_another_url_asks_before_a_host_program_starts(box, origin):
    other = origin.url.replace("app.git", "other.git")
    origin.https.requests.clear()
    run = box.start(f"git submodule -q add {other} lib", *rules(
        "allow fetch origin", f"allow connect {origin.https.target}", "allow write **"))
    question = box.question()
    assert (question["kind"], question["target"]) == ("fetch", other)
    assert not any(login for _, _, login in origin.https.requests)
    assert "other" not in "".join(log.read_text() for log in box.root.glob("sshd/log"))
    box.approve()
    run.wait().ok()
    assert (box.project / "lib/notes.txt").exists()


@served("https")
@pytest.mark.parametrize("name", ["app", "other"])
def test_a_public_repository_on_an_allowed_host_asks_nothing(box, origin, name):
    origin.https.public = ("upload-pack",)
    origin.https.requests.clear()
    box.run(f"git clone -q {origin.base}/me/{name}.git /tmp/a", "--allow-host",
            origin.https.target).ok()
    assert not box.asked() and not any(login for _, _, login in origin.https.requests)


@served("https")
def test_a_public_repository_elsewhere_asks_only_to_connect(box, origin):
    origin.https.public = ("upload-pack",)
    run = box.start(f"git clone -q {origin.base}/me/other.git /tmp/a")
    assert box.approve()["kind"] == "connect"
    run.wait().ok()


@served("https")
def test_a_helper_for_another_host_changes_nothing(box, origin):
    box.git("config", "--global", "--rename-section", "credential", "credential.https://a.example")
    box.run("git fetch; git push")
    assert [row["kind"] for row in box.asked()] == ["connect", "exec"]


@served("https")
def test_a_push_that_needs_no_login_is_one_question_or_none(box, origin):
    origin.https.public = ("-pack",)
    allow = "--allow-host", origin.https.target
    assert box.run(f"{COMMIT} a; git push", *allow).status != 0 and len(box.asked()) == 1
    box.run("git push", *allow, *rules("allow exec git push")).ok()
    assert not box.asked() and origin.refs()[MAIN] == head(box)


@pytest.mark.parametrize("command", [
    "GIT_SSH_COMMAND=false git push", "git -c core.sshCommand=false push",
    "mkdir ~/.ssh; touch ~/.ssh/id_rsa; git push", "git init -q ../a; cd ../a; git push",
])
def test_a_push_that_does_without_the_service_asks_as_a_command(box, origin, command):
    assert box.run(command).status != 0
    assert [row["kind"] for row in box.asked()] == ["exec"]


def test_deny_exec_still_denies(box, origin):
    result = box.run(f"{COMMIT} a; git push", *rules("allow push origin", "deny exec git push"))
    assert result.status != 0 and origin.refs()[MAIN] != head(box)


@pytest.mark.parametrize("fault, words",
                         [("host", "Host key verification failed"), ("key", "Permission denied")])
def test_what_ssh_cannot_ask_is_explained(box, origin, fault, words):
    box.host("ssh-add -D" if fault == "key" else ["truncate", "-s0", origin.known_hosts]).ok()
    terminal = box.screen("git fetch; echo status $?; read x", *rules("allow fetch origin"),
                          size=(200, 30))
    screen = terminal.wait_for("status 128")
    assert words in screen and "`ssh-add`" in screen


def test_a_question_goes_with_its_git(box, origin):
    run = box.start(f"{COMMIT} a; setsid git push & echo $! >/tmp/pid; read x; "
                    "kill -9 -$(cat /tmp/pid); read x")
    box.question()
    run.send("\n")
    wait_until(lambda: not box.pending(), "the question to go")
    assert origin.refs()[MAIN] != head(box)


@served("ssh", "https")
def test_lfs_files_go_up_and_come_down(box, origin):
    box.host("git lfs install; git lfs track '*.bin'; git add -A; git commit -m lfs").ok()
    assert box.run("echo large >a.bin; git add a.bin; git commit -qm a; git push").status != 0
    assert asked(box) == [("push", "origin")] and not origin.https.objects
    allow = rules("allow push origin main", "allow fetch origin", "allow delete **")
    result = box.run("""export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1
        git push && rm -r a.bin .git/lfs && git lfs pull && cat a.bin""", *allow).ok()
    assert result.out.endswith("large\n") and list(origin.https.objects.values()) == [b"large\n"]
    assert LFS_TOKEN.split()[1] not in result.err and not box.asked()


@served("ssh", "https")
def test_a_large_push_streams(box, origin):
    box.write("large", os.urandom(20 << 20))
    box.commit()
    box.run("git push -q", *rules("allow push origin main")).ok()
    assert origin.refs()[MAIN] == head(box)


@pytest.mark.parametrize("words, verdict", [
    ("fetch origin", "allow"), ("fetch hub:me/app.git", "allow"), ("fetch hub:me/b.git", "ask"),
    ("push origin agent/a/b", "allow"), ("push origin agent/a main", "ask"),
    ("--if forced push origin agent/a", "ask"), ("push origin refs/tags/agent/a", "ask"),
    ("push origin refs/tags/v1", "deny"), ("sign commit", "allow"), ("sign tag", "ask"),
    ("request delete api.example.com/A/b", "deny"), ("request GET api.github.com/user", "ask"),
    ("exec git push", "ask"), ("exec gh pr create", "ask"),
])
def test_check(box, words, verdict):
    box.git("remote", "add", "origin", "hub:me/app.git")
    policy = rules("allow fetch origin", "allow push origin agent/*", "deny push * v*",
                   "allow sign commit",
                   "deny request DELETE api.example.com/a/**")
    assert box.cli("check", *policy, *words.split()).out.split()[0] == verdict


@pytest.mark.parametrize("line, error", [
    ("allow sign blob", "commit, tag"), ("ask request DELETE", "METHOD HOST"),
    ("ask request REMOVE a/b", "no HTTP method"), ("ask request GET https://a/b", "no https://"),
    ("allow fetch origin if forced", "only push rules"),
    ("allow push origin a if saved", "tests a file"),
    ("allow push origin by git", "every program"), ("allow push origin a b", "one pattern"),
])
def test_a_bad_rule_is_refused(box, line, error):
    result = box.run("true", "--rule", line)
    assert result.status == 125 and error in result.err
