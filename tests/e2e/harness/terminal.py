"""A real terminal: one tmux pane, on a server of its own."""

import os
import re
import select
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Sequence

from .waiting import TIMEOUT, wait_until

PREFIX = "C-\\"
HANG_UP_TIMEOUT = 10

CONFIG = """\
set -g status off
set -g prefix None
set -g escape-time 0
set -g history-limit 20000
set -g default-terminal tmux-256color
"""

# The pane outlives the command, so that its last screen and the terminal's modes can be examined.
LAUNCHER = """\
trap : INT QUIT
cd {cwd}
sh -c 'echo $$ >"$0"; exec "$@"' {folder}/pid env -i TERM="$TERM" {command}
echo $? >{folder}/status
exec cat >/dev/null
"""


class Terminal:
    def __init__(
        self, folder: Path, argv: Sequence[str], cwd: Path, env: dict[str, str],
        size: tuple[int, int] = (100, 30),
    ) -> None:
        self._folder = folder
        self._closed = False
        command = shlex.join([*(f"{name}={value}" for name, value in env.items()), *argv])
        (folder / "tmux.conf").write_text(CONFIG)
        (folder / "launch").write_text(
            LAUNCHER.format(cwd=shlex.quote(str(cwd)), folder=folder, command=command))
        self.tmux("-f", str(folder / "tmux.conf"), "new-session", "-d", "-x", str(size[0]),
                  "-y", str(size[1]), "sh", str(folder / "launch"))

    def tmux(self, *args: str, input: bytes = b"") -> str:
        done = subprocess.run(["tmux", "-u", "-S", self._folder / "socket", *args], input=input,
                              capture_output=True, timeout=TIMEOUT)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    def capture(self, colours: bool = False, history: bool = False) -> str:
        flags = (["-e"] if colours else []) + (["-S", "-", "-J"] if history else [])
        return self.tmux("capture-pane", "-p", *flags)

    def lines(self) -> list[str]:
        return self.capture().splitlines()

    def query(self, format: str) -> str:
        """Expand a tmux format, such as #{cursor_x} or #{alternate_on}."""
        return self.tmux("display-message", "-p", format).strip()

    def wait_for(self, text: str | re.Pattern[str], timeout: float = TIMEOUT) -> str:
        """Return the first screen that shows `text`."""
        pattern = re.compile(re.escape(text)) if isinstance(text, str) else text

        def showing() -> str:
            screen = self.capture()
            return screen if pattern.search(screen) else ""

        return wait_until(showing, lambda: f"{text!r} on:\n{self.capture()}", timeout)

    def wait_gone(self, text: str) -> None:
        wait_until(lambda: text not in self.capture(), lambda: f"no {text!r} on:\n{self.capture()}")

    def keys(self, *keys: str) -> None:
        """Press keys by their tmux names: "y", "Enter", "C-c", PREFIX."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text: str | bytes) -> None:
        data = text.encode() if isinstance(text, str) else text
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in data))

    def command(self, key: str) -> None:
        self.keys(PREFIX, key)

    def paste(self, text: str | bytes) -> None:
        """Bracketed, if the program has asked for that."""
        self.tmux("load-buffer", "-", input=text.encode() if isinstance(text, str) else text)
        self.tmux("paste-buffer", "-p", "-d")

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def _number(self, name: str, timeout: float = TIMEOUT) -> int:
        file = self._folder / name
        return int(wait_until(lambda: file.exists() and file.read_text(),
                              lambda: f"the command's {name}:\n{self.capture()}", timeout))

    @property
    def pid(self) -> int:
        return self._number("pid")

    def wait(self, timeout: float = TIMEOUT) -> int:
        """The command's exit status."""
        return self._number("status", timeout)

    def close(self) -> str:
        """Hang up, as closing the window does. Returns all that was shown."""
        if self._closed:
            return ""
        shown = self.capture(history=True)
        command = None
        with suppress(ProcessLookupError):
            if not (self._folder / "status").exists():
                command = os.pidfd_open(self.pid)
        self.tmux("kill-session")
        self._closed = True
        if command is not None:  # its last writes and sanitizer reports come after this
            select.select([command], [], [], HANG_UP_TIMEOUT)
            os.close(command)
        return shown
