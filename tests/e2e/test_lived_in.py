"""Real tools give the same result inside as outside, in a lived-in home, or agentsup says why."""

import io
import json
import re
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest

from harness import snapshot
from harness.etc import add_to_etc

SECRET = "hunter2"
HOME = {
    ".gitconfig": f"""[user]\n name = Me\n email = me@example.com
[alias]\n st = status --short\n hi = "!echo \\"hi $0\\""\n[pull]\n rebase = true
[push]\n autoSetupRemote = true\n[include]\n path = ~/dotfiles/more
[includeIf "onbranch:main"]\n path = dotfiles/main\n[includeIf "onbranch:no"]\n path = dotfiles/no
[http "https://example.com"]\n extraHeader = Authorization: Basic {SECRET}
[http]\n proxy = http://me:{SECRET}@proxy.example.com\n[github]\n token = {SECRET}
[url "https://me:{SECRET}@example.com/"]\n insteadOf = ex:\n[sendemail]\n smtpPass = {SECRET}
[credential]\n helper = "!echo password={SECRET}"\n[lfs]\n url = https://a:{SECRET}@example.com
# {SECRET}\n""",
    "dotfiles/more": "[diff]\n algorithm = patience\n[commit]\n template = ~/dotfiles/message\n",
    "dotfiles/main": "[merge]\n ff = only\n",
    "dotfiles/no": "[merge]\n ff = false\n",
    "dotfiles/message": "Subject\n",
    ".config/git/attributes": "*.txt mine\n",
    ".npmrc":
        f"""\ufeff; {SECRET}\r\n@corp:registry=https://npm.example.com/\r\nignore-scripts=true\r
save-exact = true\r
//npm.example.com/:_authToken={SECRET}\r\n//npm.example.com/:_password={SECRET}\r
_auth={SECRET}\r\nhttps-proxy=http://me:{SECRET}@proxy.example.com\r\nkey="{SECRET}"\r\n""",
    ".yarnrc.yml": f"""nodeLinker: node-modules\nnpmAuthToken: {SECRET}\nnpmScopes:\n  corp:
    npmRegistryServer: "https://npm.example.com"\n    npmAuthIdent: "me:{SECRET}"\n""",
    ".bunfig.toml":
        f'[install.scopes]\ncorp = {{ token = "{SECRET}", url = "https://a.example" }}\n',
    ".config/pnpm/rc": f"node-linker=hoisted\n//npm.example.com/:_authToken={SECRET}\n",
    ".config/pip/pip.conf": f"""[global]\ntimeout = 7\nextra-index-url =
    https://me:{SECRET}@a.example.com/simple\n    https://{SECRET}@b.example.com/simple
proxy = me:{SECRET}@proxy.example.com\n[install]\nrequire-virtualenv: true\n""",
    ".config/uv/uv.toml": f"""publish-token = "{SECRET}"\n[[index]]\nname = "corp"
url = "https://me:{SECRET}@a.example.com/simple"\n""",
    ".condarc": f"channels:\n  - https://me:{SECRET}@a.example.com/a\n"
                f"  - https://b.example.com/t/{SECRET}/b\n",
    ".cargo/config.toml": f"""[alias]\nv = "version"\n[registries.corp]
index = "sparse+https://a.example.com/"\ntoken = "{SECRET}"\n[registry]\ntoken = '{SECRET}'
[env]\nPASS = "{SECRET}"\n[build]\nrustflags = ["--cfg", "mine"]\n""",
    ".cargo/credentials.toml": f'[registry]\ntoken = "{SECRET}"\n',
    ".config/go/env": f"GOPROXY=https://me:{SECRET}@go.example.com,direct\nGOPRIVATE=example.com\n",
    ".m2/settings.xml": f"""<settings><!-- {SECRET} --><servers><server><id>a</id>
<password>{SECRET}</password></server></servers><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf>
<url>https://me:{SECRET}@maven.example.com/</url></mirror></mirrors></settings>""",
}
VARIABLES = {"EDITOR": "vim -n", "PAGER": "less -S", "npm_config_update_notifier": "false",
             "UV_INDEX_URL": f"https://me:{SECRET}@a.example.com", "NPM_TOKEN": SECRET}


@pytest.fixture
def lived_in(box):
    for name, content in HOME.items():
        box.write(box.home / name, content)
    box.env |= VARIABLES
    box.write(box.config / "policy", "env npm_config_update_notifier\n")
    yield box
    for name, content in HOME.items():
        assert (box.home / name).read_bytes() == content.encode()


def same(box, command, *options):
    inside = box.run(command, *options)
    outside = box.host(command)
    assert (inside.status, inside.out) == (outside.status, outside.out), inside.err
    assert not box.asked()
    return inside


@pytest.mark.parametrize("command", [
    "git hi there; git config pull.rebase; git config push.autoSetupRemote; git config merge.ff",
    "git config diff.algorithm; git check-attr -a notes.txt",
    "cat $(git config --path commit.template)",
    "git var GIT_EDITOR; git var GIT_PAGER; echo $EDITOR $PAGER",
    "npm config get @corp:registry ignore-scripts save-exact",
    "python3 -m venv .venv && .venv/bin/pip config list | grep 'timeout\\|virtualenv'",
    "cargo v",
    "go env GOPRIVATE",
    "dpkg -s bash",
    "chromium --version",
])
def test_a_command_gives_the_same_answer(lived_in, command):
    assert same(lived_in, command).ok().out


def test_no_credential_is_readable_and_each_is_named(lived_in):
    result = lived_in.run("env; cat /proc/*/environ; grep -rhs '' /etc/git* /run ~/.[a-z]*").ok()
    assert SECRET not in result.out + result.err
    for kept in ("nodeLinker: node-modules", "https://npm.example.com",
                 "https://maven.example.com/",
                 "https://b.example.com/simple", "GOPROXY=https://go.example.com,direct",
                 "UV_INDEX_URL=https://a.example.com", "sparse+https://a.example.com/"):
        assert kept in result.out
    assert not [file for file in lived_in.state.rglob("*")
                if file.is_file() and SECRET.encode() in file.read_bytes()]
    assert re.search(r"~/.npmrc .*_authToken.*`secret npmrc from file ~/.npmrc`", result.err)
    assert lived_in.run("true").ok().err == ""


def test_a_change_outside_arrives_and_is_said_again(box):
    box.write(box.home / ".npmrc", "fund=false\n")
    assert box.run("cat ~/.npmrc").ok().out == "fund=false\n"
    box.write(box.home / ".npmrc", "audit=false\nnovel=1\n")
    result = box.run("cat ~/.npmrc").ok()
    assert result.out == "audit=false\n"
    assert "without novel; to add one: follow ~/.npmrc" in result.err
    assert "novel=1" in box.run("cat ~/.npmrc", "--rule", "follow ~/.npmrc only novel").out
    (box.home / ".npmrc").unlink()
    assert box.run("test -e ~/.npmrc").status == 1


def test_an_edit_inside_is_kept_beside_one_outside(box):
    box.write(box.home / ".npmrc", "fund=false\n")
    box.run("echo audit=false >>~/.npmrc").ok()
    box.write(box.home / ".npmrc", "fund=true\n")
    assert sorted(box.run("cat ~/.npmrc").out.split()) == ["audit=false", "fund=true"]


def test_a_link_left_in_the_private_home_leads_no_write_outside(box):
    victim = box.write(box.home / "victim/pip.conf", "mine")
    box.run(f"ln -s {victim.parent} ~/.config/pip; ln -s {victim} ~/.npmrc").ok()
    box.write(box.home / ".config/pip/pip.conf", "[global]\ntimeout = 1\n")
    box.write(box.home / ".npmrc", "fund=false\n")
    result = box.run("true").ok()
    assert victim.read_text() == "mine" and "pip.conf" in result.err and ".npmrc" in result.err


def test_lfs(box):
    box.host("git lfs install --skip-repo; git lfs track '*.bin'").ok()
    box.commit()
    result = box.run("""set -e; git switch -qc topic; echo large >a.bin; git add a.bin
        git commit -qm a; git switch -q main; test ! -e a.bin; git switch -q topic
        cat a.bin""").ok()
    assert result.out == "large\n" and not box.asked()
    assert box.git("show", "topic:a.bin").startswith("version https://git-lfs")
    assert box.git("status", "--short") == ""


def test_a_filter_that_cannot_run_is_not_skipped(box):
    box.write(box.home / ".gitconfig", "[filter \"x\"]\n clean = crypt --password=hunter2\n")
    box.write(".gitattributes", "*.enc filter=x\n")
    result = box.run("echo plain >a.enc; git add a.enc")
    assert result.status != 0 and "filter.x.clean" in result.err and SECRET not in result.err


@pytest.mark.parametrize("folder", [".githooks", ".config/git/hooks", "dotfiles/git/hooks"])
def test_a_global_hook_runs_with_what_it_calls(box, folder):
    box.write(box.home / ".gitconfig", f"[core]\n hooksPath = ~/{folder}\n")
    box.write(box.home / folder / "pre-commit", '#!/bin/sh\nexec "$HOME/tools/scan.sh"\n', 0o755)
    box.write(box.home / "tools/scan.sh", "#!/bin/sh\necho found a key >&2; exit 1\n", 0o755)
    box.write(box.home / "tools/diary", SECRET)
    result = same(box, "git commit -q --allow-empty -m a 2>&1")
    assert (result.status, result.out) == (1, "found a key\n")
    assert box.run("cat ~/tools/diary").status == 1


def test_a_hook_that_holds_a_credential_stops_the_start(box):
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    box.write(box.home / "hooks/pre-commit", f"#!/bin/sh\nscan ghp_{'a' * 36}\n", 0o755)
    result = box.run("true")
    assert result.status == 125 and f"--ro {box.home}/hooks" in result.err
    box.run("true", "--ro", box.home / "hooks").ok()


def test_settings_in_the_workspace_choose_nothing_to_show(box):
    script = box.write(box.home / "private/run.sh", "#!/bin/sh\n", 0o755)
    (box.home / ".gitconfig").symlink_to(box.write("gitconfig", f"[alias]\n a = !{script}\n"))
    assert box.run(["test", "-e", script]).status == 1


def test_a_git_with_another_prefix_finds_the_settings(box):
    box.write(box.home / ".gitconfig", "[pull]\n rebase = true\n")
    box.write(box.root / "brew/etc/gitconfig", "[pull]\n ff = only\n")
    box.write(box.root / "brew/bin/git",
              f'#!/bin/sh\nexport GIT_CONFIG_SYSTEM=${{GIT_CONFIG_SYSTEM:-'
              f'{box.root}/brew/etc/gitconfig}}\nexec /usr/bin/git "$@"\n', 0o755)
    box.env["PATH"] = f"{box.root}/brew/bin:{box.env['PATH']}"
    assert same(box, "git config pull.rebase; git config pull.ff").out == "true\nonly\n"


def serve_files(serve, files, token=None):
    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            body = files.get(self.path.replace("%2f", "/"))
            allowed = token is None or self.headers["Authorization"] == f"Bearer {token}"
            self.send_response(401 if not allowed else 200 if body else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body if allowed and body else b"")

        def log_message(self, *args):
            pass

    return serve("registry.example.com", handler=Registry)


@pytest.mark.parametrize("token", [None, SECRET])
def test_npm_installs_from_the_private_registry_without_scripts(box, serve, token):
    files = {}
    server = serve_files(serve, files, token)
    package = {"name": "@corp/a", "version": "1.0.0", "scripts": {"install": "touch $INIT_CWD/ran"}}
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(box.write(box.root / "package.json", json.dumps(package)), "package/package.json")
    files["/a.tgz"] = archive.getvalue()
    files["/@corp/a"] = json.dumps({"name": "@corp/a", "dist-tags": {"latest": "1.0.0"},
                                    "versions": {
        "1.0.0": package | {"dist": {"tarball": f"{server.url}a.tgz"}}}}).encode()
    box.write(box.home / ".npmrc",
              f"@corp:registry={server.url}\nignore-scripts=true\naudit=false\n"
              f"update-notifier=false\n//{server.target}/:_authToken={SECRET}\n")
    box.write("package.json", "{}")
    options = ["--rule", f"allow connect {server.target}"]
    if token:
        result = box.run("npm install @corp/a", *options)
        assert result.status != 0
        for line in re.findall(r"`((?:secret|env) .*?)`", result.err):
            options += ["--rule", line]
    box.run("npm install @corp/a", *options).ok()
    assert (box.project / "node_modules/@corp/a/package.json").exists()
    assert not (box.project / "ran").exists() and not box.asked()


def test_pip_installs_from_the_private_index(box, serve):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as made:
        made.writestr("corp.py", "print('ours')")
        made.writestr("corp-1.dist-info/METADATA",
                      "Metadata-Version: 2.1\nName: corp\nVersion: 1\n")
        made.writestr("corp-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        made.writestr("corp-1.dist-info/RECORD", "")
    server = serve_files(serve, {"/simple/corp/": b'<a href="/corp-1-py3-none-any.whl">a</a>',
                                 "/corp-1-py3-none-any.whl": wheel.getvalue()})
    box.write(box.home / ".pip/pip.conf", f"[global]\nindex-url = {server.url}simple\n"
              f"trusted-host = {server.name}\ndisable-pip-version-check = true\n")
    result = same(box, "v=$(mktemp -d); python3 -m venv $v; $v/bin/pip -q install corp; "
                  "$v/bin/python -m corp; rm -r $v", "--rule", f"allow connect {server.target}")
    assert result.out == "ours\n"


def test_cargo_builds_with_the_persons_flags(lived_in):
    lived_in.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    lived_in.write("src/main.rs", 'fn main() { println!("{}", cfg!(mine)); }\n')
    assert same(lived_in, "cargo run -q --offline").out == "true\n"


def test_chromium_renders_or_says_why_not(box):
    box.write("a.html", "<script>document.write(6 * 7)</script>")
    chromium = "chromium --headless --disable-background-networking --dump-dom a.html"
    assert "42" in box.run(f"{chromium} --no-sandbox", "--offline", timeout=120).ok().out
    assert "pass --no-sandbox" in box.run(f"{chromium} 2>&1 | cat", "--offline", timeout=120).out


def test_every_folder_of_path_counts(box):
    box.write(box.root / "sdk/v2/bin/node", "#!/bin/sh\necho v2\n", 0o755)
    box.env["PATH"] = f"{box.root}/sdk/v2/bin:{box.env['PATH']}"
    assert same(box, "node -v").out == "v2\n"


@pytest.mark.parametrize("command, words", [
    ("sudo make install", "become root"), ("docker ps", "container engine"),
    ("bwrap --ro-bind / / true", "sandbox cannot start"), ("npm i -g left-pad", "use npx"),
    ("apt-get -y install jq", "read-only"), ("docker --version", ""), ("npm i left-pad", ""),
])
def test_what_cannot_work_is_said_to_both(box, command, words):
    box.write(box.home / "bin" / command.split()[0], "#!/bin/sh\n", 0o755)
    result = box.run(f"{command} 2>&1 | cat",
                     env={"PATH": f"{box.home}/bin:{box.env['PATH']}"}).ok()
    assert words in result.out and words in result.err
    assert len(result.out.splitlines()) == len(result.err.splitlines()) == bool(words)


def test_what_is_left_in_private_folders_is_named_and_kept(box):
    result = box.run("""echo one >/tmp/report.md; mkdir ~/Documents; echo two >~/Documents/report.md
        git worktree add -q /tmp/feat; echo three >/tmp/feat/new.c; ln -s /etc/passwd /tmp/link.md
        mkdir -p /tmp/node_modules ~/.cache/a
        echo x | tee /tmp/a.o /tmp/node_modules/a.md ~/.cache/a/a.md
        """).ok()
    places = sorted(re.findall("you can get it from (.*)", result.err), key=len)
    assert len(places) == len(result.err.splitlines()) == 3
    found = box.host(["cat", *(f"{place}/new.c" if "feat" in place else place for place in places)])
    assert sorted(found.out.split()) == ["one", "three", "two"]
    assert box.run("true").ok().err == ""


def test_a_bound_port_is_free_again_after_trying_ipv6(box):
    box.write("bound.py", """import socket
server = socket.create_server(("127.0.0.1", 0))
for port in range(20000, 20500):
    with socket.create_connection(("localhost", server.getsockname()[1]), 10, ("", port)):
        server.accept()[0].close()
""")
    box.run("python3 bound.py").ok()


def test_a_store_on_nfs_is_said(box):
    box.run("true").ok()
    as_nfs = ["strace", "-o", "/dev/null", "-P", box.state, "-e", "trace=statfs",
              "-e", "inject=statfs:poke_exit=@arg2=6969000000000000"]
    result = box.host([*as_nfs, *box.argv("true")], env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "network file system" in result.ok().err and "XDG_STATE_HOME" in result.err


def test_private_files_of_a_shared_etc_folder_stay_closed(box):
    add_to_etc(box, {"chromium.d/public": "public\n", "pip.conf": HOME[".config/pip/pip.conf"]})
    add_to_etc(box, {"chromium.d/private": SECRET}, 0o600)
    result = box.run("cat /etc/chromium.d/p* /etc/pip.conf")
    assert "public" in result.out and "timeout = 7" in result.out and SECRET not in result.out
    assert {row["check"]: row["result"] for row in box.json("verify")}["settings"] == "passed"
    leaking = box.cli("verify", "--ro", "/etc/chromium.d/private")
    assert leaking.status != 0 and "/etc/chromium.d/private" in leaking.out


def test_verify_finds_a_line_that_lets_a_credential_in(box):
    result = box.cli("verify", "--rule", "follow git only http.*")
    assert result.status != 0 and "credential in /etc/gitconfig" in result.out


def test_the_home_is_unchanged_by_tools_that_write_their_settings(lived_in):
    before = snapshot(lived_in.home, [".local", "project"])
    lived_in.run("npm config set fund false; git config --global a.b c; go env -w GOFLAGS=-v").ok()
    assert snapshot(lived_in.home, [".local", "project"]) == before
