"""Keys, pastes and the mouse on their way to the agent; the prefix, the scrollback and links."""

import base64
import re
from pathlib import Path

import pytest

from harness import wait_until

ASKING = "Approval needed"
ASK = "rm notes.txt &"
WHEEL_UP, WHEEL_DOWN, CLICK = "\033[<64;5;5M", "\033[<65;5;5M", "\033[<0;5;5M\033[<0;5;5m"
LINK = "https://login.example.com/authorize?state=" + "0123456789abcdef" * 20 + "&end=1"

# Copies its raw input to a file, after setting the modes in its first argument. It answers a
# full stop by asking where the cursor is, if the modes end in one.
RECORDER = r"""
import os, sys, tty
tty.setraw(0)
with open("received", "wb", 0) as file:
    os.write(1, sys.argv[1].encode() + b"recording")
    while True:
        data = os.read(0, 65536)
        file.write(data)
        if data == b"." and sys.argv[1].endswith("."):
            os.write(1, b"\033[3;7H\033[6n")
"""


def recorder(box, modes="", before="", options=(), **terminal):
    box.write("recorder.py", RECORDER)
    command = ["sh", "-c", before + ' exec python3 recorder.py "$0"', modes]
    screen = box.screen(command, *options, **terminal)
    screen.wait_for("recording")
    if ASK in before:
        screen.wait_for(ASKING)
    return screen


def expect_received(box, expected):
    file = box.project / "received"
    expected = expected.encode()
    wait_until(lambda: file.read_bytes() == expected, lambda: f"not {file.read_bytes()[:200]!r}")


def wait_deleted(box):
    wait_until(lambda: not (box.project / "notes.txt").exists(), "the delete")


def wait_mouse(screen, reported):
    wait_until(lambda: screen.query("#{mouse_any_flag}") == str(int(reported)), "the mouse mode")


def tap(box, screen):
    """Returns a function that gives all that agentsup has sent to the terminal from now on."""
    file = box.home / "tapped"
    file.touch()
    screen.tmux("pipe-pane", f"cat >>{file}")
    return lambda: file.read_bytes().decode(errors="replace")


@pytest.mark.parametrize("request_, shift_enter", [
    ("\033[>1u", "\033[13;2u"), ("\033[>4;2m", "\033[27;2;13~")])
def test_shift_enter_is_distinct_from_enter(box, request_, shift_enter):
    box.write("recorder.py", RECORDER)
    screen = box.screen(["sh", "-c", 'echo ready; read x; exec python3 recorder.py "$0"', request_])
    screen.wait_for("ready")
    sent = tap(box, screen)
    screen.type("\033[?0u\r")  # the first is how a terminal says that it has the kitty protocol
    wait_until(lambda: request_ in sent(), "the keyboard mode to reach the terminal")
    screen.type(shift_enter + "\r")
    expect_received(box, shift_enter + "\r")


def test_a_large_paste_arrives_intact_and_answers_nothing(box):
    screen = recorder(box, "\033[?2004h", ASK)
    pasted = "\x1cy\033[92;5uy\033[27;5;92~yé" * 50_000
    screen.paste(pasted)
    expect_received(box, f"\033[200~{pasted}\033[201~")
    assert len(box.pending()) == 1 and (box.project / "notes.txt").exists()


def test_a_cursor_query_is_answered_while_a_pane_is_open(box):
    screen = recorder(box, ".", ASK)
    screen.type(".")
    expect_received(box, ".\033[3;7R")
    assert ASKING in screen.capture()


def test_focus_mouse_and_wheel_reach_the_agent_but_not_from_our_rows(box):
    screen = recorder(box, "\033[?1004h\033[?1002h\033[?1006h", ASK)
    wait_mouse(screen, True)
    file = box.project / "received"
    theirs = "\033[O\033[I" + CLICK + WHEEL_UP + WHEEL_DOWN + "\033[<32;6;5M"
    screen.type("<" + theirs + "\033[<0;5;30M\033[<0;5;28M\033[<64;5;28M>")
    wait_until(lambda: file.read_text().endswith(">"), "the input")
    assert file.read_text().split("<", 1)[1] == theirs + ">"  # tmux reports its own focus first


@pytest.mark.parametrize("key, name, encodings", [
    ("C-q", "Ctrl-Q", ["\x11", "\033[113;5u", "\033[27;5;81~", "\033[1081::113;5u"]),
    ("ctrl+space", "Ctrl-Space", ["\0", "\033[32;5u", "\033[27;5;32~"]),
    ("C-^", "Ctrl-^", ["\x1e", "\033[54;6u", "\033[54:94;6u", "\033[27;6;94~"]),
    ("^_", "Ctrl-_", ["\x1f", "\033[45;6u", "\033[27;6;95~"]),
])
def test_another_prefix_in_each_encoding(box, key, name, encodings):
    screen = recorder(box, before=ASK, options=["--prefix", key], size=(40, 10))
    assert f"{name} ? help" in screen.wait_for(re.compile(re.escape(name) + " then .*\\? help"))
    screen.type("\x1cy" + "".join(keys * 2 for keys in encodings))
    expect_received(box, "\x1cy" + "".join(encodings))
    screen.type(encodings[-1] + "?")
    assert "Ctrl-\\" not in screen.wait_for(f"Keys: {name} then")
    screen.type(encodings[0] + "y")
    wait_deleted(box)


def test_the_prefix_can_come_from_a_policy(box):
    box.write("extra", "prefix C-a\nprefix C-g\n")
    box.screen("exec cat", "--policy", "extra").wait_for("Ctrl-G ? help")


@pytest.mark.parametrize("key, cause", [
    ("q", "bad prefix"), ("C-", "bad prefix"), ("C-qq", "bad prefix"), ("M-x", "bad prefix"),
    ("C-c", "interrupts"), ("C-m", "is Enter"), ("C-[", "is Escape")])
def test_a_bad_prefix_is_refused(box, key, cause):
    result = box.run("true", "--prefix", key)
    assert result.status == 125 and cause in result.err and "--prefix" in result.err


def test_ten_thousand_lines_can_be_scrolled_and_searched(box):
    screen = recorder(box, before="echo Needle one; seq 5000; printf '%97s' ''; "
                                  "echo needle two; seq 5000;")
    screen.keys("C-\\", "[", "Home")
    screen.wait_for("Needle one")
    screen.keys("End", "/", *"needle!")
    screen.wait_for("no match")
    screen.keys("BSpace", "Enter")
    screen.wait_for("nee\ndle two")
    screen.keys("n")
    screen.wait_for("Needle one")
    screen.keys("n")
    screen.wait_for("No older match")
    screen.keys("N")
    screen.wait_for("dle two")
    screen.keys("q", "x")
    expect_received(box, "x")


def test_the_wheel_scrolls_back_and_typing_returns(box):
    screen = recorder(box, before="seq 100;")
    wait_mouse(screen, True)
    screen.type(WHEEL_UP * 2)
    assert screen.wait_for("6/72").startswith("67\n")
    screen.type(WHEEL_DOWN * 3)
    screen.wait_for("? help")
    screen.type(WHEEL_UP)
    screen.wait_gone("recording")
    screen.type("q")
    screen.wait_for("recording")
    expect_received(box, "q")


def test_a_click_leaves_the_mouse_to_the_terminal_for_selecting(box):
    screen = recorder(box, before="seq 100;")
    screen.type(WHEEL_UP)
    screen.wait_for("3/72")
    screen.type(CLICK)
    wait_mouse(screen, False)
    screen.keys("Up")  # the wheel, under alternate scroll
    screen.wait_for(re.compile(r"\A69\n"))
    screen.type("x")
    wait_mouse(screen, True)
    expect_received(box, "x")


@pytest.mark.parametrize("show", ["cat link", "fold -w 97 link | sed 's/^/ /'"])
def test_a_long_link_is_copied_whole_and_only_on_a_key(box, show):
    box.write("link", LINK + "\n")
    screen = recorder(box, before=f"echo 'see (http://old.example.com/a).'; {show}; echo;")
    sent = tap(box, screen)
    screen.command("u")
    screen.wait_for("Link 1 of 2")
    wait_until(lambda: LINK in screen.tmux("capture-pane", "-p", "-J"), "the rows to be joined")
    assert "\033]52" not in sent()
    screen.keys("c", "Down", "c")
    for link in (LINK, "http://old.example.com/a"):
        copy = f"\033]52;c;{base64.b64encode(link.encode()).decode()}\a"
        wait_until(lambda: copy in sent(), "the clipboard to be set")


def test_a_link_and_a_summary_stay_after_exit(box):
    screen = box.screen(f"echo '{LINK}'; rm notes.txt")
    screen.wait_for(ASKING)
    screen.command("n")
    assert screen.wait() == 1
    screen.wait_for("agentsup: 1 question (0 allowed, 1 denied); see `agentsup log ")
    assert LINK in screen.capture(history=True)


def test_memory_stays_flat_under_a_flood_and_a_question_is_answered(box):
    box.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # or what is freed would count as growth
    screen = box.screen("yes | head -n 30000; echo first; read x; yes | head -n 300000; "
                        "yes & rm notes.txt; kill $!; wait; echo second; exec cat")

    def resident_kb():
        status = Path(f"/proc/{screen.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1])

    screen.wait_for("first")
    before = resident_kb()
    screen.keys("Enter")
    screen.wait_for(ASKING)
    screen.command("y")
    screen.wait_for("second")
    assert resident_kb() - before < 8192
    wait_deleted(box)
