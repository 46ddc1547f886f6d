"""The terminal goes away while a question or a viewer is open."""

import os
import select
import signal

import pytest

from harness import PREFIX, process, wait_until

DAEMON = "setsid sh -c 'trap \"\" HUP TERM; sleep 600' </dev/null >/dev/null 2>&1 &"
SCRIPTS = {
    "plain": "rm notes.txt; rm README.md",
    "ignored": "trap '' HUP; rm notes.txt; sleep 600",
    "handled": "python3 -c 'import os, signal; signal.signal(signal.SIGHUP, print);"
               " os.unlink(\"notes.txt\")'",
}


def assert_withdrawn(box, pids, before):
    wait_until(lambda: not any(map(process.is_running, pids)), "every process to end")
    [row] = box.asked()
    assert (row["verdict"], row["message"]) == ("withdrawn", "the terminal hung up")
    assert "the terminal hung up" in box.cli("log").out
    assert box.pending() == [] and box.cli("approve", row["id"]).status == 1
    assert box.snapshot() == before


@pytest.mark.parametrize("how, script", [
    ("close", "plain"), ("close", "handled"), ("signal", "plain"), ("close mid-key", "plain")])
def test_on_a_screen(box, how, script):
    before = box.snapshot()
    screen = box.screen(f"{DAEMON} {SCRIPTS[script]}")
    screen.wait_for("Approval needed")
    pids = [screen.pid, *process.descendants(screen.pid)]
    if how == "close mid-key":
        screen.keys(PREFIX)
        screen.wait_for("then a key")
    if how == "signal":
        os.kill(screen.pid, signal.SIGHUP)
        assert screen.wait() == 128 + signal.SIGHUP
    screen.close()
    assert_withdrawn(box, pids, before)


@pytest.mark.parametrize("script, killer", [("plain", signal.SIGHUP), ("ignored", signal.SIGKILL)])
def test_with_no_screen(box, script, killer):
    before = box.snapshot()
    run = box.start(f"{DAEMON} {SCRIPTS[script]}")
    run.wait_for("agentsup approve")
    pids = process.descendants(run.pid)
    run.process.send_signal(signal.SIGHUP)
    assert run.wait().status == 128 + killer
    assert_withdrawn(box, pids, before)


def test_under_nohup_the_question_stays_open(box):
    run = box.spawn(["nohup", *box.argv("rm notes.txt", "--on-ask", "wait")])
    question = box.question()
    run.process.send_signal(signal.SIGHUP)
    box.approve(question)
    run.wait().ok()
    assert not (box.project / "notes.txt").exists()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT])
def test_a_viewer_dies_of_its_signal_though_the_terminal_cannot_be_restored(box, number):
    """Under TSan, this also shows that the failed calls leave the interrupted code's errno."""
    box.run("rm notes.txt")
    master, slave = os.openpty()
    viewer = box.spawn([box.binary, "history"], {"TERM": "xterm"}, stdin=slave, stdout=slave)
    os.close(slave)
    shown = bytearray()

    def drawn():
        while select.select([master], [], [], 0)[0]:
            shown.extend(os.read(master, 65536))
        return b"q quit" in shown and process.is_idle(viewer.pid)

    wait_until(drawn, lambda: f"the list in {shown}")
    viewer.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, viewer.pid, os.WSTOPPED)
    os.close(master)
    viewer.process.send_signal(number)
    viewer.process.send_signal(signal.SIGCONT)
    assert viewer.wait().status == -number
