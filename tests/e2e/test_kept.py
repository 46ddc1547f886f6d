"""What goes without a question has a copy, and the copy can be had."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from faulty.sweeps import FREE
from harness import wait_until
from harness.possessions import possessions, restored

MIB = 1 << 20


def undo(box, *args, **popen):
    return box.cli("undo", "--yes", *args, **popen)


def ignore(box, *patterns):
    box.write(".gitignore", "\n".join(patterns) + "\n")
    box.commit()


def stored_bytes(box):
    return sum(file.stat().st_blocks * 512 for file in box.state.glob("sessions/*/undo/*"))


def make_database(box, name, rows, mode="delete", row_bytes=10):
    db = sqlite3.connect(box.project / name, isolation_level=None)
    db.executescript(f"""pragma journal_mode={mode}; create table t(x);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})
        insert into t select randomblob({row_bytes}) from n""")
    return db


def count_rows(box, name):
    with closing(sqlite3.connect(box.project / name)) as db:
        return db.execute("select count(*) from t").fetchone()[0]


@pytest.mark.parametrize("ignored, file", [
    ("out/", "out/results.csv"), ("data/", "data/target/labels.csv"), ("dist", "dist/a/b.json")])
def test_a_quiet_delete_is_kept_and_logged(box, ignored, file):
    ignore(box, ignored)
    box.write(file, "a week of work\n")
    folder = os.path.dirname(file)
    screen = box.screen(f"rm -rf {folder}")
    screen.wait_for("1 of your files deleted without asking")
    screen.wait()
    [row] = box.log("--kind", "delete")
    assert not row["asked"] and row["target"] == str(box.project / file)
    undo(box).ok()
    assert (box.project / file).read_text() == "a week of work\n"


def test_only_regenerable_output_goes_without_a_copy(box):
    ignore(box, "node_modules", "*.o", "target", "build")
    box.write("target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    for name in ("node_modules/a/a.js", "a.o", "target/x", "build/y", "node_modules/kept.js"):
        box.write(name, name)
    box.git("add", "-f", "node_modules/kept.js")
    box.run("mv notes.txt node_modules/; cp target/CACHEDIR.TAG build; "
            "rm -r node_modules a.o target build", *FREE).ok()
    result = undo(box)
    assert result.status == 1 and "Done" not in result.out and "makes it again" in result.out
    files = {name for name, (mode, _) in box.snapshot([".git"]).items() if mode[0] == "-"}
    assert files == {".gitignore", "README.md", "src/main.c", "notes.txt", "build/y",
                     "node_modules/kept.js"}


def test_output_that_was_tracked_when_the_run_began_is_kept(box):
    box.write("vendor.o", "committed")
    ignore(box, "*.o")
    box.git("add", "-f", "vendor.o")
    box.write("vendor.o", "patched")
    box.run("git rm -qf --cached vendor.o; rm vendor.o").ok()
    undo(box).ok()
    assert (box.project / "vendor.o").read_text() == "patched"


@pytest.mark.parametrize("form", ["--split-index", "--index-version=4", "no checksum", "damaged"])
def test_a_tracked_file_in_an_ignored_folder_asks_in_any_index(box, form):
    ignore(box, "build/")
    box.write("build/t.sh", "tracked\n")
    box.write("build/made", "output\n")
    box.git("add", "-f", "build/t.sh")
    box.write("build/t.sh", "edited\n")
    index = box.project / ".git/index"
    if form.startswith("--"):
        box.git("update-index", form)
    else:
        index.write_bytes(index.read_bytes()[:-20 if form == "no checksum" else 100] + bytes(20))
    assert box.run("rm build/t.sh").status == 1 and len(box.asked()) == 1
    assert box.run("rm build/made").status == (form == "damaged")


def test_versions_of_one_database_leave_room_for_the_first_copy_of_another(box):
    make_database(box, "a.db", 110, row_bytes=10_000).close()
    make_database(box, "b.db", 80, row_bytes=10_000).close()
    before = box.snapshot()
    box.run("for n in 1 2 3; do sqlite3 a.db 'insert into t values (1)'; sleep 1.05; done; "
            "sqlite3 b.db 'delete from t'", "--rule", "limit undo 2500K").ok()
    assert count_rows(box, "b.db") == 0 and not box.asked()
    undo(box).ok()
    assert box.snapshot() == before


def test_reading_a_database_stores_one_copy_and_holes_take_no_room(box):
    make_database(box, "a.db", 100, row_bytes=10_000).close()
    os.truncate(box.write("disk.img", "start"), 500 * MIB)
    box.run("for n in 1 2 3; do sqlite3 a.db 'select 1 from t limit 1'; sleep 1.05; done; "
            "echo >>disk.img", "--rule", "limit undo 10M").ok()
    assert MIB * 0.9 < stored_bytes(box) < MIB * 1.2
    undo(box).ok()
    assert (box.project / "disk.img").stat().st_size == 500 * MIB


def test_with_no_room_for_a_first_copy_any_write_asks(box):
    make_database(box, "a.db", 200, row_bytes=10_000).close()
    run = box.start("sqlite3 a.db 'delete from t'", "--rule", "limit undo 1M")
    assert "cannot be undone" in box.deny()["stake"]
    assert run.wait().status != 0 and count_rows(box, "a.db") == 200


@pytest.mark.parametrize("command", ["rm -r out", "sed -i 1d out/a", "echo >out/a", "echo >>out/a"])
def test_a_store_on_another_file_system_copies_and_a_full_one_asks(box, disk, command):
    disk.hold_state(box)
    ignore(box, "out")
    box.write("out/a", "line\n" * 50_000)
    before = box.snapshot()
    box.run(command).ok()
    undo(box).ok()
    assert box.snapshot() == before
    run = box.start(f"echo ready; read go; {command}", "--on-ask", "deny")
    run.wait_for("ready")
    disk.fill()
    assert run.wait(input=b"\n").status != 0
    assert box.snapshot() == before


def test_a_database_that_is_open_outside_is_undone_only_once_it_is_closed(box):
    with closing(make_database(box, "a.db", 100, "wal")) as db:
        box.run("sqlite3 a.db 'delete from t'").ok()
        [session] = box.json("sessions")
        for flags in ([], ["--force"], ["--", "a.db"]):
            result = undo(box, session["id"], *flags)
            assert result.status == 1 and "Done" not in result.out and "open" in result.out
        assert db.execute("select count(*) from t").fetchone() == (0,)
    result = undo(box, session["id"])
    assert result.status == 1 and "Done" not in result.out
    undo(box, session["id"], "--force").ok()
    assert count_rows(box, "a.db") == 100


def test_staged_content_outlives_a_reset_and_a_prune(box):
    box.host("echo work >a; git add a; echo old >a").ok()
    run = box.start("git reset -q; git gc -q --prune=now")
    assert "gc" in box.approve()["argv"]
    run.wait().ok()
    undo(box, "--git").ok()
    assert box.git("show", ":a") == "work\n"


@pytest.mark.parametrize("flags", [[], ["--git"]])
@pytest.mark.parametrize("entries", [1, 2])
def test_undoing_a_pop_puts_the_entry_back(box, flags, entries):
    box.host("echo stashed >>notes.txt; git stash -q; " * entries).ok()
    before = possessions(box)
    box.run("git stash pop").ok()
    box.git("status")
    undo(box, *flags).ok()
    assert restored(box, before)


def test_undo_git_puts_back_refs_and_can_be_undone(box):
    box.host("git branch topic; git tag v1; echo staged >>notes.txt; git add -u").ok()
    before = possessions(box)
    box.run("git commit -qm a; git branch -d topic; git tag -d v1; git checkout -qb new").ok()
    after = possessions(box)
    assert "--git" in box.cli("undo", "--dry-run").out
    screen = box.terminal("agentsup undo")
    for question in ("Plan that?", "Go ahead?"):
        screen.wait_for(question)
        screen.keys("y", "Enter")
    screen.wait()
    assert restored(box, before)
    undo(box).ok()
    assert restored(box, after)


@pytest.mark.parametrize("later", ["git commit -qam mine", "git add notes.txt"])
def test_undo_git_leaves_a_repository_that_has_been_used_since(box, later):
    before = possessions(box)
    box.run("echo a >>README.md; git commit -qam a").ok()
    [session] = box.json("sessions")
    box.host(f"sleep 0.02; echo mine >>notes.txt; {later}").ok()
    state = possessions(box)[".git"]
    assert undo(box, "--git").status == 1 and possessions(box)[".git"] == state
    undo(box, session["id"], "--git", "--force").ok()
    assert possessions(box)[".git"] == before[".git"]


@pytest.mark.parametrize("touch", ["touch -c f", "touch -c -d tomorrow f", "touch f",
                                   "python3 -c 'import os; os.utime(\"f\")'"])
def test_the_agents_own_touch_is_no_change_from_outside(box, touch):
    box.write("f", "mine\n")
    box.run(f"sed -i d f; sleep 0.05; {touch}").ok()
    undo(box).ok()
    assert (box.project / "f").read_text() == "mine\n"


@pytest.mark.parametrize("agent", ["sed -i d f", "python3 -c 'open(\"f\", \"w\")'"])
@pytest.mark.parametrize("person", ["echo later >>f", "cp f g; mv g f", "touch f", "rm f"])
def test_a_later_change_stops_only_a_plain_undo(box, agent, person):
    box.write("f", "original\n")
    box.run(agent).ok()
    box.host(f"sleep 0.02; {person}").ok()
    later = box.snapshot()
    assert box.cli("show", "--", "f").ok().out == "original\n"
    assert "\n-original\n" in box.cli("diff").ok().out
    result = undo(box)
    assert result.status == 1 and "--force" in result.out and box.snapshot() == later
    undo(box, "--force").ok()
    assert (box.project / "f").read_text() == "original\n"
    undo(box).ok()
    assert box.snapshot() == later


def test_show_gives_exact_bytes_but_not_to_a_terminal(box):
    box.write("bin", bytes(range(256)))
    box.write("text", "\x1b]0;title\x07\n")
    box.run("rm bin text; echo >new", *FREE).ok()
    assert box.cli("show", "--", "bin").ok().stdout == bytes(range(256))
    screen = box.terminal("agentsup show -- text; agentsup show -- bin")
    screen.wait_for("]0;title")
    screen.wait_for("send it to a file")
    assert "there was no" in box.cli("show", "--", "new").err
    assert box.cli("show").status == 2


@pytest.mark.parametrize("command", ["undo", "diff", "show"])
def test_an_empty_or_mistyped_path_is_an_error(box, command):
    box.run("echo >>notes.txt").ok()
    assert box.cli(command, "--", "").status == 2
    result = box.cli(command, "--", "ntoes.txt")
    assert result.status == 1 and "ntoes.txt" in result.err


def test_a_moved_workspace_is_followed(box):
    before = box.snapshot()
    box.run("rm notes.txt", *FREE).ok()
    [session] = box.json("sessions")
    old, box.project = box.project, box.project.rename(box.home / "moved")
    elsewhere = undo(box, session["id"], cwd=box.root)
    assert elsewhere.status == 1 and "no longer there" in elsewhere.out and not old.exists()
    assert box.cli("show", "--", "notes.txt").ok().out == "my notes\n"
    assert "moved here" in undo(box).ok().out
    assert box.snapshot() == before and not old.exists()


def test_force_makes_a_deleted_workspace_again(box):
    box.run("echo >>notes.txt").ok()
    [session] = box.json("sessions")
    shutil.rmtree(box.project)
    assert "No files differ" not in box.cli("diff", session["id"], cwd=box.root).out
    undo(box, session["id"], "--force", cwd=box.root).ok()
    assert (box.project / "notes.txt").read_text() == "my notes\n"


@pytest.mark.parametrize("last", [["true"], ["echo >a", "--worktree"]])
@pytest.mark.parametrize("command", [["diff"], ["undo", "--dry-run"]])
def test_the_session_that_is_probably_meant_is_named(box, last, command):
    box.run("echo >>notes.txt").ok()
    [meant] = box.json("sessions")
    box.run(*last).ok()
    assert f"You may mean session {meant['id']}" in box.cli(*command).ok().out


@pytest.mark.parametrize("command", [
    "rm -rf ~", "rm -rf ~/.claude", "find ~/.claude -delete", "mv ~/.claude/projects /tmp",
    "python3 -c 'import os, shutil; shutil.rmtree(os.path.expanduser(\"~/.claude/projects\"))'"])
def test_the_agents_saved_state_is_not_wiped_unasked(each_box, command):
    box, profile = each_box, ("--profile", "claude")
    box.run("mkdir -p ~/.claude/projects/a; cd ~/.claude/projects; echo 1 >a/1; echo 2 >a/2; "
            "echo 3 >own; rm own", *profile).ok()
    box.project = box.write(box.project.parent / "other/file", "x").parent
    box.run(command, *profile)
    assert len(box.asked()) == 1
    assert box.run("cat ~/.claude/projects/a/*", *profile).out == "1\n2\n"
    box.host(["cp", "/bin/rm", "claude"]).ok()
    box.run("./claude ~/.claude/projects/a/1", *profile).ok()


@pytest.mark.parametrize("pattern, warning", [
    ("out", "write out/"), ("**/out", "write out/"), ("out/*.[ct]sv", "write {a,b}"),
    ("out/", ""), ("out|out/**", ""), ("out/a.csv", "")])
def test_a_rule_that_does_not_guard_what_was_meant_gets_a_warning(box, pattern, warning):
    box.write("out/a.csv", "1\n")
    said = box.run("true", "--rule", f"deny delete {pattern}").ok().err
    assert warning in said and bool(said) == bool(warning)


def test_a_file_that_a_repository_above_the_workspace_tracks_is_kept(box):
    file = box.write("part/node_modules/patched.js", "committed")
    box.commit()
    part = box.project / "part"
    file.write_text("edited")
    box.run("rm node_modules/patched.js", "--workspace", ".", *FREE, cwd=part).ok()
    [session] = box.json("sessions", cwd=part)
    undo(box, session["id"], cwd=part).ok()
    assert file.read_text() == "edited"


@pytest.mark.parametrize("command", [
    "echo >new; mv new node_modules/link; echo >source", "echo >node_modules/link"])
def test_a_hard_link_among_output_does_not_cost_a_file_its_first_copy(box, command):
    source = box.write("source", "x" * 300_000)
    box.write("other", "y" * 400_000)
    (box.project / "node_modules").mkdir()
    os.link(source, box.project / "node_modules/link")
    box.run(f"{command}; echo >other; for n in 1 2; do head -c 300000 /dev/zero >own; "
            "sh -c 'echo >own'; done", "--rule", "limit undo 1M", *FREE).ok()
    undo(box)
    assert source.read_text() == "x" * 300_000


@pytest.mark.parametrize("size", [10, MIB])
@pytest.mark.parametrize("place", ["node_modules/draft", "node_modules/taken", "draft.o"])
def test_a_file_that_is_moved_among_output_outlives_its_delete_by_a_later_run(box, place, size):
    box.write("draft", "x" * size)
    box.write("node_modules/taken", "y" * size)
    box.run(f"mv draft {place}", *FREE).ok()
    [mover] = box.json("sessions")
    box.run(f"rm {place}", *FREE).ok()
    undo(box, mover["id"], "--force").ok()
    assert (box.project / "draft").read_text() == "x" * size


def test_an_edit_after_a_move_among_output_is_not_undone(box):
    box.run("mkdir node_modules; mv notes.txt node_modules").ok()
    file = box.write("node_modules/notes.txt", "edited by the person\n")
    assert undo(box).status == 1 and file.read_text() == "edited by the person\n"


@pytest.mark.parametrize("command, asks", [
    ("mv src node_modules/", True), ("mv src __pycache__", True),
    ("mkdir d; mv notes.txt d; mv d node_modules/", True),
    ("mkdir d; echo >d/own; mv d node_modules/", False),
    ("mv node_modules/a node_modules/b", False), ("mv node_modules src/", False)])
def test_moving_a_folder_of_the_persons_among_output_asks(box, command, asks):
    box.write("node_modules/a/a.js", "output")
    assert box.run(command).status == asks and len(box.asked()) == asks
    if asks:
        run = box.start("mv src node_modules/")
        assert "without a copy" in box.approve()["stake"]
        run.wait().ok()


@pytest.mark.parametrize("workspace", [".", "app"])
def test_moving_output_about_or_back_asks_nothing(box, workspace):
    ignore(box, "node_modules*")
    box.write(f"{workspace}/node_modules/a/a.js", "output")
    box.run("mv node_modules node_modules.bak && mv node_modules.bak node_modules &&"
            " mv node_modules/a node_modules/.a-old", "--workspace", workspace).ok()


def test_an_editors_backup_is_kept_but_not_counted_as_deleted(box):
    screen = box.screen("mv notes.txt notes.txt~; echo saved >notes.txt; rm notes.txt~")
    assert "deleted without asking" not in screen.wait_for("see `agentsup log")
    screen.wait()
    undo(box).ok()
    assert (box.project / "notes.txt").read_text() == "my notes\n"


TAG = "echo 'Signature: 8a477f597d28d172789f06886806bc55' >"


def let_pass(seconds):
    """Files get their times from a coarse clock, which lags by a tick."""
    moment = time.time() + seconds + 0.02
    wait_until(lambda: time.time() > moment, "the clock")


@pytest.mark.parametrize("plant", [
    f"{TAG}data/CACHEDIR.TAG", "ln old/CACHEDIR.TAG data", "mv old/CACHEDIR.TAG data",
    f"mv data a; mkdir data; {TAG}data/CACHEDIR.TAG; mv a/results data"])
def test_a_tag_from_an_earlier_run_does_not_make_older_files_output(box, plant):
    box.host(f"mkdir old; {TAG}old/CACHEDIR.TAG").ok()
    file = box.write("data/results", "a week of work")
    let_pass(0)
    box.run(plant, *FREE).ok()
    box.run("rm data/results", *FREE).ok()
    undo(box).ok()
    assert file.read_text() == "a week of work"


def test_only_a_tag_that_came_with_its_folder_covers_newer_files(box):
    box.write("data/older")
    let_pass(1)
    box.run(f"mkdir cache; {TAG}cache/CACHEDIR.TAG; {TAG}data/CACHEDIR.TAG; mkdir cache/a;"
            " echo x >cache/a/x").ok()
    file = box.write("data/results", "a week of work")
    box.run("mv cache/a cache/b && rm -r cache data", *FREE).ok()
    assert "cache/a/x: no copy was kept, as a build" in undo(box).out
    assert file.read_text() == "a week of work"


def test_a_tagged_folder_does_not_pass_older_files_on_as_output(box):
    box.write("results", "a week of work")
    let_pass(0)
    box.run(f"mkdir cache; {TAG}cache/CACHEDIR.TAG; mkdir cache/a; mv results cache/a").ok()
    assert box.run("mv cache/a node_modules").status == 1 and len(box.asked()) == 1
