"""`agentsup shell`: a second command in a running sandbox, and what cannot be done from inside."""

import shutil
import signal
from pathlib import Path

import pytest

from harness import PUBLIC, process, wait_until

STATE = """id; umask; cat /proc/self/mountinfo /etc/passwd; ls /proc/self/fd; ulimit -n
readlink /proc/self/ns/*; grep -E '^(Cap|NoNewPrivs|Seccomp|SigBlk|SigIgn)' /proc/self/status
env | sort; pwd; echo end"""
DEEPER = ["unshare", "--user", "--map-current-user", "--pid", "--fork"]


def agent(box, command="", *options):
    run = box.start(f"{command}\necho ready; cat", *options)
    run.wait_for("ready")
    return run


def shell(box, command, **popen):
    return box.spawn([box.binary, "shell", "--", "sh", "-c", command], **popen)


def test_it_sees_what_the_agent_sees_and_nothing_of_its_caller(each_box):
    box = each_box
    run = agent(box, f"echo private >/tmp/note; sh -c \"{STATE}\"")
    with open(box.write(box.root / "inherited")) as file:
        seen = shell(box, STATE, env={"MY_TOKEN": "x", "EDITOR": "y"}, pass_fds=[file.fileno()])
    assert seen.wait().ok().out + "ready\n" == run.out
    assert shell(box, "cat /tmp/note; pwd", cwd=box.project / "src").wait().out == (
        f"private\n{box.project}/src\n")


def test_streams_and_status(box):
    agent(box)
    result = shell(box, "cat; echo oops >&2; exit 7").wait(input=b"\0typed")
    assert (result.status, result.stdout, result.err) == (7, b"\0typed", "oops\n")
    assert shell(box, "kill -9 $$").wait().status == 137
    assert len(shell(box, "head -c 5000000 /dev/zero").wait().stdout) == 5000000
    assert shell(box, "sleep 1000 & echo left").wait().ok().out == "left\n"
    missing = box.cli("shell", "--", "no-such-program")
    assert missing.status == 127 and "no-such-program" in missing.err
    assert "is empty" in box.cli("shell", "--", "").err


def test_with_no_run_it_says_so(box):
    result = box.cli("shell", "--", "true")
    assert result.status == 125 and "no session is running" in result.err


def test_it_meets_the_same_gate_and_is_told_apart(box):
    run = agent(box, "echo agent >by-agent")
    command = shell(box, "echo mine >by-person; rm notes.txt")
    command.wait_for("agentsup deny")
    box.deny()
    assert command.wait().status == 1 and (box.project / "notes.txt").exists()
    run.wait().ok()
    [asked] = box.asked()
    assert asked["shell"] and asked["chain"][0] == "rm" and "[your shell]" in box.cli("log").out
    assert {row["shell"] for row in box.log() if row["argv"] == ["cat"]} == {False}
    assert [(step["command"].startswith("your shell: "), Path(*step["files"]).name)
            for step in box.json("steps")] == [(False, "by-agent"), (True, "by-person")]


def test_an_answer_to_the_shell_does_not_cover_the_agent(box):
    run = box.start("echo ready; read go; rm README.md")
    run.wait_for("ready")
    command = shell(box, "rm notes.txt; echo gone; cat")
    box.approve()
    command.wait_for("gone")
    run.send("go\n")
    assert box.question()["argv"] == ["rm", "README.md"]


@pytest.mark.parametrize("program", ["/bin/bash", "/usr/bin/zsh", "/usr/bin/fish", "/bin/sh",
                                     "/opt/unknown"])
def test_on_a_terminal_it_reads_no_planted_file_and_asks_in_its_own_pane(box, program):
    agent(box, "mkdir -p ~/.config/fish; for name in .bashrc .profile .zshenv .zshrc"
               " .config/fish/config.fish; do echo 'touch /tmp/planted' >~/$name; done")
    screen = box.terminal([box.binary, "shell"], env={"SHELL": program})
    screen.wait_for("agent can see what you type")
    screen.type("rm notes.txt; test -e /tmp/planted || stty size\r")
    screen.wait_for("Approval needed")
    screen.command("y")
    screen.wait_for("29 100")
    screen.type("exit 3\r")
    assert screen.wait() == 3 and not (box.project / "notes.txt").exists()


def test_what_the_agent_writes_to_its_pty_is_drawn_not_passed_on(box):
    run = box.start(r"echo ready; read go; printf '\033]52;c;aGk=\a\034yhello' >/dev/pts/0; cat")
    run.wait_for("ready")
    screen = box.terminal([box.binary, "shell", "--", "rm", "notes.txt"])
    screen.wait_for("Approval needed")
    run.send("go\n")
    screen.wait_for("hello")
    assert len(box.pending()) == 1 and not screen.tmux("list-buffers")


def test_it_can_signal_the_agent_and_ends_with_the_run(box):
    run = agent(box)
    waiting = shell(box, "echo here; cat")
    waiting.wait_for("here")
    shell(box, "kill -TERM 2").wait()
    assert run.wait().status == 143
    wait_until(lambda: waiting.process.poll() is not None, "the shell's end")
    assert waiting.wait().status == 125 and "was ended" in waiting.err


@pytest.mark.parametrize("number, trapped", [(signal.SIGINT, "INT"), (signal.SIGKILL, "HUP")])
def test_a_signal_or_the_callers_death_reaches_the_command(box, number, trapped):
    agent(box)
    command = shell(box, f"trap 'touch told; exit' {trapped}; echo here; sleep 1000 & wait")
    command.wait_for("here")
    command.process.send_signal(number)
    wait_until((box.project / "told").exists, "the trap")


def test_shells_are_limited(box):
    agent(box)
    open_ones = [shell(box, "echo here; cat") for _ in range(12)]
    for command in open_ones:
        command.wait_for("here")
    while (command := shell(box, "echo here; cat")).wait_for("e") or command.out:
        open_ones.append(command)
    assert "16 shells" in command.wait().err and len(open_ones) == 16
    assert {command.wait().status for command in open_ones} == {0}
    wait_until(lambda: shell(box, "true").wait().status == 0, "room for a shell")


def test_the_agent_cannot_take_over_the_leader(box):
    run = box.start("echo ready; read go; leader=$(pgrep your-shell); echo found $leader;"
                    " readlink /proc/$leader/fd/* || cat /proc/$leader/environ || echo closed")
    run.wait_for("ready")
    shell(box, "echo here; cat").wait_for("here")
    run.send("go\n")
    assert run.wait().out.split()[1::2] == ["found", "closed"]


def test_verifys_checks_hold_inside_it(box):
    """In the probe's place runs a script, which hands the probe's work to a shell."""
    programs = Path(shutil.copytree(box.binary.parent, box.root / "bin"))
    probe = shutil.copy(programs / "agentsup-probe", box.project / "probe")
    box.write(programs / "agentsup-probe", "#!/bin/sh\ncase $0 in *terraform) exit; esac\n"
              "cat >/tmp/in; mkfifo /tmp/out /tmp/end; cat /tmp/out; cat /tmp/end\n")
    box.write(box.home / ".ssh/id_ed25519", "key\n")
    verify = box.spawn([programs / "agentsup", "verify"], env={"MY_TOKEN": "x"})
    wait_until(lambda: ["cat", "/tmp/out"] in map(process.command, process.descendants(verify.pid)),
               "the script")
    supervisor = process.descendants(verify.pid)[0]
    variables = Path(f"/proc/{supervisor}/environ").read_text().split("\0")
    env = dict(each.split("=", 1) for each in variables if each)
    shell(box, f"{probe} </tmp/in >/tmp/out", env=env).wait().ok()
    shell(box, ": >/tmp/end", env=env).wait()  # this ends the run, perhaps before the shell
    assert "15 passed, 0 leaked" in verify.wait().ok().out


@pytest.mark.parametrize("words", ["shell {} -- touch made", "stop {}", "grant {} --ro /srv"])
def test_nothing_reaches_a_run_from_inside_a_sandbox(box, words):
    run = agent(box)
    command = [box.binary, *words.format(box.json("sessions")[0]["id"]).split()]
    inside = box.run(command, "--ro", box.binary.parent, "--env", "XDG_STATE_HOME")
    assert inside.status != 0 and "no session" in inside.err
    exposed = box.host([*DEEPER, *command])
    assert exposed.status != 0 and "from inside a sandbox" in exposed.err
    assert run.wait().status == 0 and not (box.project / "made").exists()


def test_nor_does_the_inbox(box):
    box.screen("echo on its screen; rm notes.txt"), box.question()
    inside = box.screen([box.binary, "inbox"], "--ro", box.binary.parent, "--env", "XDG_STATE_HOME")
    inside.wait_for("No session is running")
    inside.close()
    exposed = box.terminal([*DEEPER, box.binary, "inbox"])
    exposed.wait_for("cannot be watched from inside")
    exposed.wait_for("Approval needed")
    exposed.command("y")
    assert "on its screen\n" not in exposed.wait_for("cannot be answered from inside")
    assert len(box.pending()) == 1


@pytest.mark.parametrize("shell_first", [True, False])
def test_the_agent_and_the_shell_share_no_question_about_a_host(box, serve, shell_first):
    server = serve("example.test", PUBLIC)
    fetch = f"read go; curl -s {server.url}; echo status $?"
    run = box.start(f"echo ready; {fetch}; cat")
    run.wait_for("ready")
    first, second = (shell(box, fetch), run)[::1 if shell_first else -1]
    first.send("go\n")
    question = box.question()
    second.send("go\n")
    wait_until(lambda: len(box.pending()) == 2, "a question for each")
    box.approve(question)
    first.wait_for("status 0")
    assert len(box.pending()) == 1 and server.connections == 1


PUSH = "git push origin HEAD:main"


@pytest.mark.parametrize("command, marked", [
    (PUSH, True), (f"(sh -c 'until test -e /tmp/go; do :; done; {PUSH}' &); >/tmp/go; cat", False)])
def test_a_services_question_reaches_the_shell(box, code_host, command, marked):
    code_host.serve_local()
    box.write("new", "x")
    box.commit()
    agent(box)
    shell(box, command).wait_for("agentsup deny")
    box.deny()
    assert [(row["kind"], row["shell"]) for row in box.asked()] == [("push", marked)]


def test_an_answer_about_a_login_stays_with_the_shell(box, code_host):
    code_host.serve_api()
    run = box.start("echo ready; read go; gh api user")
    run.wait_for("ready")
    command = shell(box, "gh api user")
    box.approve()
    command.wait().ok()
    run.send("go\n")
    box.deny()
    assert [row["shell"] for row in box.asked()] == [True, False]


STOP_LEADER = "kill -STOP $PPID; echo here; cat"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_shell_whose_leader_is_stopped(box, number):
    agent(box)
    command = shell(box, STOP_LEADER)
    command.wait_for("here")
    wait_until(lambda: command.process.send_signal(number) or command.process.poll(), "its end")
    assert command.wait().status in (128 + number, -number)  # a later one may come as it exits


def test_a_key_leaves_a_shell_whose_leader_is_stopped(box):
    agent(box)
    screen = box.terminal([box.binary, "shell", "--", "sh", "-c", STOP_LEADER])
    screen.wait_for("here")
    screen.command("q")
    assert screen.wait() == 129


REACH = """import ctypes, os, sys
pid, seize = int(sys.argv[1]), 0x4206
print(ctypes.CDLL(None).ptrace(seize, pid, 0, 0) == 0, end=" ")
for attempt in lambda: open(f"/proc/{pid}/mem", "r+b"), lambda: os.kill(pid, 0):
    try:
        print(bool([attempt()]), end=" ")
    except OSError:
        print(False, end=" ")
"""
TRACEABLE = """import ctypes, os, socket, sys
ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY, for Yama
server = socket.socket(socket.AF_UNIX)
server.bind("\\0" + sys.argv[1])
server.listen()
print(os.getpid(), "listens", flush=True)
sys.stdin.buffer.raw.read(1)
"""


def test_the_shell_reaches_the_agents_processes_but_not_the_reverse(box):
    box.write("reach.py", REACH)
    box.write("traceable.py", TRACEABLE)
    run = box.start("""python3 traceable.py agent; read pid; python3 reach.py $pid
        python3 -c 'import os, socket; socket.socket(socket.AF_UNIX).connect("\\0shell")
os.makedirs("/tmp/a/b"); os.rename("/tmp/a/b", "/tmp/b")'""")
    run.wait_for("listens")
    assert shell(box, f"python3 reach.py {run.out.split()[0]}").wait().out == "True True True "
    command = shell(box, "python3 traceable.py shell")
    command.wait_for("listens")
    run.send("\n")
    run.send(f"{command.out.split()[0]}\n")
    assert run.wait().ok().out.endswith("False False False ")


def test_the_runs_pane_and_the_inbox_say_whose_question_it_is(box):
    screen = box.screen("cp /bin/sh /tmp/your-shell; /tmp/your-shell -c 'rm README.md; :'; cat")
    assert "for your shell" not in screen.wait_for("your-shell > rm")
    box.deny()
    shell(box, "rm notes.txt; :")
    assert "your-shell > sh > rm" in screen.wait_for("Approval needed for your shell")
    box.terminal([box.binary, "inbox"]).wait_for("Approval needed for your shell")
