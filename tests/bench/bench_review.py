"""Reviewing: `diff` and the live screen's views with many changed files, and the inbox."""

import re
import string
import time
from contextlib import closing

from bench.bench_screen import IDLE_SECONDS, Window
from bench.measure import in_turns, timed
from harness.process import wake_ups

FILES = 10_000
PREFIX = b"\x1c"
EDIT = ("import pathlib\nfor file in pathlib.Path('many').glob('*/*'):\n"
        "    with file.open('a') as out: out.write('int more;\\n')")


def add_files(box):
    for number in range(FILES):
        box.write(f"many/{number // 100}/{number}.c", f"int value{number};\n" * 30)
    box.commit()


def bench_diff(box, table):
    add_files(box)
    box.run(["python3", "-c", EDIT]).ok()
    assert len(re.findall(r"^\+int more;", box.cli("diff").ok().out, re.M)) == FILES
    ours, peer = in_turns(5, timed(box, [box.binary, "diff"]), timed(box, ["git", "diff"]))
    table.compare(f"`diff` of {FILES:,} changed files", ours, "`git diff`", peer, most=2)


def bench_views(box, table):
    add_files(box)
    command = ["sh", "-c", 'echo READY; read go; python3 -c "$0"; cat', EDIT]
    with closing(Window(box, box.argv(command))) as window:
        window.time(b"\r", b"10000")

        def opening(key, text):
            def variant():
                window.drain(0.1)
                took = window.time(PREFIX + key, text)
                window.time(b"q", b"READY")
                return took

            return variant

        for name, key, text in (("changes", b"v", b"Changes"), ("timeline", b"t", b"Timeline")):
            ours, peer = in_turns(7, opening(key, text), opening(b"?", b"Keys"))
            table.compare(f"opening the {name}, with {FILES:,} changed files", ours, "the help",
                          peer)


def bench_inbox(box, table):
    """From just before the agent's call until the pane is drawn."""
    names = iter(string.ascii_uppercase)
    for name in string.ascii_uppercase:
        box.write(name * 9, "mine\n")
    for _ in range(19):
        box.start("echo ready; cat").wait_for("ready")
    run = box.start('echo ready; while read name; do rm "$name"; done')
    run.wait_for("ready")

    def ask(window):
        name = next(names) * 9
        start = time.perf_counter()
        run.send(f"{name}\n")
        window.wait_for(name.encode())
        took = time.perf_counter() - start
        box.deny()
        window.drain(0.1)
        return took

    with closing(Window(box, [box.binary, "inbox"], b"working")) as window:
        table.amount("a question appears in an inbox of 20 runs",
                     *in_turns(15, lambda: ask(window)), unit="ms", most=0.1)
        woken = wake_ups(window.process.pid, IDLE_SECONDS)
        table.amount(f"its wake-ups in {IDLE_SECONDS} s at rest", sum(woken.values()), unit="",
                     most=0)
