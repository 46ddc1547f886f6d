"""Dropping old recordings and undo copies, on request and at the end of a run."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

DAY = 24 * 60 * 60
GIB = 1 << 30


def stock(box, name, size):
    """Give a session a folder of exactly this size, which takes no room on the disk."""
    folder = box.state / "sessions" / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "undo").mkdir(parents=True)
    with open(folder / "undo/copy", "wb") as copy:
        copy.truncate(size)
    return folder


def ended(box, days_ago, size=100):
    box.run(["true"]).ok()
    name = box.json("sessions")[-1]["id"]
    with closing(sqlite3.connect(box.state / "agentsup.db")) as db, db:
        db.execute("UPDATE sessions SET ended_ms = ? WHERE name = ?",
                   (int((time.time() - days_ago * DAY) * 1000), name))
    return stock(box, name, size)


def test_age_drops_files_and_keeps_the_log(box):
    old, recent = ended(box, 31), ended(box, 29)
    log = box.log("--all")
    [row] = box.json("prune", "--dry-run")
    assert (row["session"], row["bytes"], row["reason"]) == (old.name, 100, "age")
    assert old.exists() and not row["dropped"]
    assert "Freed 100 bytes from 1 session, keeping 100 bytes" in box.cli("prune").ok().out
    assert list(old.parent.iterdir()) == [recent]
    box.cli("prune", "--older-than", "7d").ok()
    assert not recent.exists()
    assert log and box.log("--all") == log


def test_size_drops_the_oldest_first(box):
    folders = [ended(box, days, 2 * GIB) for days in (2, 3, 1)]
    assert [row["reason"] for row in box.json("prune")] == ["size"]
    assert [folder.exists() for folder in folders] == [True, False, True]


def test_size_drops_the_copies_of_quiet_deletes_last_and_says_so(box):
    box.run("rm notes.txt", "--rule", "scratch **").ok()
    quiet = stock(box, box.json("sessions")[-1]["id"], 2 * GIB)
    later = ended(box, 0, 4 * GIB)
    assert box.cli("prune").ok().err == "" and quiet.exists() and not later.exists()
    stock(box, quiet.name, 6 * GIB)
    assert "deleted without asking" in box.cli("prune").ok().err and not quiet.exists()


def test_a_running_session_is_left_alone(box):
    run = box.start("rm notes.txt")
    box.question()
    [session] = box.json("sessions")
    kept = box.write(box.state / "sessions" / session["id"] / "mark", "kept")
    assert box.json("prune", "--older-than", "0s") == []
    assert kept.exists()
    box.deny()
    run.wait()


def test_no_link_is_followed(box):
    before = box.snapshot()
    old = ended(box, 40)
    (old / "undo/link").symlink_to(box.project)
    (old / "undo/shut/in").mkdir(parents=True)
    (old / "undo/shut").chmod(0)
    (old.parent / "0123456789").symlink_to(box.project)
    stock(box, "abcdefabcd.pruned", 1)
    other = stock(box, "notes", 1)
    box.cli("prune", "--older-than", "0s").ok()
    assert list(old.parent.iterdir()) == [other]
    assert box.snapshot() == before

    moved = stock(box, "0123456789", 1).parent.rename(box.home / "moved")
    old.parent.symlink_to(moved)
    refused = box.cli("prune", "--older-than", "0s")
    assert refused.status == 1 and "is a link" in refused.err
    assert (moved / "0123456789/undo/copy").exists()


def test_a_run_cleans_up_once_a_day_and_tells_of_the_cap(box):
    stamp = box.state / "last-prune"
    yesterday = (time.time() - DAY - 60,) * 2
    old = ended(box, 31)
    box.run(["true"]).ok()
    assert old.exists()
    os.utime(stamp, yesterday)
    assert box.run(["true"]).ok().err == ""
    assert not old.exists()

    large = ended(box, 1, 6 * GIB)
    os.utime(stamp, yesterday)
    assert "passed 5.0 GiB" in box.run(["true"]).ok().err
    assert not large.exists()


def test_no_store_and_a_bad_age(box):
    assert "Freed 0 bytes" in box.cli("prune").ok().out
    assert not box.state.exists()
    refused = box.cli("prune", "--older-than", "soon")
    assert refused.status == 2 and "such as 12h" in refused.err


def test_homes_of_projects_that_are_gone_are_dropped_on_request(box):
    gone = box.home / "gone"
    box.git("init", "-q", gone)
    for folder in (box.project, gone):
        box.run("mkdir ~/cache; echo x >~/cache/marker; chmod 0 ~/cache", cwd=folder).ok()
    shutil.rmtree(gone)

    def kept():
        return len(list((box.state).glob("*/*/**/cache")))

    box.cli("prune").ok()
    assert str(gone) in box.cli("prune", "--homes", "--dry-run").ok().out and kept() == 2
    box.cli("prune", "--homes").ok()
    assert kept() == 1 and box.run("test -d ~/cache").status == 0
