"""An installation does its job, with each of its helpers. tests/install/run makes them."""

import re
from http.server import BaseHTTPRequestHandler


def test_a_delete_is_stopped_then_allowed_logged_and_undone(box):
    notes = box.write("notes.txt", "the only copy\n")
    before = box.snapshot()
    assert box.run("rm notes.txt").status == 1
    assert box.snapshot() == before

    screen = box.screen("rm notes.txt")
    screen.wait_for("Approval needed")
    screen.wait_for("this content is not in git")  # from agentsup-git
    screen.command("y")
    assert screen.wait() == 0
    assert not notes.exists()
    assert [(row["target"], row["verdict"], row["by"]) for row in box.asked()] == [
        (str(notes), "allow", "person")]

    box.cli("undo", "--yes").ok()
    assert box.snapshot() == before


def test_doctor_and_verify(box):
    box.cli("doctor").ok()
    assert {row["result"] for row in box.json("verify")} == {"passed"}


def test_a_worktree(box):
    done = box.run("git branch --show-current", "--worktree=aside",
                   env={"XDG_DATA_HOME": str(box.home / "data")})
    assert done.ok().out == "aside\n"


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers["Authorization"])
        self.send_response(204)
        self.end_headers()


def test_a_key_that_stays_outside(box, serve):
    api = serve("localhost", "127.0.0.1", handler=Api)
    done = box.run('curl -fsS "$BASE/" && echo "$TOKEN"', "--rule",
                   f"secret TOKEN from env for {api.url} via BASE", env={"TOKEN": "canary"})
    assert done.ok().out == "agentsup-stand-in-for-TOKEN\n"
    assert api.requests == ["Bearer canary"]


def test_it_needs_its_own_helpers_and_no_other_installations(box, prefix):
    [folder] = {helper.parent for helper in prefix.glob("lib*/agentsup/agentsup-init")}
    without = 'mount -t tmpfs none "$0" && exec "$1" -- true'
    done = box.host(["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", without,
                     folder, box.binary])
    assert done.status == 125 and f"is missing from {folder};" in done.err


def test_man_finds_the_pages(box, prefix):
    for section, name in (("1", "agentsup"), ("5", "agentsup-policy"),
                          ("7", "agentsup-sandbox"), ("7", "agentsup-screen")):
        found = box.host(["man", "-w", section, name], env={"MANPATH": f"{prefix}/share/man"})
        assert found.ok().out.startswith(f"{prefix}/share/man/man{section}/")


def test_the_shells_find_the_completions(box, prefix):
    data = {"XDG_DATA_DIRS": f"{prefix}/share"}
    bash = """. /usr/share/bash-completion/bash_completion; __load_completion agentsup
              shopt -s extdebug; declare -F _agentsup"""
    assert f" {prefix}/share/" in box.host(["bash", "-c", bash], env=data).ok().out
    assert "doctor" in box.host(["fish", "-c", "complete -C 'agentsup doc'"], env=data).ok().out
    zsh = "print -l $^fpath/_agentsup(N)"
    if not prefix.is_relative_to("/usr"):
        zsh = f"fpath+=({prefix}/share/zsh/site-functions); {zsh}"
    assert f"\n{prefix}/share/" in "\n" + box.host(["zsh", "-fc", zsh]).ok().out


def test_the_manuals_pages_find_each_other(prefix):
    pages = list((prefix / "share/doc/agentsup").rglob("*.md"))
    assert len(pages) > 10
    for page in pages:
        for link in re.findall(r"\]\(([^):#]+\.(?:md|policy))", page.read_text()):
            assert (page.parent / link).exists(), page


def test_the_apparmor_profile_names_the_program(box, prefix):
    path = "/usr/{,local/}bin/agentsup" if prefix.is_relative_to("/usr") else f'"{box.binary}"'
    assert f"profile agentsup {path} " in (prefix / "share/agentsup/apparmor/agentsup").read_text()
