"""Timing, the peers, and the table that the benchmark prints."""

import json
import operator
import os
import platform
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import Box
from harness.box import Command, words

TOOLS = Path("/srv/tools")
UNITS = {"s": 1, "ms": 1e3, "µs": 1e6, "MB": 1e-6, "MB/s": 1e-6, "": 1}


def in_turns(rounds: int, *variants: Callable[[], float]) -> list[float]:
    """A typical value for each. They take turns, in a rotating order, after one uncounted round.

    The first gets its median, and the others their median ratio to it within a round. That cancels
    the drift of a shared machine.
    """
    samples: list[list[float]] = [[] for _ in variants]
    for number in range(rounds + 1):
        for turn in range(len(variants)):
            which = (number + turn) % len(variants)
            samples[which].append(variants[which]())
    first = samples[0][1:]
    return [statistics.median(first) * statistics.median(map(operator.truediv, values[1:], first))
            for values in samples]


def execute(box: Box, command: Command) -> tuple[float, str]:
    """Run a command in the project. It must succeed. Returns its seconds and its output."""
    start = time.perf_counter()
    done = subprocess.run(words(command), cwd=box.project, env=box.env, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)
    took = time.perf_counter() - start
    assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stderr}"
    return took, done.stdout


def timed(box: Box, command: Command) -> Callable[[], float]:
    """A variant that times the whole process."""
    return lambda: execute(box, command)[0]


def clocked(script: str) -> list[str]:
    """A command that times a shell script from within, for `reported`."""
    return ["bash", "-ec", f"start=$EPOCHREALTIME\n{script}\necho; echo $start $EPOCHREALTIME"]


def reported(box: Box, command: Command) -> Callable[[], float]:
    """A variant that leaves start-up aside. `command` is or wraps a `clocked` one."""
    def variant() -> float:
        start, end = execute(box, command)[1].split()[-2:]
        return float(end) - float(start)

    return variant


def floor(box: Box, command: Command) -> list[str]:
    return words([box.binary.with_name("agentsup-floor"), *words(command)])


def bubblewrap(box: Box, command: Command) -> list[str]:
    return words(["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
                  "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
                  "--bind", box.project, box.project, *words(command)])


def overlay(box: Box, command: Command) -> list[str]:
    """bubblewrap, with the changes to the project going to another folder of the same disk."""
    layers = [Path(tempfile.mkdtemp(dir=box.root, prefix="layer")) for _ in range(2)]
    argv = bubblewrap(box, command)
    at = argv.index("--bind")
    argv[at:at + 3] = words(["--overlay-src", box.project, "--overlay", *layers, box.project])
    return argv


def sandbox_runtime(box: Box, command: Command, hosts: Sequence[str] = ()) -> list[str]:
    settings = box.write(box.root / "srt.json", json.dumps({
        "network": {"allowedDomains": list(hosts), "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }))
    # This node was built to look for OpenSSL's settings where it was installed.
    return words([TOOLS / "node/bin/node", "--openssl-config=/dev/null",
                  TOOLS / "srt/node_modules/.bin/srt", "--settings", settings, *words(command)])


def figure(value: float, unit: str) -> str:
    value *= UNITS[unit]
    decimals = 0 if value >= 100 or not value else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f} {unit}".strip()


class Table:
    """Values are in seconds, bytes or bytes a second; `unit` says how to show them."""

    def __init__(self) -> None:
        self.rows: list[Sequence[Any]] = []

    def compare(self, work: str, ours: float, peer: str, theirs: float, *, unit: str = "ms",
                most: float | None = None, least: float | None = None,
                floor: float | None = None) -> None:
        """A ratio of ours to theirs, whose target is `most` or `least`."""
        ratio = ours / theirs
        target = (f"≤ {most:.3g}" + ", missed" * (ratio > most) if most else
                  f"≥ {least:.3g}" + ", missed" * (ratio < least) if least else "")
        self.rows.append((work, figure(ours, unit), f"{peer}: {figure(theirs, unit)}",
                          f"{ratio:.{2 if ratio >= 0.1 else 3}f}",
                          f"{floor / theirs:.2f}" if floor else "", target))

    def amount(self, work: str, ours: float, *, unit: str, most: float) -> None:
        """A figure that stands by itself."""
        self.rows.append((work, figure(ours, unit), "", "", "",
                          f"≤ {figure(most, unit)}" + ", missed" * (ours > most)))

    def lines(self) -> list[str]:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        head = ("Work", "agentsup", "Compared with", "Ratio", "Floor", "Target")
        return [f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
                f"Linux {platform.release()}", "",
                f"| {' | '.join(head)} |", "|---|--:|--:|--:|--:|---|",
                *(f"| {' | '.join(row)} |" for row in self.rows)]
