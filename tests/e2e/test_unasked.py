"""Work that needs no question, since a copy is kept; and where that ends."""

import pytest

LOCAL = "git -c protocol.file.allow=always "
REMOVER = "#!/usr/bin/env python3\nimport os, sys\nos.unlink(sys.argv[1])\n"


def quiet(box, command, *options):
    result = box.run(command, *options)
    assert [row["target"] for row in box.asked()] == []
    return result.ok()


def asks(box, command, *options):
    box.run(command, *options)
    return bool(box.asked())


@pytest.fixture
def files(box):
    box.write(".gitignore", "*.cache\n*.log\nnode_modules\nhtmlcov\n.cache\ntest-results\n")
    box.commit()
    box.write("a.cache", "ignored\n")
    box.write("draft", "untracked\n")
    for name in ("node_modules/tidy/bin/tidy", ".venv/bin/tidy", "bin/tidy", "tidy.py",
                 "node_modules/rimraf/bin/rimraf", box.root / "opt/bin/tidy"):
        box.write(name, REMOVER, 0o755)
    return box


@pytest.mark.parametrize("program, is_tool", [
    ("node_modules/tidy/bin/tidy", True), (".venv/bin/tidy", True), ("../../opt/bin/tidy", True),
    ("bin/tidy", False), ("python3 tidy.py", False), ("python3 -m tidy", False), ("rm", False),
    ("node_modules/rimraf/bin/rimraf", False), ("unlink", False), ("gzip -f", False),
])
def test_only_an_installed_tool_removes_ignored_and_saved_files(files, program, is_tool):
    shown = ("--ro", files.root / "opt")
    assert asks(files, f"{program} a.cache", "--strict", *shown)
    assert asks(files, f"{program} draft", *shown)
    for name in ("a.cache", "notes.txt"):
        before = files.snapshot()
        assert asks(files, f"{program} {name}", *shown) != is_tool
        assert (files.project / name).exists() != is_tool
        files.cli("undo", "--yes").ok()
        assert files.snapshot() == before


@pytest.mark.parametrize("folder", ["htmlcov", ".cache", "test-results"])
def test_well_known_output_goes(files, folder):
    files.write(f"{folder}/a/b", "output\n")
    quiet(files, f"rm -rf {folder}")


def test_what_the_agent_wrote_whole_can_be_replaced_but_not_deleted(files):
    files.write("t.log", "old\n")
    quiet(files, "echo >t.log; echo 1 >notes.txt; echo 2 >notes.txt; sed -i p draft; echo >draft")
    assert asks(files, "echo 1 >README.md; rm README.md")
    assert asks(files, "echo more >>src/main.c; echo >src/main.c")


def test_an_edit_from_outside_makes_a_rewritten_file_ask_again(box):
    run = box.start("echo 1 >notes.txt; mkdir closed; echo ready; read go; echo 2 >notes.txt")
    run.wait_for("ready")
    box.write("notes.txt", "the person's\n")
    run.send("\n")
    assert box.deny()["kind"] == "overwrite"


@pytest.mark.parametrize("place", ["trash", "/tmp/trash"])
def test_a_repository_that_the_agent_made_is_its_own(box, place):
    quiet(box, f"""set -e; git init -q {place}; cd {place}
        git config user.name a; git config user.email a@example.com
        echo 1 >a; git add a; git commit -qm a; git branch b; echo 2 >a; echo 3 >c
        git reset -q --hard; git clean -fdxq; git checkout -- .; git branch -D b
        echo 2 >a; git stash -q; git stash clear; git gc -q --prune=now
        cd ..; git -C trash reset -q --hard""")


@pytest.mark.parametrize("command", [
    "git init -q own; cd own; git -C .. reset --hard",
    "git init -q own; cd own; git --git-dir=../.git reset --hard",
    "git init -q own; cd own; GIT_DIR=../.git git reset --hard",
    "git worktree add -q /tmp/w; cd /tmp/w; git branch -D spare",
    "cd src; git init -q; git clean -fdx",
    "git stash drop", "echo 1 >>notes.txt; git stash -q; git stash drop 1",
    "echo 1 >>notes.txt; git stash -q; git stash clear",
    "echo 1 >>notes.txt; git stash -q; git stash drop; git stash drop",
])
def test_the_persons_repository_and_stash_stay_theirs(box, command):
    box.host("git branch spare; echo mine >>notes.txt; git stash -q").ok()
    box.run(command)
    assert len(box.asked()) == 1 and box.git("stash", "list")
    assert (box.project / "src/main.c").exists()


def test_submodules_and_sparse_checkouts(box):
    box.host(f"{LOCAL} submodule -q add ./ lib; git commit -qm lib; git clone -q . ../copy").ok()
    box.project = box.project.parent / "copy"
    quiet(box, f"{LOCAL} submodule update --init", "--ro", box.project.parent / "project")
    quiet(box, "git status")  # root has another uid inside, so the index is stale
    quiet(box, "git sparse-checkout set docs && test ! -e src && git sparse-checkout disable")
    assert (box.project / "lib/notes.txt").exists()
    assert asks(box, "git config submodule.lib.url https://example.com/other")


@pytest.mark.parametrize("attribute", ["text eol=crlf", "ident", "filter=upper"])
@pytest.mark.parametrize("command", ["git switch -q topic", "git checkout -q topic",
                                     "git merge -q topic"])
def test_files_that_git_converts_are_no_work_to_discard(box, attribute, command):
    box.write(".gitattributes", f"a.txt {attribute}\n")
    box.host("""git config filter.upper.smudge 'tr a-z A-Z'
        git config filter.upper.clean 'tr A-Z a-z'
        echo 'one' >a.txt; git add -A; git commit -qm one; git checkout -qb topic
        echo 'two' >a.txt; git commit -qam two; git checkout -q main; touch a.txt""").ok()
    quiet(box, command)


@pytest.mark.parametrize("command", ["git checkout src", "git checkout '*.c'",
                                     "cd src; git checkout main.*", "git checkout topic"])
def test_a_checkout_that_discards_still_asks(box, command):
    box.host("git checkout -qb topic; echo 1 >local; git add local; git commit -qm local; "
             "git checkout -q main; echo local >.git/info/exclude; echo mine >local; "
             "echo edit >>src/main.c").ok()
    before = box.snapshot(skip=[".git"])
    assert asks(box, command) and box.snapshot(skip=[".git"]) == before


def test_a_protected_file_may_be_given_the_same_bytes(box):
    box.write(".env", "A=1\n")
    quiet(box, "sed -i s/B/C/ .env")
    assert asks(box, "sed -i s/1/2/ .env") and (box.project / ".env").read_text() == "A=1\n"


def test_a_name_that_a_socket_had_is_not_the_persons(box):
    quiet(box, "python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"a\")'; "
          "mv a b; rm b; echo x >a; mv a b; rm b")


def test_a_file_system_with_no_birth_times(box):
    box.host(["cp", "-a", box.project, "/srv/ramfs/" + box.root.name]).ok()
    box.project = box.root.parent / "ramfs" / box.root.name
    assert box.host("stat -c %W notes.txt").out == "0\n"
    box.write("draft", "mine\n")
    quiet(box, "sed -i s/mine/edited/ draft; git config user.name x; echo >a; rm a")
    box.cli("undo", "--yes").ok()
    assert (box.project / "draft").read_text() == "mine\n"
    assert asks(box, "sed -i p draft; rm draft")
