"""Recording a run's screen, `replay` and `export`."""

import json
import os
import re
import signal

import pytest

from harness import wait_until

ASKS = "echo before; rm notes.txt; read line; clear; echo after"


def recorded(box, command, *options, **terminal):
    assert box.screen(command, *options, **terminal).wait() == 0


def agentsup(box, *args):
    return [box.argv("true")[0], *args]


def replay(box, **terminal):
    screen = box.terminal(agentsup(box, "replay"), **terminal)
    screen.wait_for("q quit")
    return screen


def recordings(box):
    return list(box.home.rglob("recording"))


def exported(box):
    header, *events = map(json.loads, box.cli("export").ok().out.splitlines())
    return header, events


def output(box):
    return "".join(text for _, code, text in exported(box)[1] if code == "o")


def agent_rows(screen):
    """With colours. Whether tmux ends a row with a reset depends on what was there before."""
    rows = screen.capture(colours=True).splitlines()[:-1]
    return [re.sub(r"(\033\[[\d;]*m)+$", "", row) for row in rows]


def record_a_denial(box):
    screen = box.screen(ASKS)
    screen.wait_for("Approval needed")
    box.deny()
    screen.wait_for("not permitted")
    screen.resize(90, 25)
    wait_until(lambda: b"r\4\0\0" in recordings(box)[0].read_bytes(), "the resize")
    screen.keys("Enter")
    assert screen.wait() == 0


def test_the_last_screen_equals_the_live_one(box):
    box.write("text", "".join(f"\033[3{n % 8}m{n} 日本語 {'wrap' * (n % 40)}\n" for n in range(7000)))
    screen = box.screen(r"cat text; printf '\033[?1049h\033[44;1m\033[3;9Hdone'; read line")
    screen.wait_for("done")
    screen.resize(80, 24)
    wait_until(lambda: b"r\4\0\0" in recordings(box)[0].read_bytes(), "the resize")
    screen.type("typed")
    screen.wait_for("donetyped")
    live = agent_rows(screen)
    os.kill(screen.pid, signal.SIGTERM)
    screen.wait()
    player = replay(box, size=(80, 24))
    player.wait_for(" end ")
    assert agent_rows(player) == live
    player.keys("Home", "Space")
    player.wait_for("paused")
    player.keys("End")  # from a keyframe, this time
    player.wait_for(" end ")
    assert agent_rows(player) == live
    player.keys("q")
    assert player.wait() == 0
    assert player.query("#{alternate_on}") == "0"


def test_decisions_are_shown_at_their_moment(box):
    record_a_denial(box)
    player = replay(box)
    player.wait_for(" end ")
    assert "before" not in player.capture()
    player.keys("p")
    assert "before" in player.wait_for("Denied (")
    player.keys("p")
    shown = player.wait_for(" Asked ")
    assert "rm notes.txt" in shown and "paused" in shown and "not permitted" not in shown
    player.keys("p")
    player.wait_for("no earlier decision")
    player.keys("n", "+")
    assert " 2x" in player.wait_for(re.compile(r"Denied \(.* 2x", re.S))
    player.keys("Space")
    player.wait_for("after")


def test_idle_time_is_skipped(box):
    recorded(box, "echo first")
    file = recordings(box)[0]
    next_day = (86400 * 1000).to_bytes(6, "little")
    file.write_bytes(file.read_bytes() + b"o\5\0\0" + next_day + b"later")
    player = replay(box)
    assert "24:00:00 / 24:00:00" in player.wait_for("later")


def test_a_larger_recording_can_be_moved_about(box):
    recorded(box, r"printf 'top\033[1;95Hright\033[29;1Hbottom'")
    player = replay(box, size=(70, 15))
    assert "100x29" in player.wait_for("bottom")
    player.keys("k", "k", "k")
    player.wait_for("top")
    player.keys("l", "l")
    player.wait_for("right")


def test_asciinema_plays_an_export(box):
    record_a_denial(box)
    header, events = exported(box)
    assert (header["version"], header["width"], header["height"]) == (2, 100, 29)
    assert [text.split()[0] for _, code, text in events if code != "o"] == [
        "Asked:", "Denied", "90x24"]
    assert [event[0] for event in events] == sorted(event[0] for event in events)
    cast = box.write("run.cast", box.cli("export").out)
    player = box.terminal(["env", "LC_ALL=C.UTF-8", "asciinema", "play", "-s", "50", str(cast)])
    assert player.wait() == 0
    assert player.capture().split() == ["after"]


def test_an_export_only_draws(box):
    box.write("bytes", b"a\033]52;c;eA==\a\033[6n\033[c\033]11;?\a\033P$qm\033\\\033[?1000;25h"
              b"\033[>1u\033[21t\005\xc2\x9b\033[1;38:5:9mb\xff\xe6\x97\xa5")
    recorded(box, "stty -echo; cat bytes")
    assert output(box) == "a\033[?25h\033[1;38:5:9mb\ufffd日"


def test_the_recording_survives_a_kill_and_holds_no_keystrokes(box):
    screen = box.screen("stty -echo; echo ready; read line; echo got ${#line}; exec cat")
    screen.wait_for("ready")
    screen.type("passphrase\r")
    screen.wait_for("got 10")
    file, = recordings(box)
    wait_until(lambda: b"got 10" in file.read_bytes(), "the output on disk")
    os.kill(screen.pid, signal.SIGKILL)
    assert b"passphrase" not in file.read_bytes()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    file.write_bytes(file.read_bytes() + b"o\x20\0\0torn")
    assert "got 10" in replay(box).wait_for("end (unfinished)")


def test_secrets_are_masked_in_output_keyframes_and_questions(box):
    key = box.write(box.home / "key", "hunter2-first\nhunter2-second\n")
    screen = box.screen(
        'printf hunt; read line; s=$(head -1 /run/secrets/key); echo "${s#hunt}"; '
        'yes "$(cat /run/secrets/key)" | head -30000; rm -f notes.txt "$s"; true',
        "--rule", f"secret key from file {key}")
    screen.wait_for("hunt")
    screen.keys("C-d")
    box.deny()
    assert screen.wait() == 0
    data = recordings(box)[0].read_bytes()
    assert b"er2" not in data and b"notes.txt *************" in data
    assert b"k" == recordings(box)[0].with_suffix(".index").read_bytes()[:1]
    assert output(box).startswith("*************\r\n*************\r\n**************\r\n")


def test_a_failing_disk_is_said_once_and_the_run_goes_on(box):
    command = box.argv("seq 400000; echo finished")
    screen = box.terminal(["prlimit", "--fsize=1500000", *command])
    assert screen.wait() == 0
    shown = screen.capture(history=True)
    assert "finished" in shown and shown.count("recording stopped") == 1
    assert "\n1000\r" in output(box)


def test_a_run_with_no_recording_says_why(box):
    recorded(box, "echo private", "--no-record")
    box.run("echo piped").ok()
    assert not recordings(box)
    for session in box.json("sessions"):
        for subcommand in ("replay", "export"):
            result = box.cli(subcommand, session["id"])
            assert result.status == 1 and "no terminal or with --no-record" in result.err


@pytest.mark.parametrize("content, complaint", [
    (b"", "not a recording"), (b"agentsup-record\2" + bytes(12), "another version")])
def test_a_damaged_recording_is_refused(box, content, complaint):
    recorded(box, "true")
    assert "needs a terminal" in box.cli("replay").err
    recordings(box)[0].write_bytes(content)
    result = box.cli("export")
    assert (result.status, result.out) == (1, "") and complaint in result.err


def test_after_an_undo_the_run_is_still_the_default(box):
    recorded(box, "echo on screen; echo more >>notes.txt")
    [run] = box.json("sessions")
    box.cli("undo", "--yes").ok()
    for subcommand in "report", "export", "suggest":
        assert run["id"] in box.cli(subcommand).ok().out
    replay(box).wait_for("on screen")
    box.cli("undo", "--yes").ok()
    assert (box.project / "notes.txt").read_text() == "my notes\nmore\n"


def test_a_question_is_shown_with_its_count(box):
    box.write("src/draft.c", "unsaved")
    screen = box.screen("rm -r src; true")
    screen.wait_for("1 not in git")
    box.deny()
    screen.wait()
    player = replay(box)
    player.wait_for(" end ")
    player.keys("Home", "n")
    assert "1 not in git" in player.wait_for(re.compile(" Asked .*paused", re.S))
