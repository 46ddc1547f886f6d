"""What an agent writes to its terminal, recorded by script(1) and played back."""

import re
import shlex
from pathlib import Path

from harness import Box, wait_until
from harness.compare import Pair

OUTPUT, TIMING = "recorded.out", "recorded.timing"
PLAYER = r"""
play() { cat "recorded/$1"; printf '\033]2;played %s\a' "$1"; }
stty raw -echo
trap 'play after' WINCH
play before
sleep infinity &
while :; do wait; done
"""

Size = tuple[int, int]


class Recording:
    def __init__(self, box: Box) -> None:
        self._box = box

    def command(self, words: list[str]) -> list[str]:
        """`words`, with its output recorded on the way to the screen."""
        return ["script", "--quiet", "--flush", "--return", "--logging-format=advanced",
                f"--log-out={self._box.home / OUTPUT}", f"--log-timing={self._box.home / TIMING}",
                f"--command=exec {shlex.join(map(str, words))}"]

    def _file(self, name: str) -> Path:
        [file] = self._box.state.glob(f"homes/*/{name}")
        return file

    def resizes(self) -> list[Size]:
        found = re.findall(r"SIGWINCH ROWS=(\d+) COLS=(\d+)", self._file(TIMING).read_text())
        return [(int(columns), int(rows)) for rows, columns in found]

    def parts(self) -> list[bytes]:
        """The output so far, split at each resize."""
        *entries, _unfinished = self._file(TIMING).read_text().split("\n")
        _heading, _, rest = self._file(OUTPUT).read_bytes().partition(b"\n")
        parts = [b""]
        for kind, _delay, detail, *_ in map(str.split, entries):
            if kind == "O":
                parts[-1] += rest[:int(detail)]
                rest = rest[int(detail):]
            elif (kind, detail) == ("S", "SIGWINCH"):
                parts.append(b"")
        return parts


def assert_same_as_in_tmux(box: Box, parts: list[bytes], sizes: tuple[Size, Size],
                           texts: tuple[str, str]) -> None:
    """Play the output from before and after a resize. Each part must end on its text."""
    names = ("before", "after")
    for name, part in zip(names, parts, strict=True):
        box.write(f"recorded/{name}", part)
    pair = Pair(box, PLAYER, size=sizes[0])
    for name, size, text in zip(names, sizes, texts):
        pair.resize(*size)
        wait_until(lambda: all(each.query("#{pane_title}") == f"played {name}"
                               for each in pair.both), f"the output from {name} the resize")
        pair.wait_same(text)
    for terminal in pair.both:
        terminal.close()
