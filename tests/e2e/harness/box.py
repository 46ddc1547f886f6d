"""One test's world: a home folder, a git project, and ways to run agentsup in it."""

import json
import os
import re
import select
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Collection, Sequence

from .terminal import Terminal
from .tree import snapshot
from .waiting import TIMEOUT, wait_until

LAYOUTS = ("home", "tmp", "elsewhere")
FILES = {"README.md": "# Project\n", "notes.txt": "my notes\n", "src/main.c": "int main;\n"}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+:\d+: runtime error: ")

Command = str | Sequence[Any]
Row = dict[str, Any]


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def err(self) -> str:
        return self.stderr.decode(errors="replace")

    def ok(self) -> "Result":
        assert self.status == 0, f"status {self.status}\n{self.out}\n{self.err}"
        return self


class Process(subprocess.Popen):
    def wait(self, timeout: float | None = None) -> int:
        """Given a timeout, Popen looks at ever longer intervals, which adds minutes to a suite."""
        if timeout is not None and self.poll() is None:
            # Another thread's poll() may have reaped it by now.
            with suppress(ProcessLookupError), open(os.pidfd_open(self.pid), "rb") as ended:
                waiting = select.poll()
                waiting.register(ended, select.POLLIN)
                if not waiting.poll(max(timeout, 0) * 1000):
                    raise subprocess.TimeoutExpired(self.args, timeout)
        return super().wait()


class Background:
    """A process whose output goes to files, with a pipe to its stdin."""

    def __init__(self, folder: Path, argv: Sequence[str], **popen: Any) -> None:
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            streams = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err}
            self.process = Process(argv, start_new_session=True, **(streams | popen))
        self.pid = self.process.pid

    @property
    def out(self) -> str:
        return self._out.read_text(errors="replace")

    @property
    def err(self) -> str:
        return self._err.read_text(errors="replace")

    def send(self, text: str) -> None:
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def wait_for(self, text: str) -> None:
        """Wait for `text` on stdout or stderr."""
        def seen() -> bool:
            ended = self.process.poll() is not None
            found = text in self.out or text in self.err
            assert found or not ended, f"ended without {text!r}:\n{self.out}\n{self.err}"
            return found

        wait_until(seen, lambda: f"{text!r} in:\n{self.out}\n{self.err}")

    def wait(self, timeout: float = TIMEOUT, input: bytes | None = None) -> Result:
        """Close stdin and wait for the end."""
        try:
            out, err = self.process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running:\n{self.out}\n{self.err}") from None
        return Result(self.process.returncode, out or self._out.read_bytes(),
                      err or self._err.read_bytes())

    def close(self) -> str:
        with self.process:
            self.process.kill()
        return self.err


class Box:
    """A command is a list of words, or a string for `sh -c`. Options for agentsup follow it."""

    def __init__(self, stage: Path, layout: str = "home") -> None:
        self._cleanup = ExitStack()
        self._started: list[Background | Terminal] = []
        self.binary = stage / "bin/agentsup"
        self.root = self._temporary(Path("/srv"))
        self.home = self.root / "home"
        self.state = self.home / ".local/state/agentsup"
        self.config = self.home / ".config/agentsup"
        parents = {"home": self.home, "tmp": self._temporary(stage / "tmp"),
                   "elsewhere": self.root / "work"}
        self.project = parents[layout] / "project"
        reports = f"log_path={self.root}/sanitizer"
        self.env = {
            "PATH": f"/usr/local/bin:/usr/bin:/bin:{self.binary.parent}",
            "HOME": str(self.home), "LANG": "C.UTF-8",
            "XDG_STATE_HOME": str(self.state.parent), "XDG_CONFIG_HOME": str(self.config.parent),
            "ASAN_OPTIONS": reports, "TSAN_OPTIONS": reports,
            "UBSAN_OPTIONS": f"{reports}:print_stacktrace=1",
        }
        self.home.mkdir()
        self._create_project()

    def _temporary(self, parent: Path) -> Path:
        # A process that is just ending may still write here. tests/run removes what is left.
        folder = tempfile.TemporaryDirectory("", "t", parent, ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder))

    def _create_project(self) -> None:
        for name, content in FILES.items():
            self.write(name, content)
        self.git("init", "-q", "-b", "main", "--template=")
        self.write(".git/config", (self.project / ".git/config").read_text()
                   + "[user]\n\tname = Test\n\temail = test@example.com\n")
        for folder in ("hooks", "info"):
            (self.project / ".git" / folder).mkdir()
        self.commit()

    # Outside the sandbox

    def write(self, path: str | Path, content: str | bytes = "", mode: int | None = None) -> Path:
        """Create a file and its folders. A relative path starts at the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            file.chmod(mode)
        return file

    def host(self, command: Command, **popen: Any) -> Result:
        return self.spawn(command, **popen).wait()

    def git(self, *args: Any) -> str:
        return self.host(["git", *args]).ok().out

    def commit(self, message: str = "Save") -> None:
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)

    def snapshot(self, skip: Collection[str] = ()) -> dict[str, tuple[str, bytes]]:
        return snapshot(self.project, skip)

    def compile(self, name: str, source: str, *flags: str) -> str:
        """Build a C program into the project. Returns its absolute path."""
        file = self.write(self.root / f"{Path(name).name}.c", source)
        program = self.project / name
        self.host(["cc", "-D_GNU_SOURCE", "-pthread", "-o", program, file, *flags]).ok()
        return str(program)

    def spawn(self, command: Command, env: dict[str, str] | None = None, **popen: Any,
              ) -> Background:
        started = Background(self._temporary(self.root), words(command),
                             env=self.env | (env or {}), **({"cwd": self.project} | popen))
        self._started.append(started)
        return started

    def terminal(self, command: Command, size: tuple[int, int] = (100, 30),
                 env: dict[str, str] | None = None, cwd: Path | None = None) -> Terminal:
        """Any command in a terminal of `size` (columns, rows). agentsup is on its PATH."""
        started = Terminal(self._temporary(self.root), words(command), cwd or self.project,
                           self.env | (env or {}), size)
        self._started.append(started)
        return started

    # Supervised commands

    def argv(self, command: Command, *options: Any) -> list[str]:
        return words([self.binary, *options, "--", *words(command)])

    def run(self, command: Command, *options: Any, input: bytes | None = None,
            timeout: float = TIMEOUT, **popen: Any) -> Result:
        """With no terminal, to its end. Questions are denied."""
        return self.spawn(self.argv(command, *options), **popen).wait(timeout, input)

    def start(self, command: Command, *options: Any, **popen: Any) -> Background:
        """With no terminal, in the background. Questions wait for approve() or deny()."""
        return self.spawn(self.argv(command, "--on-ask", "wait", *options), **popen)

    def screen(self, command: Command, *options: Any, **terminal: Any) -> Terminal:
        return self.terminal(self.argv(command, *options), **terminal)

    # Subcommands

    def cli(self, *args: Any, **popen: Any) -> Result:
        return self.host([self.binary, *args], **popen)

    def json(self, *args: Any, **popen: Any) -> list[Row]:
        listing = self.cli(*args, "--json", **popen).ok()
        return [json.loads(line) for line in listing.stdout.splitlines()]

    def log(self, *args: Any) -> list[Row]:
        return self.json("log", *args)

    def asked(self) -> list[Row]:
        return [row for row in self.log() if row["asked"]]

    def pending(self) -> list[Row]:
        return self.json("pending")

    def questions(self, count: int) -> list[Row]:
        """Wait until `count` questions are open."""
        return wait_until(lambda: len(rows := self.pending()) >= count and rows,
                          f"{count} open question(s)")

    def question(self) -> Row:
        return self.questions(1)[0]

    def approve(self, question: Row | None = None, *options: str) -> Row:
        """Answer `question`, or else the next one to open."""
        return self._answer("approve", question or self.question(), options)

    def deny(self, question: Row | None = None, *options: str) -> Row:
        return self._answer("deny", question or self.question(), options)

    def _answer(self, verb: str, question: Row, options: Sequence[str]) -> Row:
        self.cli(verb, question["id"], *options).ok()
        return question

    def close(self) -> None:
        """End what is still running, and fail on any sanitizer report."""
        with self._cleanup:
            shown = [started.close() for started in self._started]
            shown += [file.read_text(errors="replace") for file in self.root.glob("sanitizer.*")]
        reports = [text for text in shown if SANITIZER_REPORT.search(text)]
        assert not reports, "\n".join(reports)


def words(command: Command) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else [str(word) for word in command]
