"""A full disk under the store or the project, and an undo that cannot get to its end."""

import os
import signal
from pathlib import Path

from faulty import check_integrity, database
from faulty.sweeps import FREE
from harness import wait_until

MIB = 1 << 20


def undo(box, *args, **popen):
    return box.cli("undo", "--yes", *args, **popen)


def test_no_run_starts_and_the_store_is_read_and_pruned(box, disk):
    disk.hold_state(box)
    disk.fill()
    refused = box.run("touch ran")
    assert refused.status == 125 and "No space left" in refused.err
    disk.free()

    box.write("big", bytes(MIB))
    box.run("rm big", *FREE).ok()
    with database(box) as db:  # so that even a reader would have to make files
        db.execute("PRAGMA wal_checkpoint")
    disk.fill()
    refused = box.run("touch ran")
    assert refused.status == 125 and "the disk is full; free some space" in refused.err
    assert not (box.project / "ran").exists()
    assert box.log() and "big" in box.cli("diff", "--summary").ok().out
    refused = undo(box)
    assert refused.status == 1 and "nothing was changed" in refused.err
    assert "the disk is full" in refused.err

    box.cli("prune", "--older-than", "0s").ok()
    box.run("touch ran").ok()
    check_integrity(box)


def test_an_answer_that_finds_no_room_denies_and_the_log_catches_up(box, disk):
    disk.hold_state(box)
    run = box.start("rm notes.txt; rm notes.txt; echo tried; read go; rm notes.txt",
                    "--rule", "ask delete notes.txt")
    question = box.question()
    disk.fill()
    answer = box.cli("approve", question["id"], "--remember", "project")
    assert answer.status == 1 and "it was denied" in answer.err and "disk is full" in answer.err
    run.wait_for("tried")
    run.wait_for("questions are denied until the log can be written")
    assert (box.project / "notes.txt").exists() and box.json("rules") == []

    disk.free()
    run.wait_for("the log can be written again")
    run.send("\n")
    box.approve()
    run.wait().ok()
    assert [row["by"] for row in box.asked()] == ["error", "error", "person"]
    assert [row["argv"][0] for row in box.log("--kind", "exec")].count("rm") == 3
    check_integrity(box)


def test_an_overflowing_backlog_is_told_at_once_and_counted(box, disk):
    disk.hold_state(box)
    run = box.start("""echo ready; read go; long=$(printf %0100000d 0)
        for i in $(seq 60); do /bin/true $long $long $long $long $long $long; done; read go""")
    run.wait_for("ready")
    disk.fill()
    run.send("\n")
    run.wait_for("log entries are being dropped")
    run.send("\n")
    result = run.wait().ok()
    assert "log entries are lost" in result.err and "log is lost" in result.err
    disk.free()
    check_integrity(box)


def test_the_recording_stops_and_the_run_goes_on(box, disk):
    disk.hold_state(box)
    screen = box.screen("echo ready; read go; seq 20000; read go; echo last; read go")
    screen.wait_for("ready")
    wait_until(lambda: "ready" in box.cli("export").out)
    disk.fill()
    screen.keys("Enter")
    screen.wait_for("20000")
    screen.keys("Enter")
    screen.wait_for("last")
    screen.keys("Enter")
    assert screen.wait() == 0
    assert "recording stopped: the disk is full" in screen.capture(history=True)
    assert "ready" in box.cli("export").ok().out


def test_a_loss_with_no_room_for_a_copy_asks(box, disk):
    disk.hold_state(box)
    big = box.write("big", bytes(9 * MIB))
    assert box.run("rm big", *FREE).status == 1 and big.exists()
    screen = box.screen("rm notes.txt big", *FREE)
    screen.wait_for("this cannot be undone: the disk is full")
    screen.command("y")
    assert screen.wait() == 0
    result = undo(box)
    assert result.status == 1 and "big: no copy was kept" in result.out
    assert (box.project / "notes.txt").exists()


def test_a_full_workspace_fails_as_it_would_outside_and_is_undone(box, disk):
    disk.hold_project(box)
    before = box.snapshot()
    disk.fill()
    command = "seq 9999 >notes.txt; seq 9999 >new"
    result = box.run(command, *FREE)
    assert result.status == 1 and result.err.count("No space left on device") == 2
    undo(box).ok()
    assert box.snapshot() == before


def run_out_of_room(box, disk):
    """Returns the project as it was, and the session whose undo is unfinished."""
    disk.hold_project(box)
    box.write("big", os.urandom(MIB))
    before = box.snapshot()
    box.run("rm big README.md; echo agent >>notes.txt", *FREE).ok()
    [session] = box.json("sessions")
    disk.fill(leave=MIB // 2)
    result = undo(box)
    assert result.status == 1 and "Done" not in result.out
    assert f"free some space, then finish it with `agentsup undo {session['id']}`" in result.err
    assert not (box.project / "big").exists()
    disk.free()
    return before, session["id"]


def test_an_unfinished_undo_outlasts_other_runs_and_prune(box, disk):
    before, session = run_out_of_room(box, disk)
    box.run(["true"]).ok()
    assert "unfinished undo" in box.cli("prune", "--older-than", "0s").ok().err
    assert f"`agentsup undo {session}` finishes it" in undo(box).err
    undo(box, session).ok()
    assert box.snapshot() == before
    assert box.cli("prune", "--older-than", "0s").ok().err == ""


def test_finishing_an_undo_leaves_what_was_saved_since(box, disk):
    run_out_of_room(box, disk)
    box.write("notes.txt", "my later notes\n")
    result = undo(box)
    assert result.status == 1 and "notes.txt: it was changed from outside" in result.err
    assert (box.project / "notes.txt").read_text() == "my later notes\n"
    assert (box.project / "big").stat().st_size == MIB


def test_an_unfinished_undo_can_be_taken_back_instead(box, disk):
    before, session = run_out_of_room(box, disk)
    undo(box, box.json("sessions")[-1]["id"]).ok()
    assert "agent" in (box.project / "notes.txt").read_text()
    assert "interrupted" not in box.cli("undo", "--dry-run", session).ok().out


def test_prune_takes_nothing_from_under_an_undo(box, injector):
    before = box.snapshot()
    box.run("rm notes.txt; echo agent >>README.md", *FREE).ok()
    fault = injector.fault(box, "stop", 1, box.state / "sessions")
    first = box.spawn([box.binary, "undo", "--yes"], env=fault.env)
    wait_until(lambda: ") T " in Path(f"/proc/{first.pid}/stat").read_text())
    assert "is using its copies" in box.cli("prune", "--older-than", "0s").ok().err
    assert "another undo is running" in undo(box).err
    os.kill(first.pid, signal.SIGCONT)
    first.wait().ok()
    assert box.snapshot() == before
