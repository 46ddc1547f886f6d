"""Reviewing a run that changed many files: `diff`, and the views of the live screen."""

import re
from contextlib import closing

from bench.bench_screen import Window
from bench.measure import in_turns, timed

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
