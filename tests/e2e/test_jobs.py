"""Ctrl-C, Ctrl-Z, fg and bg under a real interactive bash, and how the terminal is left."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import wait_until

FLAGS = ("#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{mouse_sgr_flag} #{wrap_flag} "
         "#{keypad_flag} #{keypad_cursor_flag} #{pane_title}")
MODES = r"printf '\033[?1049h\033[?25l\033[?1002h\033[?1006h\033[?1h\033=\033]2;inner\a'; "
ECHO = 'echo ready-$((1+1)); while read -r word; do echo "got $word $(stty size)"; done'


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Shell:
    def __init__(self, box):
        self.box, self.count = box, 0
        crashes = box.env.get("ASAN_OPTIONS", "") + ":handle_segv=0:handle_abort=0"
        self.screen = box.terminal(["bash", "--norc", "--noediting", "-i"],
                                   env={"PS1": "outer> ", "ASAN_OPTIONS": crashes})
        self.ask("ulimit -c 0")

    def enter(self, line):
        self.screen.type(line + "\r")

    def ask(self, command):
        self.count += 1
        self.enter(f'echo "<{self.count}:$({command})>"')
        answer = re.compile(rf"<{self.count}:([^$>]*)>")
        return answer.search(self.screen.wait_for(answer))[1].replace("\n", "")

    def start(self, script, shows="ready-2", form="{}"):
        self.enter(form.format(shlex.join(["agentsup", "--", "bash", "-c", script])))
        self.screen.wait_for(shows)
        self.pid = children(self.screen.pid)[0]

    def suspend(self):
        self.screen.keys("C-z")
        self.screen.wait_for("Stopped")

    def foreground(self):
        self.enter("clear; fg")
        self.screen.wait_for("? help")

    def modes(self):
        return self.ask("stty -g"), self.screen.query(FLAGS)


@pytest.fixture
def shell(box):
    return Shell(box)


def test_fg_redraws_at_the_new_size(shell):
    before = shell.modes()
    shell.start(MODES + ECHO)
    inside = shell.screen.query(FLAGS)
    assert inside != before[1]
    for columns, rows in (90, 20), (110, 35):
        shell.suspend()
        assert shell.modes() == before
        shell.screen.resize(columns, rows)
        wait_until(lambda: shell.ask("stty size") == f"{rows} {columns}", "the new size")
        shell.foreground()
        shell.enter("x")
        shell.screen.wait_for(f"got x {rows - 1} {columns}")
        assert shell.screen.query(FLAGS) == inside


@pytest.mark.parametrize("name", ["exit", "SIGTERM", "SIGHUP", "SIGSEGV", "SIGABRT"])
def test_the_terminal_is_restored(shell, name):
    before = shell.modes()
    # bash repairs the settings after a job dies of a signal; a wrapper that exits hides that.
    shell.start(MODES + ECHO, form="""sh -c '"$@"; echo ended-$?' sh {}""")
    assert shell.screen.query(FLAGS) != before[1]
    if name == "exit":
        shell.screen.keys("C-d")
    else:
        os.kill(children(shell.pid)[0], signal.Signals[name])
    shell.screen.wait_for(f"ended-{0 if name == 'exit' else 128 + signal.Signals[name]}")
    assert shell.modes() == before


def test_vim_suspends_itself_and_a_wrapper(shell):
    shell.start("exec vim -u NONE -n README.md", "? help", """sh -c '"$@"; echo ended-$?' sh {}""")
    shell.screen.wait_for('"README.md"')
    shell.suspend()
    shell.foreground()
    shell.enter(":echo 6*7111")
    shell.screen.wait_for("42666")
    shell.enter(":q")
    shell.screen.wait_for("ended-0")


@pytest.mark.parametrize("key, status", [("C-z", 148), ("C-c", 130)])
def test_an_inner_shell_keeps_its_own_jobs(shell, key, status):
    shell.start("PS1=inner-$((1+1)) exec bash --norc -i", "inner-2")
    shell.enter("sh -c 'echo ready-$((1+1)); exec cat'")
    shell.screen.wait_for("ready-2")
    shell.screen.keys(key)
    shell.screen.wait_for(re.compile("ready-2.*inner-2", re.S))
    shell.enter("echo status-$?")
    assert "? help" in shell.screen.wait_for(f"status-{status}")


def test_a_question_survives_and_bg_runs_on(shell, box):
    shell.start("(rm notes.txt); echo >done; " + ECHO, "notes.txt")
    question = box.question()
    shell.suspend()
    box.run("true").ok()
    shell.foreground()
    shell.screen.wait_for("1 waiting")
    shell.suspend()
    shell.enter("bg")
    wait_until(lambda: state(shell.pid) != "T", "the job to run")
    box.approve(question)
    wait_until((box.project / "done").exists, "the command to go on")
    assert shell.ask("echo mine") == "mine"
    shell.foreground()
    shell.enter("x")
    shell.screen.wait_for("got x")


def test_a_command_that_is_paused_on_a_question_can_be_suspended(shell, box):
    shell.start("exec rm notes.txt", "1 waiting")
    shell.suspend()
    shell.foreground()
    box.approve()
    wait_until(lambda: not children(shell.screen.pid), "the job to end")
    assert not (box.project / "notes.txt").exists()


@pytest.mark.parametrize("name", ["SIGTSTP", "SIGTERM", "SIGHUP", "SIGSEGV", "SIGABRT"])
def test_modes_that_tmux_does_not_report_are_undone(shell, box, name):
    record = box.root / "record"
    shell.screen.tmux("pipe-pane", f"cat >{record}")
    shell.start(r"printf '\033[>4;2m\033[?1004h\033[5 q'; " + ECHO)
    os.kill(shell.pid, signal.Signals[name])
    sent = wait_until(lambda: b"outer> " in (data := record.read_bytes()).partition(b"\033[5 q")[2]
                      and data, "the prompt")
    for on, off in ("?2004h", "?2004l"), ("?1004h", "?1004l"), (">4;2m", ">4m"), ("5 q", "0 q"):
        assert 0 <= sent.rfind(f"\033[{on}".encode()) < sent.rfind(f"\033[{off}".encode())


def test_a_stopped_job_can_be_killed(shell):
    before = shell.modes()
    shell.start(MODES + ECHO)
    shell.suspend()
    shell.enter("kill %1")
    wait_until(lambda: not children(shell.screen.pid), "the job to end")
    assert shell.modes() == before


def test_fg_after_sigstop(shell):
    shell.start(ECHO)
    os.kill(shell.pid, signal.SIGSTOP)
    shell.screen.wait_for("Stopped")
    shell.enter("clear; fg")
    shell.screen.wait_gone("Stopped")
    shell.screen.wait_for("ready-2")
    shell.enter("x")
    shell.screen.wait_for("got x")


def test_with_no_screen_the_command_stops_too(shell):
    shell.start("echo ready-$((1+1)); exec cat", form="{} | cat")
    command = children(children(shell.pid)[0])[0]
    shell.suspend()
    assert state(command) == state(shell.pid) == "T"
    shell.enter("fg")
    wait_until(lambda: state(command) != "T", "the command to continue")


def test_nothing_hangs_without_job_control(box):
    script = "kill -TSTP $$; kill -STOP $$; echo through"
    assert box.run(script).ok().out == "through\n"
    screen = box.screen(script)
    assert screen.wait() == 0
    screen.wait_for("through")


CREATE = """
import os, select
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    fd = os.open("made", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    assert fd == 3, fd
    os.close(fd)
    os.unlink("made")
    os.write(1, b".")
"""


def test_stopping_the_supervisor_does_not_disturb_brokered_calls(box):
    run = box.start(["python3", "-c", CREATE])
    run.wait_for("ready")
    while len(run.out) < 2000 and state(run.pid) != "Z":
        for _ in range(50):
            os.kill(run.pid, signal.SIGSTOP)
            os.sched_yield()
            os.kill(run.pid, signal.SIGCONT)
            os.sched_yield()
    assert state(run.pid) != "Z", run.err
    run.wait(input=b"\n").ok()
