#!/usr/bin/python3
"""Make store.tar.gz, which test_released_store.py opens, by running a released agentsup.

Usage: tests/e2e/released_store/make.py BUILD-FOLDER-OF-THE-RELEASE

The point of the archive is that later code did not write it, so do not make it again to mend a
failing test. It is made in a mount namespace with a private /srv, so its paths are the same on
every machine. Beside the project and the store it holds files.json, which gives the inode number,
birth time and modification time that each file of the project had.
"""

import json
import os
import pty
import shutil
import subprocess
import sys
import tarfile
import tempfile
import termios
import time
from pathlib import Path

TOP = Path("/srv/released")
PROJECT = TOP / "project"
ENV = {"PATH": "/srv/bin:/usr/bin:/bin", "HOME": "/srv/home", "LANG": "C.UTF-8", "TERM": "xterm",
       "XDG_STATE_HOME": str(TOP / "state")}
FILES = {".agentsup": "allow connect trusted.example.com\n", "notes.txt": "my notes\n",
         "old.txt": "only copy\n", "docs/guide.md": "# Guide\n", "run.sh": "#!/bin/sh\n"}
SCRIPT = ("echo hello from the release; echo more >>notes.txt; rm old.txt; mv docs manual; "
          "echo new >new.txt; ln -s notes.txt link; chmod 755 run.sh; echo goodbye")


def agentsup(*args):
    return subprocess.run(["agentsup", *args], env=ENV, cwd=PROJECT, check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def run_session():
    """Run SCRIPT on a terminal. Its one question is allowed, and the answer remembered."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    run = subprocess.Popen(["setsid", "-c", "agentsup", "--", "sh", "-c", SCRIPT], env=ENV,
                           cwd=PROJECT, stdin=slave, stdout=slave, stderr=slave)
    drain = subprocess.Popen(["cat"], stdin=master, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        for line in agentsup("pending", "--json").splitlines():
            agentsup("approve", str(json.loads(line)["id"]), "--remember", "project")
        time.sleep(0.1)
    drain.kill()
    assert run.returncode == 0


def describe(path):
    born = subprocess.check_output(["stat", "-c", "%.9W", path], text=True)
    return {"inode": path.lstat().st_ino, "born_ns": int(born.replace(".", "")),
            "modified_ns": path.lstat().st_mtime_ns}


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def make(build):
    os.umask(0o022)
    for folder in "/srv/bin", ENV["HOME"]:
        os.mkdir(folder)
    for program in build.glob("agentsup*"):
        if program.is_file():
            shutil.copy(program, "/srv/bin")
    for name, content in FILES.items():
        (PROJECT / name).parent.mkdir(parents=True, exist_ok=True)
        (PROJECT / name).write_text(content)
    agentsup("trust")
    run_session()
    files = {str(path.relative_to(PROJECT)): describe(path) for path in sorted(PROJECT.rglob("*"))}
    (TOP / "files.json").write_text(json.dumps(files, indent=1))
    with tarfile.open(Path(__file__).with_name("store.tar.gz"), "w:gz") as archive:
        archive.add(TOP, TOP.name, filter=anonymous)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        subprocess.run(["mount", "--bind", sys.argv[2], "/srv"], check=True)
        make(Path(sys.argv[3]))
    else:
        with tempfile.TemporaryDirectory() as srv:
            subprocess.run(["unshare", "--map-root-user", "--mount", "--net", sys.executable,
                            __file__, "--inside", srv, sys.argv[1]], check=True)
