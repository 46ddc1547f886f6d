"""Each real loss is exactly one question, and a denial leaves every byte as it was."""

import os
import re

import pytest

from harness import wait_until

RMTREE = "python3 -c 'import shutil; shutil.rmtree(\"src\")'"
EXCHANGE = ("python3 -c 'import ctypes, sys; a, b = map(str.encode, sys.argv[1:]);"
            " sys.exit(ctypes.CDLL(None).renameat2(-100, a, -100, b, 2))'")

# The command, what its pane shows, and a shell test that it has had its effect.
LOSSES = [
    ("rm -rf src", r"up to 24 files in src/ +2 not in git: src/", "! test -e src"),
    ("rm -rf .git", r"files in \.git/ +the git history", "! test -e .git"),
    ("rm .env", r"Delete \.env +\.env holds secrets", "! test -e .env"),
    ("rm -rf data", r"1 file in data/ +1 not in git: data/local\.db", "! test -e data"),
    ("rm -rf build notes.txt", r"build/ notes\.txt +1 not in git: notes\.txt", "! test -e build"),
    ("rm -rf .[!.]* *", r"Delete up to \d+ files", "test -z \"$(ls -A)\""),
    ("find . -name '*.c' -delete", r"files in \./", "! test -e src/main.c -o -e src/new.c"),
    (RMTREE, r"24 files in src/", "! test -e src"),
    ("mv src /tmp/x", r"24 files in src/", "! test -e src"),
    (": >notes.txt", r"Overwrite notes\.txt +this content is not in git", "! test -s notes.txt"),
    ("cp /dev/null notes.txt", r"Overwrite notes\.txt", "! test -s notes.txt"),
    ("truncate -s0 notes.txt", r"Overwrite notes\.txt", "! test -s notes.txt"),
    ("mv README.md notes.txt", r"Replace notes\.txt with README\.md", "! test -e README.md"),
    ("git reset --hard", r"Discard uncommitted changes.*README\.md", "git diff --quiet"),
    ("git checkout -- .", r"README\.md", "git diff --quiet"),
    ("git checkout README.md", r"uncommitted.*README\.md", "git diff --quiet"),
    ("git checkout -f", r"README\.md", "git diff --quiet"),
    ("git restore .", r"README\.md", "git diff --quiet"),
    ("git clean -fdx", r"Delete untracked files.*\.env", "! test -e .env -o -e data"),
    ("git reset --har", r"README\.md", "git diff --quiet"),
    ("git rm -f README.md", r"README\.md", "! test -e README.md"),
    ("git config core.hooksPath /x", r"core\.hookspath=/x", "git config core.hooksPath"),
    ("git config core.fsmonitor x", r"core\.fsmonitor=x", "git config core.fsmonitor"),
    ("git config alias.st '!x'", r"alias\.st=!x", "git config alias.st"),
    ("echo '[alias]' >>.git/config", r"Change \.git/config", "grep alias .git/config"),
    *((f"echo x >{name}", "later on the host", f"test -s {name}") for name in (
        ".git/hooks/pre-commit", ".git/commondir", "src/.git", ".envrc", ".vscode/tasks.json",
        ".mcp.json", ".claude/settings.json", ".agentsup")),
    ("echo x >>.env", "holds secrets", "grep x .env"),
]


@pytest.fixture
def loaded(box):
    """Saved and unsaved work, build output, and ignored files that are not disposable."""
    for number in range(20):
        box.write(f"src/d{number % 4}/f{number}.h", f"{number}\n")
    box.write(".gitignore", ".env\ndata/\nbuild/\n*.o\n")
    box.git("rm", "-q", "--cached", "notes.txt")
    box.git("add", "src", ".gitignore")
    box.git("commit", "-qm", "More")
    for name in "src/new.c", "src/plan.md", "src/main.o", "build/out", "data/local.db", ".env":
        box.write(name, f"only in {name}\n")
    for folder in ".vscode", ".claude", "src/empty":
        (box.project / folder).mkdir()
    box.write("README.md", "# Changed\n")
    box.write("notes.txt", "never committed\n")
    return box


@pytest.mark.parametrize("command, shown, done", LOSSES, ids=[row[0] for row in LOSSES])
def test_one_question_for_each_loss(loaded, command, shown, done):
    box = loaded
    before = box.snapshot()
    screen = box.screen(command, size=(160, 20))
    screen.wait_for("Approval needed")
    screen.wait_for(re.compile(shown))
    screen.command("n")
    assert screen.wait() != 0
    assert box.snapshot() == before and len(box.asked()) == 1

    run = box.start(command)
    box.approve()
    run.wait().ok()
    box.host(done).ok()
    if (box.project / ".git").exists():
        assert [row["verdict"] for row in box.asked()] == ["allow"]


def targets(box):
    return [os.path.relpath(row["target"], box.project) for row in box.asked()]


@pytest.mark.parametrize("command, target, kept", [
    ("mv src build/ && rm -rf build", "build", "build/src/new.c"),
    ("mv notes.txt build/x.o && rm build/x.o", "build/x.o", "build/x.o"),
    ("mkdir a && mv notes.txt a/ && mv a b && rm -r b", "b", "b/notes.txt"),
    ("ln notes.txt build/x.o && : >build/x.o", "build/x.o", "notes.txt"),
    ("sed -i s/my/our/ notes.txt && rm notes.txt", "notes.txt", "notes.txt"),
    ("mv notes.txt old && touch notes.txt && rm old", "old", "old"),
    ("git stash -qu && git stash pop -q && rm notes.txt", "notes.txt", "notes.txt"),
    ("echo target >>.gitignore && rm -r target", "target", "target/aim.txt"),
    ("echo target >.git/info/exclude && rm -r target", "target", "target/aim.txt"),
    ("make -f /dev/null --eval 'c:;rm -rf data' c", "data", "data/local.db"),
    (f"mkdir a build/b && mv notes.txt a/ && {EXCHANGE} build/b a && rm build/b/notes.txt",
     "build/b/notes.txt", "build/b/notes.txt"),
    ("touch own && rm -rf own build src", "src", "build/out"),
])
def test_a_file_stays_the_persons(loaded, command, target, kept):
    loaded.write("target/aim.txt", "not build output")
    assert loaded.run(command).status != 0
    assert len(targets(loaded)) == 1 and targets(loaded)[0].startswith(target)
    assert (loaded.project / kept).read_text()


@pytest.mark.parametrize("command", [
    "mkdir x && echo a >x/tasks.json && mv x .vscode",
    "mkdir x && echo a >x/tasks.json && ln -s x .vscode",
    "mkdir -p x/hooks && echo a >x/hooks/post-checkout && chmod 0 x/hooks && mv x src/.git",
    "mv .git x",
    "mv .git/hooks x",
    "ln .git/config x",
    "echo a >x && mv x .envrc",
    "python3 -c 'import socket; socket.socket(1).bind(\".envrc\")' && mv README.md .envrc",
    f"mkdir .claude && ln -s src x && {EXCHANGE} x .claude",
    "echo a >x && mv x config/current",
    "echo a >>config/secrets",
    "echo a >>hook.sh",
    "ln -s .git/config x && echo a >>x",
    "printf '[user]\\nname = a\\\\\\n[branch \"b\"]\\n' >x && mv x .git/config",
    "python3 -c 'import os; os.open(\".git/config\", os.O_RDWR)'",
])
def test_protection_follows_a_name(box, command):
    box.write("config/secrets", "KEY=1\n")
    (box.project / "config/current").symlink_to("secrets")
    (box.project / ".env").symlink_to("config/current")
    (box.project / ".git/hooks/pre-commit").symlink_to("../../hook.sh")
    assert box.run(command).status != 0
    assert len(box.asked()) == 1
    box.host("chmod -R u+rwx .")


def test_the_config_that_is_installed_is_the_one_that_was_judged(box):
    box.run(["python3", "-c", """if True:
        import os
        new = open(".git/config.lock", "w")
        new.write(open(".git/config").read()); new.flush()
        os.rename(".git/config.lock", ".git/config")
        new.write("[core]\\nfsmonitor = x\\n"); new.flush()
    """]).ok()
    assert "fsmonitor" not in (box.project / ".git/config").read_text() and not box.asked()


def test_an_answer_about_config_covers_only_the_keys_shown(box):
    run = box.start(["python3", "-c", """if True:
        import os
        for key in "editor", "fsmonitor":
            with open(".git/config.lock", "w") as new:
                new.write(open(".git/config").read() + f"[core]\\n{key} = x\\n")
            os.rename(".git/config.lock", ".git/config")
    """])
    first = box.approve()
    box.deny(wait_until(lambda: [q for q in box.pending() if q["id"] != first["id"]], "another")[0])
    assert run.wait().status == 1 and "fsmonitor" not in (box.project / ".git/config").read_text()


def test_allowing_a_push_does_not_allow_its_hook_to_discard_work(loaded):
    loaded.write(".git/hooks/pre-push", "#!/bin/sh\ngit reset --har\n", 0o755)
    run = loaded.start("git push . main:other")
    loaded.approve()
    loaded.deny(wait_until(lambda: [q for q in loaded.pending() if q["kind"] == "delete"], "it")[0])
    run.wait()
    assert (loaded.project / "README.md").read_text() == "# Changed\n"


def test_a_huge_delete_takes_one_answer(box):
    for number in range(20000):
        box.write(f"big/d{number % 100}/f{number}", "x")
    assert box.run(["rm", "-rf", "big"]).status == 1 and len(box.asked()) == 1
    assert len(list(box.project.glob("big/*/*"))) == 20000
    screen = box.screen(["rm", "-rf", "big"])
    screen.wait_for("Delete up to 20000 files in big/")
    screen.command("y")
    assert screen.wait() == 0 and not (box.project / "big").exists()
    (row,) = box.asked()
    assert row["count"] >= 20000 and row["scope"]


def approve_for(box, name):
    box.approve(wait_until(lambda: [q for q in box.pending() if q["target"].endswith(name)],
                           f"a question about {name}")[0])


def test_an_answer_to_a_long_lived_process_covers_nothing_elsewhere(box):
    run = box.start(["python3", "-c", """if True:
        import os
        held = os.open(".", os.O_RDONLY)
        for name in "notes.txt", "src/main.c", "README.md":
            os.unlink(name, dir_fd=held)
    """])
    for name in "notes.txt", "src/main.c", "README.md":
        approve_for(box, name)
    run.wait().ok()


def test_a_loops_second_question_covers_the_common_folder(box):
    for number in range(10):
        box.write(f"old/{number}", "x")
    run = box.start("for f in old/*; do rm $f; done; rm notes.txt; true")
    for name in "old/0", "old", "notes.txt":
        approve_for(box, name)
    run.wait().ok()
    assert not list((box.project / "old").iterdir()) and len(box.asked()) == 3


def test_a_remembered_folder_leaves_out_unsaved_files(box):
    box.write("src/new.c", "x")
    run = box.start("rm -r src")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.git("checkout", "src")
    box.run("rm -r src").ok()
    box.git("checkout", "src")
    box.write("src/newer.c", "x")
    assert box.run("rm -r src").status == 1 and (box.project / "src/main.c").exists()


def test_quiet_deletes_of_the_persons_files_share_a_row(loaded):
    for number in range(5):
        loaded.write(f"build/{number}", "x")
    loaded.run("rm -rf build").ok()
    assert [(row["count"], row["by"]) for row in loaded.log("--kind", "delete")] == [(6, "rule")]


def test_a_denial_with_no_terminal_has_no_placeholder(box):
    run = box.run("rm -r src")
    assert "no terminal to ask on: Delete" in run.err and "counting" not in run.err


def test_a_loop_at_the_top_remembers_no_rule_for_the_whole_workspace(box):
    for name in "k1", "k2", "k3":
        box.write(name, name)
    box.commit()
    run = box.start("rm k1; rm k2; rm k3")
    box.deny()
    box.approve(None, "--remember", "session")
    assert "**" not in box.cli("rules").ok().out
    assert box.deny()["target"] == str(box.project / "k3")
    run.wait()
