"""A database that is read-only, locked, damaged, replaced or newer. tests/faults has more."""

import os
import re
import signal
import sys

import pytest

from faulty import crowds, database, files_in, sweeps

READERS = ["log", "log --all --grep notes", "sessions", "pending", "rules", "diff", "suggest",
           "undo --dry-run", "prune --dry-run", "policy", "check exec ls"]
WRITERS = ["-- touch ran", "trust", "rules forget 1", "undo --yes"]
OTHERS = ["approve 1", "deny 1", "prune", "export", "replay --policy .agentsup", "verify",
          "trust --dry-run"]


def use(box):
    """Give the store a session, a decision, a rule and something to undo."""
    run = box.start("rm notes.txt")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.write(".agentsup", "allow delete docs/**\n")


@pytest.fixture
def used(box):
    use(box)
    return box


def each_fails(box, commands, text):
    """All at once, since a lock takes its time."""
    before = box.snapshot()
    started = [box.spawn([box.binary, *command.split()]) for command in commands]
    for command, result in zip(commands, [process.wait() for process in started]):
        assert result.status in (1, 2, 125), command
        assert re.search(text, result.err), command
    assert box.snapshot() == before


def each_reads(box):
    for command in READERS:
        box.cli(*command.split()).ok()
    assert [row["by"] for row in box.log("--all", "--asked")] == ["person"]


def checkpoint(box):
    with database(box) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def damage(box, offset):
    with open(box.state / "agentsup.db", "r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 200)


def page_of(box, table):
    with database(box) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
        return (page - 1) * db.execute("PRAGMA page_size").fetchone()[0]


def kept_aside(box):
    """Start a run, and return the name that it gives."""
    return re.search(r"kept as \S*/(agentsup.db.corrupt-\d+)", box.run(["true"]).ok().err)[1]


@pytest.mark.parametrize("wal", [True, False])
def test_a_read_only_store_is_read_and_not_run_on(box, disk, wal):
    disk.hold_state(box)
    use(box)
    if not wal:
        checkpoint(box)
    disk.hold_state(box, disk.read_only)
    each_reads(box)
    each_fails(box, WRITERS, "(?i)read-only")


def test_a_database_without_write_permission(used):
    before = files_in(used)
    for file in used.state.glob("agentsup.db*"):
        file.chmod(0o400)
    each_reads(used)
    if os.getuid() == 0:  # whom no mode stops
        used.run(["true"]).ok()
        return
    each_fails(used, WRITERS, "is read-only; make its folder and the files in it writable")
    assert files_in(used) == before
    used.host(["chmod", "-R", "u+w", used.state]).ok()
    used.run(["true"]).ok()


HOLD = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("BEGIN IMMEDIATE")
print("held", flush=True)
input()
"""


def test_a_stopped_process_with_the_lock_is_named(used):
    run = used.start("rm README.md; read go; echo on", "--rule", "ask delete README.md")
    question = used.question()
    holder = used.spawn([sys.executable, "-c", HOLD, used.state / "agentsup.db"])
    holder.wait_for("held")
    os.kill(holder.pid, signal.SIGSTOP)
    each_reads(used)
    first = used.json("sessions")[0]["id"]
    each_fails(used, [*WRITERS[:-1], f"undo --yes {first}", f"approve {question['id']}"],
               rf"locked by process {holder.pid} \(python3\), which is stopped; resume or end it")
    holder.close()
    run.wait_for("the log can be written again")
    assert "on" in run.wait().ok().out
    assert [row["by"] for row in used.asked()] == ["error"]
    assert (used.project / "README.md").exists()


@pytest.mark.parametrize("wal", [True, False])
def test_a_newer_database_is_never_written(used, wal):
    with database(used) as db:
        db.execute("PRAGMA user_version = 1000")
        written = files_in(used)
    if wal:  # as the newer agentsup leaves it
        for name, content in zip(("agentsup.db", "agentsup.db-wal"), written):
            used.write(used.state / name, content)
    before = files_in(used)
    each_fails(used, READERS + WRITERS + OTHERS, "newer agentsup .*; upgrade agentsup")
    for screen in [used.terminal(["agentsup", command]) for command in ("history", "replay")]:
        assert screen.wait() == 1 and "newer" in screen.capture()
    assert files_in(used) == before


def test_an_upgrade_under_a_run_stops_its_writing(box):
    run = box.start("rm notes.txt")
    box.question()
    with database(box) as db:
        db.execute("PRAGMA user_version = 1000")
    before = files_in(box)
    run.process.terminate()
    assert "log is lost" in run.wait().err and "newer agentsup" in run.err
    assert files_in(box) == before


@pytest.mark.parametrize("harm", ["header", "emptied", "removed"])
def test_a_damaged_database_is_kept_aside_with_its_wal(used, harm):
    [session] = used.json("sessions")
    file = used.state / "agentsup.db"
    {"header": lambda: damage(used, 0), "emptied": lambda: file.write_bytes(b""),
     "removed": file.unlink}[harm]()
    before = files_in(used)
    assert before[1]
    if harm == "header":
        each_fails(used, READERS + OTHERS + WRITERS[2:], "is damaged; the next run keeps it aside")
    assert files_in(used, kept_aside(used)) == before
    assert len(used.json("sessions")) == 1 and used.json("rules") == []
    assert "no longer holds" in used.cli("undo", "--yes", session["id"]).ok().out
    assert (used.project / "notes.txt").read_text() == "my notes\n"


@pytest.mark.parametrize("table", ["sessions", "rules"])
def test_damage_that_a_run_meets_at_its_start(used, table):
    offset = page_of(used, table)
    damage(used, offset)
    assert files_in(used, kept_aside(used))[0][offset:offset + 200] == b"\xff" * 200


def test_damage_that_a_run_meets_later_denies(used):
    damage(used, page_of(used, "decisions"))
    result = used.start("rm README.md", "--rule", "ask delete README.md").wait()
    assert result.status == 1 and "is damaged" in result.err
    assert (used.project / "README.md").exists()
    before = files_in(used)
    assert files_in(used, kept_aside(used)) == before


def test_an_answer_does_not_go_to_a_database_that_is_gone(box):
    screen = box.screen("rm notes.txt")
    screen.wait_for("Approval needed")
    follower = box.spawn([box.binary, "log", "--follow", "--kind", "exec"])
    follower.wait_for("rm notes.txt")
    (box.state / "agentsup.db").unlink()
    box.run(["true"]).ok()
    assert "removed or replaced" in follower.wait().err
    screen.command("y")
    assert screen.wait() == 1 and (box.project / "notes.txt").exists()
    assert "removed or replaced" in screen.capture(history=True).replace("\n", "")
    assert len(box.json("sessions")) == 1


def test_an_answer_is_synced_before_the_call_resumes(box, injector):
    box.run(["true"]).ok()
    fault = injector.fault(box, "no-sync", 1, box.state / "agentsup.db-wal")
    run = box.start(["rm", "notes.txt"], env=fault.env)
    answer = box.cli("approve", box.question()["id"])
    assert answer.status == 1 and "(Input/output error); check the disk" in answer.err
    assert run.wait().status == 1 and (box.project / "notes.txt").exists()
    assert [(row["verdict"], row["by"]) for row in box.asked()] == [("deny", "error")]


def test_some_failed_writes(box, injector):
    assert sweeps.database_in_a_run(box, injector, "full", step=23)
    assert sweeps.copies_in_a_run(box, injector, "error-once", step=13)
    assert sweeps.undo_itself(box, injector, "short", step=29)


def test_a_few_kills(box):
    crowds.kill_rounds(box, 5)


def test_eight_runs_create_and_share_a_store(box):
    crowds.eight_at_once(box, 1)
