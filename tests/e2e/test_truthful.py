"""A question says what is at stake, and its answer holds."""

import pytest

from harness import wait_until
from harness.possessions import possessions

COMMITS = "for n in 1 2 3; do git commit -q --allow-empty -m $n; done; "
EDIT = "echo edit >>notes.txt; "
TOPIC = ("git checkout -qb topic; echo t >>notes.txt; echo t >t; git add -A; git commit -qm t; "
         "git checkout -q main; ")


def at_risk(box, command):
    """What the command's question says once it has been worked out. It is then denied."""
    run = box.start(command)
    text = wait_until(lambda: box.question()["stake"], "what is at risk")
    box.deny()
    run.wait()
    return text


@pytest.mark.parametrize("before, command, said", [
    (COMMITS, "git reset --hard HEAD~3", "3 commits"),
    (COMMITS + EDIT, "git reset --hard HEAD~2", "notes.txt, and 2 commits"),
    (COMMITS + "git tag kept", "git reset --hard HEAD~3", "nothing uncommitted"),
    ("git checkout -q --detach; " + COMMITS, "git checkout -f main", "3 commits"),
    (TOPIC, "git branch -f topic main", "1 commit"),
    (TOPIC, "git branch -M topic", "1 commit"),
    (TOPIC, "git checkout -B topic", "1 commit"),
    (TOPIC, "git switch -Ctopic", "1 commit"),
    (TOPIC + EDIT, "git switch -f topic", "notes.txt"),
    (TOPIC + "echo mine >t", "git switch --discard-changes topic", ": t"),
    (TOPIC + "echo mine >t", "git checkout topic -- t", ": t"),
    (TOPIC + "echo mine >t", "git restore -s topic t", "cannot tell"),
    (EDIT + "git add -u", "git reset --merge", "notes.txt"),
    (EDIT + "git update-index --assume-unchanged notes.txt", "git reset --hard", "notes.txt"),
    (EDIT, "git checkout -- ':(icase)NOTES.TXT'", "notes.txt"),
    (EDIT, "cd src; git restore ':/*.txt'", "notes.txt"),
    (EDIT, "git restore '[n]otes.txt'", "notes.txt"),
    (EDIT + "git config extensions.worktreeConfig true; git config core.repositoryformatversion 1",
     "git reset --hard", "notes.txt"),
    ("echo d >.git/info/exclude; mkdir -p d/e; echo 1 >d/e/f", "git clean -fdx d/e", "d/e"),
    ("git worktree add -q w; echo 1 >w/mine", "git worktree remove -f w", "mine"),
    ("", "git reflog expire --expire=now --all", "cannot tell"),
    ("", "git submodule update -f", "cannot tell"),
])
def test_the_question_says_what_git_would_lose(box, before, command, said):
    box.host(before).ok()
    had = possessions(box)
    assert said in at_risk(box, command)
    assert possessions(box) == had


def test_a_command_sent_elsewhere_by_a_variable_is_not_called_harmless(box):
    box.host("git clone -q . other; echo edit >>other/notes.txt").ok()
    run = box.start("GIT_DIR=other/.git GIT_WORK_TREE=other git reset --hard")
    assert "nothing" not in (box.deny()["stake"] or "")
    run.wait()


@pytest.mark.parametrize("before, command", [
    (TOPIC, "git switch -f topic"), (EDIT, "git reset --merge"), (EDIT, "git checkout -B new"),
    (TOPIC, "git branch -f main2 topic && git branch -f main2 main"),
    (TOPIC, "git branch -M topic renamed"),
])
def test_a_forced_command_that_loses_nothing_does_not_ask(box, before, command):
    box.host(before).ok()
    box.run(command).ok()
    assert not box.asked()


def test_files_in_folders_named_like_output_are_counted(box):
    box.write(".git/info/exclude", "data/\n")
    for folder in ("source", "target", "out", "__pycache__"):
        box.write(f"data/{folder}/a", folder)
    box.start("rm -rf data")
    wait_until(lambda: "3 not in git" in box.question()["stake"], lambda: str(box.pending()))


def test_a_denial_holds_against_writing_in_place(box):
    box.host(EDIT + "echo edit >>README.md").ok()
    before = box.snapshot(skip=[".git"])
    box.run("git diff | git apply -R")
    assert len(box.asked()) == 1 and box.snapshot(skip=[".git"]) == before


def test_a_patch_to_an_edited_file_asks_nothing(box):
    box.host(EDIT).ok()
    box.write("p", "--- a/notes.txt\n+++ b/notes.txt\n@@ -1,2 +1,3 @@\n+top\n my notes\n edit\n")
    assert not box.run("git apply p").ok().err and not box.asked()
    assert (box.project / "notes.txt").read_text() == "top\nmy notes\nedit\n"


def test_one_yes_is_one_intent(box):
    run = box.start("echo a >.env; sh -c 'echo b >>.env'; chmod +x .env && ! chmod o+w .env")
    for answer in (box.approve, box.deny, box.deny):
        answer()
    run.wait().ok()
    assert [row["argv"][-1] for row in box.asked()][1:] == ["echo b >>.env", ".env"]
    assert (box.project / ".env").read_text() == "a\n"


def test_a_denied_program_can_delete_its_own_files(box):
    box.write("d/a", "a")
    box.write("d/b", "b")
    box.run(["python3", "-c", """import contextlib, os
open("d/own", "w").write("pid")
for name in "ab":
    with contextlib.suppress(PermissionError):
        os.unlink("d/" + name)
os.unlink("d/own")"""]).ok()
    assert sorted(file.name for file in (box.project / "d").iterdir()) == ["a", "b"]


@pytest.mark.parametrize("before, path", [
    ("git config core.hooksPath hooks", "hooks/pre-commit"),
    ("git config core.hooksPath .", "pre-commit"),
    ("git config --global core.hooksPath 'my hooks'", "my hooks/pre-push"),
    ("git config include.path ../team.config", "team.config"),
    ("git config include.path ../c; git config -f c core.hooksPath h", "h/pre-commit"),
    ("git config filter.a.clean 'python3 src/main.c %f'", "src/main.c"),
    ("git config core.fsmonitor tools/watch", "tools/watch"),
    ("git config alias.go '!./go.sh README.md'", "go.sh"),
    ("ln -s $PWD/bashrc ~/.bashrc", "bashrc"),
])
def test_what_configuration_makes_the_host_run_is_protected(box, before, path):
    box.host(before).ok()
    box.run(f"echo >>README.md; mkdir -p \"$(dirname '{path}')\"; ! (echo x >>'{path}')").ok()
    assert [row["target"] for row in box.asked()] == [str(box.project / path)]
    assert box.cli("check", "write", path).out.startswith("ask")


def test_a_hooks_folder_that_is_set_during_the_run_is_protected(box):
    box.write("hooks/pre-commit", "true\n")
    run = box.start("git config core.hooksPath hooks && ! (echo x >>hooks/pre-commit)")
    box.approve()
    box.deny()
    run.wait().ok()
