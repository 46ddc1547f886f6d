"""What a session changed can be shown and put back, and that can be put back too."""

import os
import signal
import stat
import time
from pathlib import Path

import pytest

from harness import wait_until

FREE = ("--rule", "scratch **")


def undo(box, *args):
    return box.cli("undo", "--yes", *args)


def differences(a, b):
    return sorted(name for name in a | b if a.get(name) != b.get(name))


def test_random_changes_are_undone_and_redone(box):
    script = box.write(box.root / "changes.py",
                       (Path(__file__).parent / "random_changes.py").read_text())
    seeds = [str(seed) for seed in range(60)]
    for seed in seeds:
        (box.project / seed).mkdir()
    box.host(["python3", script, "before", *seeds]).ok()
    before = box.snapshot()
    box.run(["python3", script, "inside", *seeds], "--ro", script, *FREE).ok()
    after = box.snapshot()
    assert len(differences(before, after)) > 100

    result = undo(box)
    assert differences(box.snapshot(), before) == []
    result.ok()
    result = undo(box)
    assert differences(box.snapshot(), after) == []
    result.ok()


@pytest.fixture
def busy(box):
    box.write(".gitignore", ".env\ndata/\n*.o\n")
    box.commit()
    for name in "README.md", "src/new.c", ".env", "data/local.db", "src/main.o":
        box.write(name, f"only in {name}\n")
    box.write("src/run.sh", "#!/bin/sh\n", 0o750)
    (box.project / "src/link").symlink_to("../notes.txt")
    return box


@pytest.mark.parametrize("command, questions", [
    ("rm -rf src", 1), ("git reset --hard && git clean -fdx", 2), ("rm -rf .git", 1),
])
def test_an_allowed_loss_is_undone_byte_for_byte(busy, command, questions):
    skip = () if command == "rm -rf .git" else (".git",)
    before = busy.snapshot(skip)
    run = busy.start(command)
    answered = []
    for _ in range(questions):
        fresh = wait_until(lambda: [q for q in busy.pending() if q["id"] not in answered], "one")
        answered.append(busy.approve(fresh[0])["id"])
    run.wait().ok()
    assert busy.snapshot(skip) != before
    undo(busy).ok()
    assert busy.snapshot(skip) == before


def test_one_decision_brings_back_the_agents_own_older_file(box):
    run = box.start("echo work >plan.md; echo more >>notes.txt; rm plan.md", "--rule", "grace 0")
    question = box.approve()
    run.wait().ok()
    undo(box, "--decision", question["id"]).ok()
    assert (box.project / "plan.md").read_text() == "work\n"
    assert "more" in (box.project / "notes.txt").read_text()


def test_one_decision_by_a_remembered_command(box):
    box.write("notes.txt", "unsaved\n")
    run = box.start("git reset --hard")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.write("notes.txt", "unsaved again\n")
    box.run("git reset --hard; echo agent >new").ok()
    [row] = [row for row in box.log("--kind", "exec") if row["by"] == "remembered"]
    undo(box, "--decision", row["id"]).ok()
    assert (box.project / "notes.txt").read_text() == "unsaved again\n"
    assert (box.project / "new").exists()


def test_since_goes_back_to_a_moment(box):
    run = box.start("echo one >notes.txt; echo ready; read go; echo two >>notes.txt; echo >new")
    run.wait_for("ready")
    moment = int(time.time()) + 2  # versions within a second of each other are thinned
    wait_until(lambda: time.time() > moment)
    run.send("\n")
    run.wait().ok()
    undo(box, "--since", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))).ok()
    assert (box.project / "notes.txt").read_text() == "one\n"
    assert not (box.project / "new").exists()


def test_some_paths(box):
    box.run("echo a >>notes.txt; echo a >>src/main.c; mv README.md src/moved").ok()
    undo(box, "--", "src").ok()
    assert box.git("status", "--short") == " M notes.txt\n"


@pytest.mark.parametrize("edit", ["echo mine >>notes.txt", "echo mine >x && mv x notes.txt"])
@pytest.mark.parametrize("during", [True, False])
def test_a_file_changed_from_outside_is_skipped_and_reported(box, edit, during):
    run = box.start("echo a >>notes.txt; echo a >>README.md; mkdir d; echo ready; cat")
    run.wait_for("ready")
    if not during:
        run.wait()
    box.host(edit).ok()
    if during:
        run.wait()
    result = undo(box)
    assert result.status == 1 and "notes.txt: it was changed from outside" in result.out
    assert "mine" in (box.project / "notes.txt").read_text()
    assert box.git("status", "--short") == " M notes.txt\n"


def test_the_plan_and_its_session_come_first(box):
    box.run("echo a >>notes.txt; echo a >new").ok()
    after = box.snapshot()
    plan = box.cli("undo", "--dry-run").ok().out
    assert box.json("sessions")[0]["id"] in plan
    assert "revert   notes.txt" in plan and "remove   new" in plan
    refused = box.cli("undo")
    assert refused.status == 1 and "--yes" in refused.err and box.snapshot() == after

    screen = box.terminal(["agentsup", "undo"])
    screen.wait_for("Go ahead?")
    screen.type("y\r")
    assert screen.wait() == 0 and box.git("status", "--short") == ""


def test_refs_are_left_alone_with_the_way_back(box):
    old = box.git("rev-parse", "HEAD").strip()
    box.run("echo a >>notes.txt; git commit -qam More; git clone -q . copy").ok()
    history = box.git("log")
    assert f"git update-ref refs/heads/main {old}" in undo(box).ok().out
    assert box.git("log") == history and not (box.project / "copy").exists()
    assert (box.project / "notes.txt").read_text() == "my notes\n"


def test_no_symlink_is_followed_out(box):
    outside = box.write(box.root / "outside/other").parent
    box.run("rm src/main.c", *FREE).ok()
    (box.project / "src").rmdir()
    (box.project / "src").symlink_to(outside)
    result = undo(box)
    assert result.status == 1 and "symlink" in result.err
    assert os.listdir(outside) == ["other"]


def test_after_a_kill_everything_comes_back(box):
    for number in range(3000):
        box.write(f"big/{number}", str(number))
    before = box.snapshot()
    run = box.start("rm -r big; cat", *FREE)
    wait_until(lambda: not all((box.project / f"big/{n}").exists() for n in range(50)))
    os.kill(run.pid, signal.SIGKILL)
    run.wait()

    interrupted = box.spawn([box.binary, "undo", "--yes"])
    wait_until(lambda: list(box.state.glob("sessions/*/undo/plan"))
               or interrupted.process.poll() is not None)
    interrupted.process.kill()
    if interrupted.wait().status != 0 and box.snapshot() != before:
        undo(box).ok()
    assert differences(box.snapshot(), before) == []


def test_past_the_cap_a_loss_asks_and_says_why(box):
    box.write("big", b"x" * (2 << 20))
    screen = box.screen("rm big", "--rule", "limit undo 1M", *FREE)
    screen.wait_for("this cannot be undone: the copies are at their cap")
    screen.command("y")
    assert screen.wait() == 0
    assert "some changes cannot be undone" in screen.capture(history=True)
    result = undo(box)
    assert result.status == 1 and "big: no copy was kept" in result.out


def test_with_two_running_undo_wants_an_id(box):
    for run in box.start("echo ready; cat"), box.start("echo ready; cat"):
        run.wait_for("ready")
    result = undo(box)
    assert result.status == 1 and "several sessions" in result.err


def test_diff_gives_a_summary_and_a_patch_without_git(box):
    box.host("rm -rf .git").ok()
    box.run("printf 'a\\033[2J\\n' >>notes.txt; echo all: >Makefile; rm src/main.c", *FREE).ok()
    rows = {os.path.basename(row["path"]): (row["change"], row["runs_on_host"])
            for row in box.json("diff")}
    assert rows == {"notes.txt": ("changed", False), "Makefile": ("added", True),
                    "main.c": ("deleted", False)}
    text = box.cli("diff").ok().out
    assert "Makefile  <- may run on the host later" in text
    assert "--- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1,2 @@\n my notes\n+a\\x1b[2J\n" in text


def test_undo_plants_nothing_under_a_folders_old_name(box):
    box.run("mkdir .claude; mv .claude b").ok()
    first = box.json("sessions")[0]["id"]
    box.run("echo a >b/settings.json").ok()
    undo(box, first)
    assert not (box.project / ".claude").exists() and (box.project / "b/settings.json").exists()


def test_what_only_looks_like_build_output_is_kept(box):
    file = box.write("src/build/gen.c", "mine")
    run = box.start("rm src/build/gen.c")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    file.write_text("mine again")
    box.run("rm src/build/gen.c").ok()
    undo(box).ok()
    assert file.read_text() == "mine again"


def test_a_renamed_file_with_no_copy_stays(box):
    box.write("big", b"x" * (2 << 20))
    run = box.start("mv big moved; echo >>moved", "--rule", "limit undo 1M")
    box.approve()
    run.wait().ok()
    assert undo(box).status == 1 and (box.project / "moved").exists()


def test_a_new_repository_that_the_person_has_used_stays(box):
    box.run("git clone -q . copy").ok()
    box.host("cd copy; git -c user.name=A -c user.email=a@example.com commit -m B --allow-empty")
    assert undo(box).status == 1
    assert box.git("-C", "copy", "log", "--format=%s") == "B\nSave\n"


def test_the_persons_version_between_two_of_the_agents_is_what_comes_back(box):
    run = box.start("echo a >>notes.txt; mkdir d; echo ready; read go; echo b >notes.txt", *FREE)
    run.wait_for("ready")
    box.write("notes.txt", "my own later version\n")
    run.send("\n")
    run.wait().ok()
    undo(box)
    assert (box.project / "notes.txt").read_text() == "my own later version\n"


def test_a_file_saved_while_the_plan_is_shown_stops_the_undo(box):
    box.run("echo a >>notes.txt").ok()
    screen = box.terminal(["agentsup", "undo"])
    screen.wait_for("Go ahead?")
    box.write("other", "mine").rename(box.project / "notes.txt")
    screen.type("y\r")
    assert screen.wait() == 1 and (box.project / "notes.txt").read_text() == "mine"


def test_a_copy_that_is_short_or_gone_replaces_nothing(box):
    box.run("for name in notes.txt README.md src/main.c; do echo a >>$name; done").ok()
    (short,), (gone,) = (box.state.glob(f"sessions/*/undo/{number}") for number in (1, 2))
    os.truncate(short, 0)
    gone.unlink()
    result = undo(box)
    assert result.status == 1 and result.out.count("no copy was kept") == 2
    assert (box.project / "notes.txt").read_text() == "my notes\na\n"
    assert (box.project / "src/main.c").read_text() == "int main;\n"


def test_a_journal_of_a_newer_format_is_refused(box):
    box.run("echo a >>notes.txt").ok()
    (journal,) = box.state.glob("sessions/*/undo/journal")
    journal.write_bytes(journal.read_bytes().replace(b"undo 1", b"undo 2", 1))
    assert "newer agentsup" in undo(box).err


@pytest.mark.parametrize("folder", ["docs", "out"])
def test_a_file_that_only_looks_like_output_has_the_whole_cap(box, folder):
    file = box.write(f"{folder}/thesis.txt", b"x" * 600_000)
    box.run(["python3", "-c", f"open('{file}', 'w')"], "--rule", "limit undo 1M").ok()
    undo(box).ok()
    assert file.stat().st_size == 600_000


@pytest.mark.parametrize("ignored", [False, True])
def test_past_the_cap_even_ignored_output_asks(box, ignored):
    box.write(".gitignore", "out/\n" * ignored)
    box.commit()
    file = box.write("out/thesis.txt", b"x" * 2_000_000)
    box.run(["python3", "-c", f"open('{file}', 'w')"], "--rule", "limit undo 1M")
    assert (file.stat().st_size, len(box.asked())) == (2_000_000, 1)


def test_a_failed_delete_leaves_no_link_among_the_copies(box):
    file = box.write("locked/big", b"x" * 600_000)
    file.parent.chmod(0o555)
    assert box.run("rm -f locked/big", *FREE).status == 1
    assert file.stat().st_nlink == 1


def test_an_edit_after_two_writers_have_closed_is_the_persons(box):
    run = box.start("true >>notes.txt 2>>notes.txt; echo ready; read _")
    run.wait_for("ready")
    wait_until(lambda: is_stamped_closed(box), "the last close in the journal")
    file = box.write("notes.txt", "edited by the person\n")
    run.wait(input=b"\n").ok()
    assert undo(box).status == 1
    assert file.read_text() == "edited by the person\n"


def test_a_file_that_the_person_has_filled_in_is_theirs(box):
    box.write(".gitignore", "*.local\n")
    box.commit()
    run = box.spawn(box.argv("echo KEY= | tee a.local >b.local; echo ready; read _; "
                             "echo more >>b.local; rm b.local; rm a.local"))
    run.wait_for("ready")
    wait_until(lambda: is_stamped_closed(box, files=2), "both closes in the journal")
    file = box.write("a.local", "KEY=typed by the person\n")
    run.wait(input=b"\n")
    assert [row["target"] for row in box.asked()] == [str(file)]
    assert file.exists()


@pytest.mark.parametrize("second", ["echo marker >>server.log",
                                    "python3 -c 'import os; os.truncate(\"server.log\", 1)'"])
def test_a_large_log_with_a_second_writer_stays_the_agents(box, second):
    # Once it is due for a copy, the broker closes it while the call waits for that.
    run = box.spawn(box.argv("exec 3>>server.log; while read _; do head -c 300000 /dev/zero >&3; "
                             f"{second}; echo written; done; "
                             "touch other; echo more >&3; rm server.log"))

    def write_until_copied():
        written = run.out.count("written")
        run.send("\n")
        wait_until(lambda: run.out.count("written") > written, "the second writer")
        return any(copy.name.isdigit() for copy in box.state.glob("sessions/*/undo/*"))

    wait_until(write_until_copied, "a copy of the log")
    run.wait(input=b"").ok()
    assert box.asked() == []


def test_an_open_file_that_loses_another_name_stays_the_agents(box):
    box.run("exec 3>>a; ln a b; rm b; echo x >>a; touch other; echo more >&3; rm a").ok()
    assert box.asked() == []


def test_the_last_close_of_a_rush_is_stamped_without_another_call(box):
    run = box.start("for i in $(seq 300); do echo x >made$i; done; echo ready; read _")
    run.wait_for("ready")
    wait_until(lambda: is_stamped_closed(box, files=300), "every close in the journal")
    file = box.write("made300", "edited by the person\n")
    run.wait(input=b"\n").ok()
    assert undo(box).status == 1
    assert list(box.project.glob("made*")) == [file]


def is_stamped_closed(box, files=1):
    journal, = box.state.glob("sessions/*/undo/journal")
    stamps = [field.split() for field in journal.read_bytes().split(b"\0") if field[:2] == b"S "]
    return sum(stamp[3] == b"0" for stamp in stamps) >= files


@pytest.mark.parametrize("since", ["9999w", "1960-01-01"])
def test_a_time_before_1970_chooses_the_whole_session(box, since):
    box.run("echo more >>notes.txt").ok()
    assert [row["change"] for row in box.json("diff", "--since", since)] == ["changed"]


def edit_later(file, text):
    """Files get their times from a coarse clock, so write until that has moved on."""
    now = time.time_ns() + 1_000_000
    wait_until(lambda: file.write_text(text) and file.stat().st_mtime_ns > now, "the clock")


@pytest.mark.parametrize("destroy", ["rm made", "echo >made"])
def test_an_edit_of_the_same_size_to_the_agents_file_gets_a_first_copy(box, destroy):
    run = box.start(f"head -c 600000 /dev/zero >made; echo ready; read _; {destroy}",
                    "--rule", "limit undo 1M", *FREE)
    run.wait_for("ready")
    wait_until(lambda: is_stamped_closed(box), "the close in the journal")
    edit_later(box.project / "made", "x" * 600_000)
    run.wait(input=b"\n").ok()
    undo(box)
    assert (box.project / "made").read_text() == "x" * 600_000


@pytest.mark.parametrize("mode", [0o4755, 0o2755], ids=oct)
def test_a_setuid_or_setgid_bit_comes_back_only_under_the_same_owner(box, mode):
    files = [box.write(name, "program", mode) for name in ("other", "deleted", "changed", "moved")]
    if os.getuid() == 0:  # nobody else can give a file away
        os.chown(files[0], 1, 1)
        files[0].chmod(mode)
    else:  # a file with a second name is copied, and so its owner is unknown
        os.link(files[0], box.project / "link")
    box.run("rm -f other deleted; chmod 700 changed; mv moved away", *FREE).ok()
    result = undo(box)
    assert result.status == 1 and "other without its setuid or setgid bit" in result.err
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o755, mode, mode, mode]
    assert files[0].read_text() == "program"


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_a_setuid_bit_does_not_come_back_on_other_content(box, options):
    file = box.write("program", "mine", 0o4755)
    box.run("chmod 700 program").ok()
    [session] = box.json("sessions")
    box.run("echo theirs >>program").ok()
    result = undo(box, session["id"], *options)
    assert result.status == 1 and "program without its setuid" in result.err
    assert stat.S_IMODE(file.stat().st_mode) == 0o755


@pytest.mark.parametrize("command", ["rm device", "mv device moved", "chmod 644 device"])
def test_a_device_node_is_left_and_named(box, command):
    os.mknod(box.project / "device", stat.S_IFCHR | 0o600, 0)  # anybody may make device 0
    box.run(command, *FREE).ok()
    after = box.snapshot()
    result = undo(box)
    assert result.status == 1 and "device: no copy was kept" in result.out
    assert box.snapshot() == after


@pytest.mark.parametrize("command, edited, status", [
    ("rm a; echo >>c", "d/b", 0), ("echo agent >a; rm a", "d/b", 1), ("mv d e; rm a", "e/b", 0),
    ("rm a; mv d e", "e/b", 0), ("rm d/b; ln a new; rm a", "new", 1)])
def test_an_edit_through_another_hard_link_outlives_undo(box, command, edited, status):
    (box.project / "d").mkdir()
    os.link(box.write("a", "original\n"), box.project / "d/b")
    os.link(box.write("c", "other\n"), box.project / "c2")
    box.run(command, *FREE).ok()
    edit_later(box.project / edited, "edited by the person\n")
    assert undo(box).status == status
    assert (box.project / edited.replace("e/", "d/")).read_text() == "edited by the person\n"
    assert (box.project / "a").read_text() == "original\n"


def test_a_link_that_has_become_the_last_name_of_an_edit_stays(box):
    box.run("ln notes.txt second").ok()
    box.host("echo mine >>second; rm notes.txt").ok()
    assert undo(box).status == 1 and "mine" in (box.project / "second").read_text()
    undo(box, "--force").ok()
    assert not (box.project / "second").exists()


@pytest.mark.parametrize("during", [True, False])
@pytest.mark.parametrize("meanwhile, name", [
    ("mv d e", "e/f"), ("chmod 555 d; mv d/f g; chmod 755 d", "d/f"),
    ("chmod 555 d; rm -f d/f; chmod 755 d", "d/f"), ("ln d/f g; rm d/f", "g")])
def test_the_close_of_a_file_is_seen_whatever_became_of_its_name(box, meanwhile, name, during):
    box.write("d/f", "original\n")
    run = box.start(f"exec 3>>d/f; {meanwhile}; echo agent >&3; exec 3>&-; "
                    "mkdir z; echo ready; cat", *FREE)
    run.wait_for("ready")
    if not during:
        run.wait().ok()
    edit_later(box.project / name, "edited by the person\n")
    if during:
        run.wait().ok()
    undo(box)
    assert b"edited by the person\n" in [content for _, content in box.snapshot().values()]


def test_a_close_is_seen_when_inotify_has_no_watches_left(box):
    run = box.spawn(["unshare", "--user", "--map-root-user", "sh", "-c",
                     'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"', "sh",
                     *box.argv("echo agent >>notes.txt; echo ready; cat")])
    run.wait_for("ready")
    wait_until(lambda: is_stamped_closed(box), "the close in the journal")
    file = box.write("notes.txt", "edited by the person\n")
    run.wait().ok()
    assert undo(box).status == 1 and file.read_text() == "edited by the person\n"


@pytest.mark.parametrize("before, after", [
    ("'echo one >>big'", "echo two >>big"), ("'echo one >>big'; exec 3>>big", "echo two >&3"),
    ("'mkdir a; mv big a'; exec 3>>a/big; mv a b", "echo two >&3")])
def test_since_names_a_file_of_which_it_has_no_version(box, before, after):
    os.truncate(box.write("big"), 17 << 20)  # too large for a copy in each step
    run = box.start(f"sh -c {before}; echo ready; read go; {after}")
    run.wait_for("ready")
    moment = int(time.time()) + 1
    wait_until(lambda: time.time() > moment + 0.05)
    run.wait(input=b"\n").ok()
    result = undo(box, "--since", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment)))
    assert result.status == 1 and "big: no copy was kept" in result.out


@pytest.mark.parametrize("agent", ["touch d/f", "mkdir d/f", "ln -s a d/f"])
@pytest.mark.parametrize("person", ["touch d/f", "ln -s mine d/f"])
def test_what_the_person_makes_where_a_creation_failed_stays(box, agent, person):
    (box.project / "d").mkdir(0o555)
    assert box.run(agent).status == 1
    box.host(f"chmod 755 d; {person}").ok()
    before = box.snapshot()
    undo(box).ok()
    assert box.snapshot() == before


def test_a_creation_of_unknown_outcome_does_not_claim_a_much_later_file(box):
    box.run("echo >>notes.txt").ok()
    (journal,) = box.state.glob("sessions/*/undo/journal")
    an_hour_ago = int(time.time() - 3600) * 1000
    with journal.open("a") as entries:
        entries.write(f"C {an_hour_ago:x} 0 0 0 0 0 0 0 0 0\0{box.project}/link\0\0")
    (box.project / "link").symlink_to("mine")
    undo(box).ok()
    assert (box.project / "link").is_symlink()


def test_runs_in_other_work_trees_do_not_stand_in_for_this_ones(box):
    def start_elsewhere(name):
        box.start("echo x >>README.md; echo ready; cat", f"--worktree={name}").wait_for("ready")

    start_elsewhere("a")
    start_elsewhere("b")
    assert "several sessions" in undo(box).err
    box.run("echo mine >>notes.txt").ok()
    start_elsewhere("c")
    assert [row["path"] for row in box.json("diff")] == [str(box.project / "notes.txt")]
    undo(box).ok()
    assert (box.project / "notes.txt").read_text() == "my notes\n"
