"""What the released agentsup stored still opens. released_store/make.py made the archive."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

TOP = Path("/srv/released")  # the store holds this path, and /srv is private to the tests
ARCHIVE = Path(__file__).parent / "released_store/store.tar.gz"
SESSION = "c4d4ffcf5c"
TIME, DEVICE, INODE, BORN = 1, 5, 6, 7  # among the words of a journal entry's first field


def adopt_files(box, journal):
    """Make the journal refer to the unpacked files, which cannot have their old inodes.

    Only two things are rewritten: the device, inode and birth time of the files that still exist,
    and the times of the entries, which move together so that they follow the new birth times.
    """
    new_ids = {}
    for name, old in json.loads((TOP / "files.json").read_text()).items():
        path = box.project / name
        os.utime(path, ns=(old["modified_ns"],) * 2, follow_symlinks=False)
        numbers = box.host(["stat", "-c", "%Hd %Ld %i %.9W", path]).ok().out.replace(".", "")
        major, minor, inode, born = map(int, numbers.split())
        new_ids[old["inode"], old["born_ns"]] = [major << 32 | minor, inode, born]

    header, _, entries = journal.read_bytes().partition(b"\n")
    fields = entries.split(b"\0")
    shift = time.time_ns() // 10**6 - int(fields[0].split()[TIME], 16)
    for i in range(0, len(fields) - 1, 3):
        words = fields[i].split()
        words[TIME] = b"%x" % (int(words[TIME], 16) + shift)
        if new_id := new_ids.get((int(words[INODE], 16), int(words[BORN], 16))):
            words[DEVICE:BORN + 1] = [b"%x" % number for number in new_id]
        fields[i] = b" ".join(words)
    journal.write_bytes(header + b"\n" + b"\0".join(fields))


@pytest.fixture
def released(box):
    box.host(["tar", "-xzpf", ARCHIVE, "--no-same-owner", "-C", TOP.parent]).ok()
    box.project = TOP / "project"
    box.env["XDG_STATE_HOME"] = str(TOP / "state")
    adopt_files(box, TOP / f"state/agentsup/sessions/{SESSION}/undo/journal")
    yield box
    shutil.rmtree(TOP)


def verdict(box, *request):
    return box.cli("check", *request).out.split()[0]


def test_sessions_and_log(released):
    [session] = released.json("sessions")
    assert session["argv"][:2] == ["sh", "-c"]
    assert session == session | {
        "id": SESSION, "started": "2026-12-25T20:07:02.112Z", "ended": "2026-12-25T20:07:02.429Z",
        "running": False, "status": 0, "project": str(released.project),
        "asked": 1, "denied": 0}
    [row] = released.asked()
    target = str(released.project / "old.txt")
    assert row == row | {
        "id": 3, "session": SESSION, "time": "2026-12-25T20:07:02.285Z", "kind": "delete",
        "target": target, "argv": ["rm", "old.txt"], "verdict": "allow", "by": "person",
        "rule": "ask delete **", "scope": [target], "remember": "project", "waited_ms": 72}
    programs = [row["argv"][0] for row in released.log("--kind", "exec")]
    assert programs == ["sh", "rm", "mv", "ln", "chmod"]
    assert [row["id"] for row in released.log("--all", "--grep", "old.txt", "--asked")] == [3]


def test_the_remembered_rule_still_applies(released):
    [rule] = released.json("rules")
    assert (rule["rule"], rule["remember"]) == ("allow delete old.txt", "project")
    released.write("old.txt", "again\n")
    released.write("other.txt", "mine\n")
    released.run("rm old.txt").ok()
    assert released.run("rm other.txt").status == 1


def test_the_trusted_file_is_still_trusted(released):
    released.cli("trust", "--dry-run").ok()
    assert verdict(released, "connect", "trusted.example.com") == "allow"
    released.write(".agentsup", "allow connect trusted.example.com\ngrace 1h\n")
    assert verdict(released, "connect", "trusted.example.com") == "ask"


def test_export(released):
    header, *events = map(json.loads, released.cli("export").ok().out.splitlines())
    assert (header["version"], header["width"]) == (2, 80)
    output = "".join(text for _, kind, text in events if kind == "o")
    assert "hello from the release\r\ngoodbye\r\n" in output
    assert any("old.txt" in text for _, kind, text in events if kind == "m")


def test_diff(released):
    changes = {os.path.relpath(row["path"], released.project): (row["change"], row["note"])
               for row in released.json("diff")}
    assert changes == {
        "docs": ("deleted", None), "docs/guide.md": ("deleted", None), "link": ("added", None),
        "manual": ("added", None), "manual/guide.md": ("added", None), "new.txt": ("added", None),
        "notes.txt": ("changed", None), "old.txt": ("deleted", None), "run.sh": ("changed", None)}
    patch = released.cli("diff").ok().out
    assert "+++ b/notes.txt\n@@ -1 +1,2 @@\n my notes\n+more\n" in patch
    assert "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-only copy\n" in patch


def test_undo(released):
    released.cli("undo", "--yes").ok()
    assert released.snapshot(skip=[".agentsup"]) == {
        "docs": ("drwxr-xr-x", b""), "docs/guide.md": ("-rw-r--r--", b"# Guide\n"),
        "notes.txt": ("-rw-r--r--", b"my notes\n"), "old.txt": ("-rw-r--r--", b"only copy\n"),
        "run.sh": ("-rw-r--r--", b"#!/bin/sh\n")}


def test_its_journal_is_one_step(released):
    [step] = released.json("steps")
    assert step["step"] == 1 and str(released.project / "old.txt") in step["files"]
    assert "-only copy\n" in released.cli("diff", "--step", 1).ok().out


def test_undo_of_one_decision(released):
    before = released.snapshot()
    released.cli("undo", "--yes", "--decision", 3).ok()
    assert released.snapshot() == before | {"old.txt": ("-rw-r--r--", b"only copy\n")}


def test_show_and_force(released):
    released.write("notes.txt", "changed since\n")
    assert released.cli("show", "--", "notes.txt").ok().out == "my notes\n"
    assert released.cli("show", "--", "docs/guide.md").ok().out == "# Guide\n"
    released.cli("undo", "--yes", "--force", "--git").ok()
    assert (released.project / "notes.txt").read_text() == "my notes\n"
