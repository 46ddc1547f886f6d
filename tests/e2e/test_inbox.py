"""Several runs at once: the inbox, answers that serve them all, and `stop`."""

import os
import re
import signal
import socket
import struct
import threading
from contextlib import contextmanager, suppress

import pytest

from harness import wait_until
from harness.process import is_running
from harness.terminal import PREFIX
from test_idle import assert_comes_to_rest

ASK = "echo ready; read go; rm notes.txt; echo status $?; cat"
NOT_UNDERSTOOD = b"the session did not understand; use the agentsup that started it"


def inbox(box, **terminal):
    return box.terminal([box.binary, "inbox"], **terminal)


def row(*parts):
    return re.compile("^" + " +".join(parts), re.M)


def asking(box, *options):
    run = box.start(ASK, *options)
    run.wait_for("ready")
    run.send("go\n")
    return run


def test_it_lists_runs_as_they_come_and_go_with_their_screens(box):
    screen = inbox(box)
    screen.wait_for("No session is running")
    first = box.screen("echo first screen; echo 1 >>notes.txt; echo 2 >new.txt; cat")
    screen.wait_for(row(">", "idle", "project:main", r"2 files \+2 -0"))
    screen.wait_for("changed here: new.txt, notes.txt")
    screen.wait_for(row("first screen"))
    second = box.screen("while sleep 0.1; do echo tick; done", "--worktree=fix")
    screen.wait_for(row(" ", "working", "project:fix"))
    screen.keys("Down")
    assert not row("first screen").search(screen.wait_for("tick\ntick"))
    screen.keys("Up")
    first.type("typed there")
    screen.wait_for("typed there")
    second.close()
    screen.wait_for("1 run ")
    screen.keys("q")
    assert screen.wait() == 0 and is_running(first.pid)


def test_a_question_is_answered_there_with_its_diff_and_marks_the_titles(box):
    box.write(".env", "A=1\n")
    run = box.screen("echo B=2 >t; mv t .env; echo status $?; cat")
    screen = inbox(box)
    assert "+ B=2" in screen.wait_for(row(">", "asking"))
    for each in (run, screen):
        wait_until(lambda: each.query("#{pane_title}").startswith("[waiting]"), "the title")
    screen.command("i")
    screen.wait_for("Details")
    screen.command("y")
    run.wait_for("status 0")
    assert [(row["verdict"], row["by"]) for row in box.asked()] == [("allow", "person")]
    wait_until(lambda: "waiting" not in run.query("#{pane_title}"), "the plain title")


def test_stray_keys_and_pastes_answer_nothing(box):
    run, screen = asking(box), inbox(box)
    screen.wait_for("Approval needed")
    screen.keys("y", "Enter", "a", "Enter")
    screen.wait_for("To answer, press")
    screen.paste("\x1cy")
    screen.keys(PREFIX)
    screen.paste("y")
    screen.command("v")
    screen.wait_for("run's own screen")
    assert len(box.pending()) == 1
    screen.command("m")
    screen.type("keep it\r")
    run.wait_for("keep it")
    assert (box.project / "notes.txt").exists()


def test_a_question_that_is_not_on_screen_is_not_answered(box):
    asking(box), box.question()
    box.start("echo ready; cat").wait_for("ready")
    screen = inbox(box)
    screen.wait_for("Approval needed")
    screen.keys("Down")
    screen.wait_gone("Approval needed")
    screen.command("y")
    screen.wait_for("No question was on screen")
    screen.keys("Tab")
    screen.wait_for(row(">", "asking"))
    assert len(box.pending()) == 1


def test_keys_pressed_twice_do_not_answer_the_next_run(box):
    box.write("other.txt", "mine\n")
    first, screen = asking(box), inbox(box)
    screen.wait_for("Approval needed")
    box.start("rm other.txt")
    screen.wait_for("(1 of 2")
    screen.keys(PREFIX, "y", PREFIX, "y")
    first.wait_for("status 0")
    screen.wait_for("other.txt")
    assert (box.project / "other.txt").exists() and len(box.pending()) == 1


def test_it_fits_forty_columns_and_pans(box):
    box.git("switch", "-qc", "a-branch-with-a-long-name-that-ends-here")
    box.screen("printf '%050d right\\n' 0; echo 1 >>README.md; rm notes.txt; cat")
    screen = inbox(box, size=(40, 20))
    shown = screen.wait_for(row(">", "asking", "….*ends-here", r"1 file \+1 -0"))
    assert all(text in shown for text in ("notes.txt", "y allow", "n deny", "q quit"))
    assert "right" not in screen.wait_for("0000")
    screen.keys("Right")
    screen.wait_for("right")


@pytest.mark.parametrize("round", range(4))
def test_a_question_answered_in_several_places_has_one_answer(box, round):
    run, screen = asking(box), inbox(box)
    screen.wait_for("Approval needed")
    number = box.question()["id"]
    rivals = {verb: box.spawn([box.binary, verb, number]) for verb in ("deny", "approve")}
    screen.command("yn"[round % 2])
    won = [verb for verb, rival in rivals.items() if rival.wait().status == 0]
    run.wait_for("status")
    [decision] = box.asked()
    allowed = decision["verdict"] == "allow"
    assert won in ([], ["approve" if allowed else "deny"]) and (won or allowed == (round % 2 == 0))
    assert (box.project / "notes.txt").exists() != allowed


def test_a_killed_run_leaves_the_list(box):
    run, screen = asking(box), inbox(box)
    screen.wait_for("Approval needed")
    run.process.kill()
    assert "Approval needed" not in screen.wait_for("No session is running")
    inbox(box).wait_for("No session is running")


def suspend(run):
    os.kill(run.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)


def test_a_stopped_run_is_not_waited_for(box):
    run, question = asking(box), box.question()
    suspend(run)
    for words in ["approve", question["id"]], ["grant", "--ro", "/srv"], ["shell", "--", "true"]:
        result = box.cli(*words)
        assert result.status != 0 and "is suspended; continue it" in result.err
    os.kill(run.pid, signal.SIGCONT)
    box.deny()
    run.wait_for("status 1")


def test_an_answer_that_was_given_up_on_is_not_taken_late(box):
    run, _ = asking(box), box.question()
    screen = inbox(box)
    screen.wait_for("Approval needed")
    [path] = (box.state / "running").glob("*.sock")
    real = path.rename(box.root / "real")
    suspend(run)
    # A silent listener stands for a run that is stuck, but not seen to be stopped.
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
        silent.bind(str(path))
        silent.listen()
        screen.command("y")
        screen.wait_for(re.compile("Not answered: .* does not respond"))
        screen.wait_for(row(">", "stopped"))
        with silent.accept()[0] as sender, socket.socket(socket.AF_UNIX, silent.type) as late:
            late.connect(str(real))
            late.send(sender.recv(4096))
    real.rename(path)
    os.kill(run.pid, signal.SIGCONT)
    screen.wait_for(row(">", "asking"))
    box.deny()
    run.wait_for("status 1")


@pytest.mark.parametrize("stopped_first", [True, False])
def test_a_stopped_run_holds_nothing_up_and_refuses_an_answer(box, stopped_first):
    run, _ = asking(box), box.question()
    screen = None if stopped_first else inbox(box)
    if screen:
        screen.wait_for("Approval needed")
    suspend(run)
    screen = screen or inbox(box)
    screen.wait_for("Approval needed")
    screen.command("y")
    screen.wait_for(re.compile("Not answered: .* is suspended"))
    box.screen("cat", "--worktree=other")
    screen.wait_for("project:other")
    screen.wait_for(row(">", "stopped"))
    os.kill(run.pid, signal.SIGCONT)
    screen.wait_for(row(">", "asking"))
    assert len(box.pending()) == 1
    screen.command("n")
    run.wait_for("status 1")


@contextmanager
def as_released(box):
    """The only run's socket takes just what the first release knew: reload, allow and deny."""
    [path] = (box.state / "running").glob("*.sock")
    real = path.rename(box.root / "real")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(path))
        listener.listen()

        def serve():
            with suppress(OSError):
                while client := listener.accept()[0]:
                    with client, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as run:
                        request = client.recv(9999)
                        known = struct.unpack_from("QHH", request)[2] <= 2
                        if known:
                            run.connect(str(real))
                            run.send(request)
                        client.send(run.recv(9999) if known
                                    else b"\0" + NOT_UNDERSTOOD.ljust(4096, b"\0"))

        threading.Thread(target=serve, daemon=True).start()
        yield


def test_a_run_of_the_released_version_is_answered_too(box):
    run = box.start(ASK)
    run.wait_for("ready")
    with as_released(box):
        screen = inbox(box)
        screen.wait_for("An older agentsup")
        assert "older agentsup" in box.cli("shell", "--", "true").err
        run.send("go\n")
        screen.wait_for("Approval needed")
        screen.command("a")
        screen.wait_for("only y, n and m")
        screen.command("y")
        run.wait_for("status 0")
        run.wait()
        screen.wait_for("No session is running")


def test_twenty_runs_in_one_inbox_come_to_rest(box):
    runs = [(box.screen if number < 3 else box.start)("echo ready; cat") for number in range(20)]
    screen = inbox(box)
    screen.wait_for("20 runs")
    screen.wait_for(row(">", "(idle|working)"))
    assert_comes_to_rest(screen.pid, *(run.pid for run in runs))


def test_what_a_run_is_called_or_draws_is_inert(box):
    hostile = "\x1b]2;owned\a\x1b]52;c;aGk=\a\u202e"
    box.screen(["sh", "-c", 'printf "$0"; echo ready; touch "$0"; cat', hostile])
    screen = inbox(box, size=(200, 30))
    assert "\u202e" not in screen.wait_for(r"changed here: \x1b]2;owned")
    assert "owned" not in screen.query("#{pane_title}") and not screen.tmux("list-buffers")


def test_without_a_terminal_it_names_the_other_way(box):
    assert "pending --follow" in box.cli("inbox").err


@pytest.mark.parametrize("how", ["inbox", "approve"])
def test_a_rule_for_the_project_settles_the_questions_of_its_other_runs(box, how):
    command = "echo x >.envrc && echo written"
    runs = [box.start(command, f"--worktree={name}") for name in "ab"]
    other, screen = box.home / "other", inbox(box)
    box.git("init", "-q", other)
    screen.wait_for("(1 of 2")
    elsewhere = box.start(command, cwd=other)
    screen.wait_for("(1 of 3")
    if how == "inbox":
        screen.command("a")
        screen.wait_for("Always allow")
        screen.keys("Enter")
    else:
        box.approve(None, "--remember", "project")
    assert [run.wait().out for run in runs] == ["written\n"] * 2
    assert sorted(row["by"] for row in box.log("--all", "--asked")) == ["person", "remembered"]
    assert [row["cwd"] for row in box.pending()] == [str(other)] and not elsewhere.out


def test_pending_follows_and_several_are_answered_at_once(box):
    follower = box.spawn([box.binary, "pending", "--follow"])
    runs = [box.start(f"rm {name}") for name in ("notes.txt", "README.md")]
    follower.wait_for("notes.txt"), follower.wait_for("README.md")
    ids = [question["id"] for question in box.questions(2)]
    result = box.cli("approve", ids[0], 999, ids[1])
    assert result.status == 1 and "no question 999" in result.err
    assert [run.wait().status for run in runs] == [0, 0]
    assert follower.out.count("  delete ") == 2


@pytest.mark.parametrize("command", ["echo ready; cat", "trap '' HUP; echo ready; cat",
                                     "echo ready; rm notes.txt"])
@pytest.mark.parametrize("how", ["start", "screen", "stopped"])
def test_stop_ends_a_run(box, how, command):
    run = (box.screen if how == "screen" else box.start)(command)
    run.wait_for("ready")
    if how == "stopped":
        os.kill(run.pid, signal.SIGSTOP)
    assert "has ended" in box.cli("stop").ok().out
    [session] = box.json("sessions")
    assert not session["running"] and not is_running(run.pid)
    run.wait_for("ended by `agentsup stop`")
    assert (box.project / "notes.txt").exists()
    assert "has ended" in box.cli("stop", session["id"]).err


def test_with_several_runs_the_one_in_this_work_tree_is_meant(box):
    assert "no session is running" in box.cli("stop").err
    runs = [box.start("pwd; cat", f"--worktree={name}") for name in "ab"]
    for run in runs:
        wait_until(lambda: run.out, "its folder")
    refused = box.cli("stop")
    assert refused.status == 1 and all(row["id"] in refused.err for row in box.json("sessions"))
    box.cli("stop", cwd=runs[1].out.strip()).ok()
    assert [is_running(run.pid) for run in runs] == [True, False]


def test_every_run_is_listed_again_when_the_terminal_grows(box):
    for name in "abc":
        box.start("echo ready; cat", f"--worktree={name}").wait_for("ready")
    screen = inbox(box)
    screen.wait_for("project:c")
    screen.keys("Down", "Down")
    screen.wait_for(row(">", "working", "project:c"))
    screen.resize(100, 4)
    screen.wait_gone("project:a")
    screen.resize(100, 30)
    screen.wait_for("project:a")


@pytest.mark.parametrize("rows", [6, 7, 8])
def test_on_a_low_screen_the_list_gives_way_to_the_pane(box, rows):
    asking(box)
    box.question()
    screen = inbox(box, size=(100, rows))
    screen.wait_for("y allow")
    lines = screen.lines()
    assert lines[4].rstrip().endswith("help") and "─" not in "".join(lines[1:5])
    assert "project:main" not in "".join(lines[:5])
    assert ("project:main" in "".join(lines[5:])) == (rows > 6)


def test_a_running_session_goes_by_its_branch(box):
    runs = [box.start("pwd; cat", f"--worktree={name}") for name in ("fix/cart", "login")]
    for run in runs:
        wait_until(lambda: run.out, "its folder")
    refused = box.cli("stop").err
    assert all(f"{row['id']} ({row['branch']})" in refused for row in box.json("sessions"))
    assert box.cli("shell", "login", "--", "pwd").ok().out == runs[1].out
    box.cli("grant", "login", "--ro", box.write(box.home / "shared")).ok()
    box.cli("stop", "fix/cart").ok()
    assert [is_running(run.pid) for run in runs] == [False, True]
