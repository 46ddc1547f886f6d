"""The log, remembered decisions, and answering from another terminal."""

import sqlite3
from contextlib import closing

import pytest

from harness import wait_until


def test_always_outlives_the_run_until_forgotten(box):
    box.write("keep.txt", "mine")
    run = box.start(["rm", "keep.txt"])
    question = box.approve(None, "--remember", "project")
    run.wait().ok()
    [row] = box.asked()
    assert (row["id"], row["by"], row["remember"]) == (question["id"], "person", "project")

    box.write("keep.txt", "mine")
    box.run(["rm", "keep.txt"]).ok()
    assert [row["by"] for row in box.log("--kind", "delete")] == ["remembered"]

    [rule] = box.json("rules")
    box.cli("rules", "forget", rule["id"]).ok()
    kept = box.write("keep.txt", "mine")
    assert box.run(["rm", "keep.txt"]).status == 1
    assert kept.exists()


def test_the_first_call_waits_for_a_great_many_rules(box):
    box.run(["true"]).ok()
    lines = [f"allow exec tool{i} run" for i in range(10_000)] + ["allow exec true"]
    with closing(sqlite3.connect(box.state / "agentsup.db")) as store, store:
        store.executemany("INSERT INTO rules (remember, session, text, time_ms)"
                          " VALUES ('project', 1, ?, 0)", [(line,) for line in lines])
    box.run(["true"], "--rule", "ask exec true").ok()
    assert [row["by"] for row in box.log("--kind", "exec")] == ["remembered"]

    # This one ends before they are loaded.
    assert box.run(["true"]).ok().err == ""
    assert [session["status"] for session in box.json("sessions")] == [0, 0, 0]


def test_follow_starts_before_the_store_exists(box):
    follower = box.spawn([str(box.binary), "log", "--follow", "--json"])
    box.write("keep.txt", "mine")
    run = box.start(["rm", "keep.txt"])
    box.deny(None, "--message", "leave it alone")
    follower.wait_for("leave it alone")
    assert run.wait().status == 1
    assert follower.out.count("leave it alone") == 1


def test_an_answer_that_cannot_be_stored_denies(box):
    kept = box.write("keep.txt", "mine")
    run = box.start(["rm", "keep.txt"])
    question = box.question()
    with closing(sqlite3.connect(box.state / "agentsup.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = box.cli("approve", question["id"])
    assert answer.status == 1 and "locked" in answer.err
    assert run.wait().status == 1
    assert kept.exists()
    assert [row["by"] for row in box.asked()] == ["error"]


@pytest.mark.parametrize("words, status", [
    ("log --kind", 2), ("log --kind read", 2), ("log --since soon", 2), ("log a b", 2),
    ("approve", 2), ("approve 1 --remember ever", 2), ("rules forget x", 2), ("sessions -x", 2),
    ("log ffff", 1), ("approve 1", 1), ("deny 1", 1), ("rules forget 1", 1),
])
def test_a_mistake_gets_one_line(box, words, status):
    result = box.cli(*words.split())
    assert (result.status, result.out) == (status, "")
    assert result.err.startswith("agentsup: ") and result.err.count("\n") == 1


def test_a_store_of_the_first_schema_is_migrated_whole(box):
    run = box.start("rm notes.txt")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    before = box.log(), box.json("rules")
    with closing(sqlite3.connect(box.state / "agentsup.db")) as db:
        db.executescript("DROP TABLE trusted; DROP TABLE digests;")
        db.executescript("PRAGMA user_version = 1;" + "".join(
            f"ALTER TABLE decisions DROP COLUMN {name};"
            for name in ("sent", "received", "duration_ms")))
    assert (box.log(), box.json("rules")) == before
    box.run("true").ok()


@pytest.mark.parametrize("command", ["rm -r {}", "rm {}/agentsup.db", "mv {0} {0}.old"])
def test_a_store_that_is_deleted_during_a_run_is_said_at_once(box, command):
    run = box.start("echo ready; read line")
    run.wait_for("ready")
    wait_until(box.log, "the log")
    box.host(command.format(box.state)).ok()
    run.wait_for("was removed or replaced")
