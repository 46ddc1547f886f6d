"""A small file system that a test can fill, and a look at the store from outside."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import Box


class Disk:
    """The tmpfs that tests/run mounts, and the same again read-only."""

    top, read_only = Path("/srv/small"), Path("/srv/small-ro")

    def hold_state(self, box: Box, top: Path = top) -> None:
        box.env["XDG_STATE_HOME"] = str(top / "state")
        box.state = top / "state/agentsup"

    def hold_project(self, box: Box) -> None:
        box.project = Path(shutil.move(box.project, self.top / "project"))

    def fill(self, leave: int = 0) -> None:
        with open(self.top / "ballast", "ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            ballast.truncate(os.fstat(ballast.fileno()).st_size - leave)

    def free(self) -> None:
        (self.top / "ballast").unlink()

    def close(self) -> None:
        for entry in self.top.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def database(box: Box) -> "closing[sqlite3.Connection]":
    """Closing the last connection moves the WAL into the database and removes it."""
    return closing(sqlite3.connect(box.state / "agentsup.db", timeout=60, isolation_level=None))


def check_integrity(box: Box) -> None:
    assert not list(box.state.glob("agentsup.db.corrupt*")) + list(box.state.glob("*-damaged"))
    if (box.state / "agentsup.db").exists():
        # Read-only leaves the WAL for the next run to meet, but cannot roll a journal back.
        mode = "rw" if (box.state / "agentsup.db-journal").exists() else "ro"
        uri = f"file:{box.state}/agentsup.db?mode={mode}"
        with closing(sqlite3.connect(uri, timeout=60, uri=True)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def files_in(box: Box, name: str = "agentsup.db") -> list[bytes]:
    """The database and its WAL, of which a missing one is empty."""
    files = [box.state / name, box.state / f"{name}-wal"]
    return [file.read_bytes() if file.exists() else b"" for file in files]
