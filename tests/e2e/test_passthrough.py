"""With no screen: streams and signals behave as if agentsup were not there."""

import os
import random
import signal
import subprocess

import pytest

from harness import wait_until

NOISE = random.Random(1).randbytes(3 << 20)
STOPPING = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]


def test_every_byte_passes(box):
    result = box.run(["tee", "/dev/stderr"], input=NOISE).ok()
    assert result.stdout == NOISE and result.stderr == NOISE


def test_merged_streams_keep_their_order(box):
    script = "for i in $(seq 2000); do echo out $i; echo err $i >&2; done"
    merged = box.run(script, stderr=subprocess.STDOUT).ok()
    assert merged.out == box.host(script, stderr=subprocess.STDOUT).out


def test_files_and_terminals_stay_outside(box):
    kinds = "stat -L -c %F /dev/stdin /dev/stdout /dev/stderr"
    assert box.host(f"agentsup -- {kinds} <notes.txt").ok().out == "fifo\n" * 3
    box.terminal(f"agentsup -- {kinds} | tr '\\n' ,").wait_for("fifo,fifo,fifo,")


def test_typed_input_reaches_a_command_with_no_screen(box):
    terminal = box.terminal("agentsup -- tr a-z A-Z >../typed")
    terminal.keys("hello", "Enter", "C-d")
    assert terminal.wait() == 0
    assert (box.home / "typed").read_text() == "HELLO\n"


def test_stderr_can_leave_the_screen(box):
    terminal = box.terminal("agentsup -- sh -c 'test -t 1 && echo shown; echo kept >&2' 2>../err")
    assert terminal.wait() == 0
    assert "kept" not in terminal.wait_for("shown")
    assert (box.home / "err").read_text().startswith("kept\n")


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_a_file_keeps_the_input_that_was_not_read(box, padding):
    rest = "second\n" + "x" * padding
    box.write("lines", "first\n" + rest)
    assert box.host("{ agentsup -- sh -c 'read line'; cat; } <lines").ok().out == rest


def test_an_open_stdin_does_not_hold_up_the_exit(box):
    run = box.start(["true"])
    assert wait_until(lambda: run.process.poll() is not None) and run.wait().status == 0


def test_closed_descriptors(box):
    assert box.host("agentsup -- sh -c 'cat; echo a; echo b >&2; exit 7' <&- >&- 2>&-").status == 7
    assert box.log("--kind", "exec")


def test_a_reader_that_leaves_gives_sigpipe(box):
    result = box.host(["bash", "-c", "agentsup -- yes | head -n 1; echo ${PIPESTATUS[0]}"])
    assert (result.out, result.err) == ("y\n141\n", "")


def test_the_reader_sees_a_closed_stdout(box):
    run = box.start("echo all; exec >&-; read line", stdout=subprocess.PIPE)
    assert box.host(["cat"], stdin=run.process.stdout).out == "all\n"
    assert run.process.poll() is None


def test_lost_output_is_a_failure(box):
    result = box.host("agentsup -- echo hello >/dev/full")
    assert result.status == 125 and "No space left" in result.err


@pytest.mark.parametrize("blocking", [True, False])
def test_inherited_descriptors_keep_their_flags(box, blocking):
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, blocking)
    script = "import os; os.write(1, bytes(1 << 20)); os.set_blocking(1, not os.get_blocking(1))"
    run = box.start(["/usr/bin/python3", "-c", script], stdout=write_end)
    assert box.host(f"head -c {1 << 20} | wc -c", stdin=read_end).out == f"{1 << 20}\n"
    run.wait().ok()
    assert os.get_blocking(write_end) == blocking
    os.close(read_end)
    os.close(write_end)


def test_a_stalled_reader_holds_up_neither_questions_nor_signals(box):
    run = box.start("head -c 100000 /dev/zero; yes & rm notes.txt; wait",
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    box.approve()
    wait_until(lambda: not (box.project / "notes.txt").exists())
    run.process.terminate()
    wait_until(lambda: run.process.poll() is not None)
    assert run.process.returncode == 143


def test_our_lines_begin_a_line(box):
    run = box.start("printf partial >&2; rm notes.txt")
    run.wait_for("agentsup approve")
    assert run.err.startswith("partial\nagentsup: ")


@pytest.mark.parametrize("number", [*STOPPING, signal.SIGUSR1, signal.SIGUSR2])
def test_a_signal_reaches_the_command(box, number):
    run = box.start(f"trap 'echo caught; exit 9' {number.value}; echo ready; "
                    "while :; do sleep 0.05; done")
    run.wait_for("ready")
    run.process.send_signal(number)
    result = run.wait()
    assert (result.status, result.out) == (9, "ready\ncaught\n")


def test_nohup_is_honoured(box):
    run = box.spawn(["nohup", *box.argv("echo ready; cat")])
    run.wait_for("ready")
    run.process.send_signal(signal.SIGHUP)
    assert run.wait(input=b"alive\n").ok().out == "ready\nalive\n"


@pytest.mark.parametrize("script, status", [("exec rm notes.txt", 143),
                                            ("trap '' TERM; rm notes.txt", 137)])
def test_a_run_that_is_told_to_stop_does_not_wait_for_an_answer(box, script, status):
    run = box.start(script)
    run.wait_for("agentsup approve")
    run.process.terminate()
    assert run.wait().status == status
    assert [row["verdict"] for row in box.asked()] == ["withdrawn"]
    assert (box.project / "notes.txt").exists()


def test_closing_the_terminal_ends_the_run(box):
    terminal = box.screen("trap '' HUP; rm notes.txt; sleep 600")
    terminal.wait_for("Approval needed")
    terminal.close()
    wait_until(lambda: [row["verdict"] for row in box.asked()] == ["withdrawn"])
    assert (box.project / "notes.txt").exists()
