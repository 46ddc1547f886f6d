"""Drawing, echo and rest. agentsup and tmux each run on a pty that is read as fast as it fills."""

import itertools
import os
import random
import select
import statistics
import string
import subprocess
import tempfile
import termios
import time
from contextlib import closing, suppress

from bench.measure import in_turns
from harness import TIMEOUT
from harness.box import words
from harness.process import resident, wake_ups

ROWS, COLUMNS = 50, 160
TEXT_MB = 10
KEYS = 800
IDLE_SECONDS = 5
QUERY, ANSWER = b"\033[c", b"\033[?62;22c"


class Window:
    """The terminal's end of a pty. What it waits for must not be on the screen already: neither
    program sends a character again that is in its place."""

    def __init__(self, box, argv, ready=b"READY"):
        self.fd, inner = os.openpty()
        termios.tcsetwinsize(inner, (ROWS, COLUMNS))
        self.process = subprocess.Popen(
            words(["setsid", "--ctty", *argv]), stdin=inner, stdout=inner, stderr=inner,
            cwd=box.project, env=box.env | {"TERM": "xterm-256color"})
        os.close(inner)
        self.wait_for(ready)
        self.drain(0.05)

    def read(self, seconds):
        data = os.read(self.fd, 65536) if select.select([self.fd], [], [], seconds)[0] else b""
        if QUERY in data:
            os.write(self.fd, ANSWER)
        return data

    def wait_for(self, text):
        seen = b""
        while text not in seen:
            data = self.read(TIMEOUT)
            assert data, f"no {text!r} after {seen!r}"
            seen = seen[-len(text):] + data

    def drain(self, quiet_seconds):
        while self.read(quiet_seconds):
            pass

    def time(self, key, text):
        start = time.perf_counter()
        os.write(self.fd, key)
        self.wait_for(text)
        return time.perf_counter() - start

    def close(self):
        os.write(self.fd, b"\x03")
        with suppress(OSError):
            self.drain(TIMEOUT)
        os.close(self.fd)
        self.process.wait(TIMEOUT)


def three_ways(box, script):
    """Straight on the pty, which is the floor; in tmux; and under agentsup."""
    command = words(script)
    return (lambda: Window(box, command),
            lambda: Window(box, ["tmux", "-u", "-f", "/dev/null", "-S",
                                 f"{tempfile.mkdtemp(dir=box.root)}/socket", "new", *command]),
            lambda: Window(box, box.argv(command)))


def write_text(box, coloured, size):
    """Lines of up to 20 words in small letters. Coloured, each word has one of 256 colours."""
    rng = random.Random(1)

    def word():
        text = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9)))
        return f"\033[38;5;{rng.randrange(256)}m{text}\033[0m" if coloured else text

    block = "".join(" ".join(word() for _ in range(rng.randint(0, 20))) + "\n" for _ in range(1000))
    box.write("text", block * round(size / len(block)))


def bench_cat(box, table):
    def drawing(open_window):
        def variant():
            with closing(open_window()) as window:
                return window.time(b"\r", b"FINISHED")

        return variant

    for kind, most in (("plain", 1.0), ("coloured", 0.5)):
        write_text(box, kind == "coloured", TEXT_MB * 1e6)
        ways = three_ways(box, "echo READY; read go; cat text; echo FINISHED; exec cat")
        least, theirs, ours = in_turns(5, *map(drawing, ways))
        table.compare(f"`cat` of {TEXT_MB} MB of {kind} text, drawn", ours, "tmux", theirs,
                      floor=least, most=most)


def bench_echo(box, table):
    write_text(box, True, 2e5)
    ways = three_ways(box, f"head -{ROWS} text; stty -icanon -echo; echo READY; exec cat")
    samples = {open_window(): [] for open_window in ways}
    keys = itertools.cycle((b"+", b"-", b"*", b"_"))  # no escape sequence holds one of these
    rng = random.Random(1)
    for key in itertools.islice(keys, KEYS):
        for window in rng.sample(list(samples), len(samples)):
            samples[window].append(window.time(key, key))
            window.drain(0.004)
    for window in samples:
        window.close()
    for name, rank, most in (("median", 50, 1.0), ("99th percentile", 99, None)):
        least, theirs, ours = (statistics.quantiles(seconds, n=100)[rank - 1]
                               for seconds in samples.values())
        table.compare(f"key to echo, {name}", ours, "tmux", theirs, floor=least, most=most,
                      unit="µs")


def bench_idle(box, table):
    with closing(Window(box, box.argv("echo READY; exec cat"))) as window:
        window.drain(1)
        count = sum(wake_ups(window.process.pid, IDLE_SECONDS).values())
        table.amount(f"idle: wake-ups in {IDLE_SECONDS} s", count, unit="", most=0)
        table.amount("idle: resident, all processes", resident(window.process.pid), unit="MB",
                     most=20e6)
