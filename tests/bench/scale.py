#!/usr/bin/python3
"""How reading the log scales with its rows, and start-up with the size of the repository.

Usage: scale.py PATH-TO-AGENTSUP. Each figure is a median; small and large runs take turns.
"""

import os
import pty
import select
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Callable

ROUNDS = 15
ROWS = (1_000, 1_000_000)
FILES = (100, 50_000)
SESSION_ROWS = 200

# Rows are a minute apart, up to now. One in ten is a delete and one in a hundred a question. Only
# the last 1,000 hold denials and connections, so a filter lists the same in either store.
FILL = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :rows),
 r AS (SELECT i, :rows - i <= 1000 AND i % 50 = 0 AS rare, i % 10 = 0 AS flagged FROM n)
INSERT INTO decisions (session, time_ms, kind, asked, flagged, count, verdict, decider, target,
                       argv, cwd, rule)
SELECT 2 + i / :each, :now - (:rows - i) * 60000,
       iif(rare, 'connect', iif(flagged, 'delete', 'exec')), i % 100 = 0, flagged, 1,
       iif(rare, 'deny', 'allow'), iif(i % 100 = 0, 'person', 'rule'),
       iif(rare, 'example.com:443', iif(flagged, :cwd || '/src/', 'cc -c src/') || i || '.c'),
       CAST('cc' || char(0) AS BLOB), :cwd, 'allow exec *' FROM r
"""
SESSIONS = """
INSERT INTO sessions SELECT session, printf('%010x', session), project, workspace, s.cwd, s.argv,
                            min(time_ms), max(time_ms), 0
FROM decisions, sessions s WHERE s.id = 1 GROUP BY session
"""
LISTINGS = ("log", "log --json", "log --asked", "log --grep src/", "log --since 10h",
            "log --all --verdict deny", "log --all --kind connect", "log --all --grep example.com",
            "log --all --grep nowhere --json")


class Site:
    """A home folder with a repository and a store in it."""

    def __init__(self, binary: str, home: Path, files: int = 1) -> None:
        self.binary, self.home, self.project = binary, home, home / "project"
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8", "TERM": "xterm"}
        for number in range(files):
            folder = self.project / f"part{number // 1000}/folder{number // 20}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.c").write_text("int x;\n")
        self.call("git", "init", "-q")
        self.call("git", "add", ".")
        self.call("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com",
                  "-c", "gc.auto=0", "commit", "-qm", "Start")
        self.run("-- true")

    def call(self, *argv: str) -> float:
        start = time.perf_counter()
        subprocess.run(argv, cwd=self.project, env=self.env, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def run(self, words: str) -> float:
        return self.call(self.binary, *words.split())

    def fill(self, rows: int) -> "Site":
        with closing(sqlite3.connect(self.home / ".local/state/agentsup/agentsup.db")) as db, db:
            db.executescript("PRAGMA synchronous = OFF; DELETE FROM decisions")
            db.execute(FILL, {"rows": rows, "each": SESSION_ROWS, "cwd": str(self.project),
                              "now": int(time.time() * 1000)})
            db.execute(SESSIONS)
        return self

    def browse(self, words: str, text: bytes) -> float:
        """Until `text` is drawn."""
        master, slave = pty.openpty()
        start = time.perf_counter()
        with subprocess.Popen([self.binary, *words.split()], cwd=self.project, env=self.env,
                              stdin=slave, stdout=slave) as process:
            shown = b""
            while text not in shown and select.select([master], [], [], 30)[0]:
                shown += os.read(master, 65536)
            took = time.perf_counter() - start
            process.kill()
        os.close(master)
        os.close(slave)
        if text not in shown:
            sys.exit(f"`agentsup {words}` did not draw {text!r}")
        return took


def compare(name: str, sites: list[Site], measure: Callable[[Site], float],
            count: int = ROUNDS) -> None:
    rounds = [[measure(site) for site in sites] for _ in range(count)]
    small, large = (statistics.median(times) * 1000 for times in zip(*rounds))
    print(f"{name:32}{small:9.1f} ms{large:9.1f} ms{large / small:8.1f}", flush=True)


def main(binary: str, top: Path) -> None:
    stores = [Site(binary, top / f"rows{rows}").fill(rows) for rows in ROWS]
    print(f"{'Rows':32}{ROWS[0]:12,}{ROWS[1]:12,}   Ratio")
    compare("the first search, once", stores, partial(Site.run, words=LISTINGS[-1]), 1)
    for words in LISTINGS:
        compare(words, stores, partial(Site.run, words=words))
    for words, text in (("history", b"asked"), ("history last", b"delete")):
        compare(words, stores, partial(Site.browse, words=words, text=text))
    compare("-- true", stores, partial(Site.run, words="-- true"))

    repositories = [Site(binary, top / f"files{files}", files) for files in FILES]
    print(f"\n{'Files':32}{FILES[0]:12,}{FILES[1]:12,}   Ratio")
    compare("-- true", repositories, partial(Site.run, words="-- true"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="agentsup-bench.") as temporary:
        main(os.path.abspath(sys.argv[1]), Path(temporary))
