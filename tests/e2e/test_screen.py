"""The agent's terminal, the status line and the approval pane, in tmux."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import wait_until

ASKING = "Approval needed"
REMOVE = "rm notes.txt; echo status=$?; exec cat"

# Copies its raw input to a file, after setting the modes in its first argument.
RECORDER = """
import os, sys, tty
tty.setraw(0)
with open("received", "wb", 0) as file:
    os.write(1, sys.argv[1].encode() + b"recording")
    while True:
        file.write(os.read(0, 65536))
"""

SAMPLE = (
    "\033[1mbold\033[0;2mfaint\033[0;3mitalic\033[0;4munder\033[0;9mstrike\033[0;7mreverse\033[m.\n"
    "\033[31mred\033[92mbright\033[38;5;200mpink\033[38;2;0;0;7;48;2;250;128;1mrgb\033[m.\n"
    "日本語 e\u0301 🙂 ┌─┐\ta\n" + "wrap" * 30 + "\n\033[10;95Hcorner\033[12Hdone"
)


def recorder(box, modes="", before=""):
    box.write("recorder.py", RECORDER)
    screen = box.screen(["sh", "-c", before + ' exec python3 recorder.py "$0"', modes])
    screen.wait_for("recording")
    return screen


def expect_received(box, expected):
    file = box.project / "received"
    wait_until(lambda: file.read_bytes() == expected, lambda: f"not {file.read_bytes()[:200]!r}")


def asking(box, command=REMOVE, **terminal):
    screen = box.screen(command, **terminal)
    screen.wait_for(ASKING)
    return screen


def test_text_and_colours_match_a_plain_terminal(box):
    box.write("sample", SAMPLE)
    plain = box.terminal("cat sample; exec cat")
    inside = box.screen("cat sample; exec cat", env={"COLORTERM": "truecolor"})
    for screen in (plain, inside):
        screen.wait_for("done")
    shown = [[line.expandtabs().split() for line in screen.capture(colours=True).splitlines()[:12]]
             for screen in (plain, inside)]
    assert shown[0] == shown[1]


def test_true_colour_needs_no_table_of_every_colour(box):
    screen = box.screen("echo ready; exec cat", env={"COLORTERM": "truecolor"})
    screen.wait_for("ready")
    status = Path(f"/proc/{screen.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 200_000


@pytest.mark.parametrize("env", [{"TERM": "xterm-unheard-of"}, {"TERM": "vt100"}, {"LANG": "C"}])
def test_lesser_terminals_work(box, env):
    screen = asking(box, r"printf '\033[31m日本\033[m\n'; " + REMOVE, env=env)
    screen.wait_for("日本")
    screen.command("n")
    screen.wait_for("status=1")


def test_a_terminal_without_a_cursor_is_refused(box):
    screen = box.screen("exec cat", env={"TERM": "dumb"})
    assert screen.wait() == 125
    screen.wait_for("TERM=dumb")


def test_no_color_leaves_our_rows_without_colour(box):
    screen = asking(box, env={"NO_COLOR": "1"})
    assert not re.search(r"\033\[(3|4)[0-8]", screen.capture(colours=True))


def test_the_agent_keeps_every_row_but_the_last(box):
    screen = box.screen("while stty size; read line; do :; done")
    screen.wait_for("29 100")
    assert "agentsup" in screen.lines()[29]
    screen.resize(60, 20)
    wait_until(lambda: screen.lines()[19].rstrip().endswith("? help"), "the status line to move")
    screen.keys("Enter")
    screen.wait_for("19 60")


def test_the_conversation_stays_and_modes_are_undone(box):
    screen = box.screen(r"printf '\033[?1003h\033[?1h\033[?25l'; seq 200; read line")
    wait_until(lambda: screen.query("#{mouse_all_flag}#{keypad_cursor_flag}") == "11", "the modes")
    screen.keys("Enter")
    assert screen.wait() == 0
    screen.wait_gone("? help")
    assert screen.capture(history=True).split()[:200] == [str(n) for n in range(1, 201)]
    assert_restored(screen)


def assert_restored(screen):
    modes = "#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}#{wrap_flag}"
    wait_until(lambda: screen.query(modes) == "00011", "the terminal's modes to be undone")
    screen.type("echoed")
    screen.wait_for("echoed")


def test_a_crash_restores_the_terminal(box):
    screen = recorder(box, "\033[?1000h\033[?25l")
    os.kill(screen.pid, signal.SIGABRT)
    assert screen.wait() == 128 + signal.SIGABRT
    assert_restored(screen)


def test_input_arrives_as_it_was_sent(box):
    screen = recorder(box, "\033[?2004h")
    screen.type("a\r\033[13;2u\x03é\x1c\x1c")
    pasted = b"\x1cy" * 500_000
    screen.paste(pasted)
    expect_received(box, "a\r\033[13;2u\x03é\x1c\033[200~".encode() + pasted + b"\033[201~")


def test_typing_or_pasting_y_answers_nothing(box):
    screen = recorder(box, before="rm notes.txt &")
    screen.wait_for(ASKING)
    screen.keys("y", "Enter")
    screen.paste("y\n\x1cy")
    screen.keys("C-\\")
    screen.paste("y")
    screen.keys("y")
    expect_received(box, b"y\ry\r\x1cyyy")
    assert len(box.pending()) == 1
    assert (box.project / "notes.txt").exists()


@pytest.mark.parametrize("keys", [
    "\x1cy", "\033[27;5;92~y", "\033[92;69u\033[92;69:3u\033[121u\033[121;1:3u"])
def test_the_prefix_works_in_each_encoding(box, keys):
    screen = recorder(box, before="rm notes.txt &")
    screen.wait_for(ASKING)
    screen.type(keys + ".")
    expect_received(box, b".")
    wait_until(lambda: not (box.project / "notes.txt").exists(), "the delete")


def test_the_pane_names_the_call_and_hides_nothing_at_the_cursor(box):
    box.write("a\033[2Jb", "precious")
    screen = asking(box, "seq 100; printf prompt; rm a?[[]2Jb; :")
    shown = screen.wait_for("100\nprompt")
    assert r"rm $'a\x1b[2Jb'" in shown and "sh > rm" in shown and "s covers: " in shown
    assert screen.query("#{window_bell_flag}") == "1"


@pytest.mark.parametrize("keys, verdict, remember, status", [
    (["y"], "allow", None, 0),
    (["n"], "deny", None, 1),
    (["s"], "allow", "session", 0),
    (["a", "Enter"], "allow", "project", 0),
    (["d", "Enter"], "deny", "project", 1),
    (["k"], "deny", None, 137),
])
def test_each_answer(box, keys, verdict, remember, status):
    screen = asking(box)
    screen.keys("C-\\", *keys)
    screen.wait_for(f"status={status}")
    screen.wait_gone(ASKING)
    [row] = box.asked()
    assert (row["verdict"], row["by"], row["remember"]) == (verdict, "person", remember)
    assert (box.project / "notes.txt").exists() == (verdict == "deny")


def test_a_message_goes_with_the_denial(box):
    screen = asking(box)
    screen.command("m")
    screen.type("keep ité\x7f")
    screen.paste("\nplease")
    screen.wait_for("Message: keep it please")
    screen.keys("Enter")
    screen.wait_for("status=1")
    assert box.asked()[0]["message"] == "keep it please"


def test_a_widened_rule_is_saved_and_can_be_forgotten(box):
    screen = asking(box, "rm src/main.c; echo status=$?; exec cat")
    screen.keys("C-\\", "a", *["Down"] * 5)
    screen.wait_for("project (1 of")
    screen.keys("Up")
    screen.wait_for("project (2 of")
    rule = screen.lines()[-2].strip()
    screen.keys("Enter")
    screen.wait_for("status=0")
    assert rule in box.cli("rules").out
    screen.command("h")
    screen.wait_for("* allow")
    screen.keys("f")
    screen.wait_gone("* allow")
    assert box.json("rules") == []


def test_questions_queue_and_a_replacement_is_guarded(box):
    screen = asking(box, "rm notes.txt & rm README.md & exec cat")
    first, second = box.questions(2)
    screen.wait_for(f"1 of 2, id {first['id']}")
    screen.command("Tab")
    screen.wait_for(f"2 of 2, id {second['id']}")
    screen.keys("C-\\")
    screen.wait_for("then a key")
    box.deny(second)
    screen.wait_for(f"1 of 1, id {first['id']}")
    screen.keys("y")
    screen.wait_for("no longer open")
    assert [row["id"] for row in box.pending()] == [first["id"]]


def test_details_help_and_scrollback_on_a_small_screen(box):
    screen = asking(box, "seq 1000 1100; " + REMOVE, size=(40, 10))
    screen.wait_for("y allow  n deny  ? help")
    views = [(["i"], "Details"), (["?", "End"], "prefix itself"), (["[", "Home"], "1000")]
    for keys, text in views:
        screen.keys("C-\\", *keys)
        assert ASKING in screen.wait_for(text)
    screen.keys("q")
    screen.wait_for("1100")


def test_a_flood_does_not_keep_a_question_from_being_answered(box):
    screen = asking(box, "yes & rm notes.txt")
    screen.command("y")
    assert screen.wait() == 0


@pytest.mark.parametrize("size, more", [((40, 10), "+4 more"), ((100, 30), "+2 more")])
def test_the_pane_counts_the_rules_that_it_has_no_room_for(box, size, more):
    names = [f"{'日本語' * 20}{n}.txt" for n in range(5)]
    for name in names:
        box.write(name, "precious")
    screen = asking(box, ["rm", *names], size=size)
    assert re.search(r"….*\.txt " + re.escape(more), screen.wait_for(more))
