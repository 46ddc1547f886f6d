"""A fault on any thread restores the terminal, ends agentsup by its signal, and ends the sandbox.

The test holds the other end of the pty itself, so that it sees every byte and its order."""

import ctypes
import os
import re
import select
import signal
import subprocess
import termios
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from harness import wait_until
from harness.box import words
from harness.process import descendants, is_running

KINDS = ("main", "gate", "log", "net", "lookup", "recorder", "worker", "stream")
WORKERS = 5
FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS")
CRASHES = {"null": signal.SIGSEGV, "overflow": signal.SIGSEGV, "fortify": signal.SIGABRT,
           "memory": signal.SIGABRT}

# Each pair sets a mode on the user's terminal, and undoes it.
MODES = [(b"\033[" + on, b"\033[" + off) for on, off in (
    (b"?1049h", b"?1049l"), (b"?25l", b"?25h"), (b"?7l", b"?7h"), (b"?1h", b"?1l"),
    (b"?1002h", b"?1002l"), (b"?1006h", b"?1006l"), (b"?1004h", b"?1004l"), (b"?2004h", b"?2004l"),
    (b"?2026h", b"?2026l"), (b">4;2m", b">4m"), (b">1u", b"<u"), (b"5 q", b"0 q"),
    (b"22;2t", b"23;2t"))]
SET_MODES = (r"printf '\033[?25l\033[?1h\033[?1002h\033[?1004h\033[>4;2m\033[>1u\033[5 q"
             r"\033]2;inner\a'; ")
LAST_BYTES = re.compile(rb"\033\[\?1049l(\033\[23;0;0t)?\Z")  # xterm's rmcup

# What the command must do for a kind of thread to exist. The others always do.
STARTS = {
    "lookup": 'curl -s "$URL" >/dev/null; ',
    "worker": "echo more >>big; mv tree moved; rm -r moved & git reset --hard & ",
}
REST = "sleep 1000 & exec cat"
DRAW = "sleep 1000 & exec od -v -w32 /dev/urandom"


@pytest.fixture(scope="session")
def crash_library(stage):
    library = stage / "tmp/crash.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library,
                    Path(__file__).with_name("faulty") / "crash.c", "-ldl"], check=True)
    return library


class Run:
    """agentsup on a pty. Its stderr goes to a file, which takes a stream thread."""

    def __init__(self, box, argv, env):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (50, 160))
        self.settings = termios.tcgetattr(self.slave)
        self.output = b""
        self.stderr = box.root / "stderr"
        with self.stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                words(["prlimit", "--core=0", "--stack=8388608", "setsid", "--ctty", *argv]),
                stdin=self.slave, stdout=self.slave, stderr=stderr, cwd=box.project, env=env)

    def read(self):
        ready = select.select([self.master], [], [], 0)[0]
        if ready:
            self.output += os.read(self.master, 1 << 16)
        return ready

    def wait_until(self, condition, what):
        def check():
            self.read()
            return condition()

        return wait_until(check, lambda: f"{what}:\n{self.stderr.read_text()}{self.output[-500:]}")

    def wait_until_ready(self):
        self.wait_until(lambda: all(on in self.output for on, _ in MODES), "the modes to be set")
        assert termios.tcgetattr(self.slave) != self.settings
        self.wait_until(lambda: len(descendants(self.process.pid)) >= 3, "the command's child")
        self.inside = descendants(self.process.pid)

    def threads(self):
        """The ids of the threads of each kind."""
        found = {}
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                name = (task / "comm").read_text().strip()
                kind = ("main" if int(task.name) == self.process.pid
                        else "worker" if name.endswith("worker") else name)
                found.setdefault(kind, []).append(int(task.name))
        return found

    def thread(self, kind, index=0):
        self.wait_until(lambda: len(self.threads().get(kind, [])) > index, f"a {kind} thread")
        return sorted(self.threads()[kind])[index]

    def send(self, thread, number):
        assert ctypes.CDLL(None).tgkill(self.process.pid, thread, int(number)) == 0

    def wait_until_main_is_blocked(self):
        """With nobody reading, the pty fills and the main thread stops in the middle of a frame."""
        wait_until(lambda: not select.select([], [self.slave], [], 0)[1], "the pty to fill")

    def assert_ended(self, *numbers):
        assert -self.process.returncode in numbers
        assert termios.tcgetattr(self.slave) == self.settings
        wait_until(lambda: not any(map(is_running, self.inside)), "everything inside to die")

    def assert_restored(self, *numbers):
        self.wait_until(lambda: self.process.poll() is not None, "agentsup to die")
        while self.read():
            pass
        self.assert_ended(*numbers)
        assert [on for on, off in MODES if self.output.rfind(on) > self.output.rfind(off)] == []
        assert LAST_BYTES.search(self.output), self.output[-300:]
        regions = re.findall(rb"\033\[([\d;]*)r", self.output)
        assert regions[-1] in (b"", b"1;50"), "a scroll region was left on"

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)


@pytest.fixture
def start(box, serve, crash_library):
    """start(*kinds, then=, crash=) gives a Run that has those kinds of thread."""
    with ExitStack() as runs:
        def start(*kinds, then=REST, crash=None):
            server = serve()
            if "worker" in kinds:
                for number in range(200):
                    box.write(f"tree/{number % 7}/{number}", "mine")
                box.write("big", bytes(1 << 20))
                box.write("README.md", "unsaved")
            # A sanitizer would report the fault that the test asks for, and exit in its own way.
            unhandled = "".join(f":handle_{name}=0" for name in ("segv", "sigbus", "sigfpe"))
            env = box.env | {
                "TERM": "xterm-256color", "TSAN_OPTIONS": box.env["TSAN_OPTIONS"] + unhandled,
                "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + unhandled + ":verify_asan_link_order=0"}
            if crash:
                env |= {"LD_PRELOAD": str(crash_library), "CRASH_WAY": crash}
            script = SET_MODES + "".join(STARTS.get(kind, "") for kind in kinds) + then
            argv = box.argv(script, "--allow-host", server.target, "--env", f"URL={server.url}")
            run = runs.enter_context(closing(Run(box, argv, env)))
            run.wait_until_ready()
            return run

        yield start


def test_no_kind_of_thread_is_left_out(start):
    run = start(*KINDS)
    run.thread("worker", WORKERS - 1)
    run.wait_until(lambda: set(run.threads()) == set(KINDS), "just the known kinds of thread")


@pytest.mark.parametrize("kind, name", [
    *((kind, name) for kind in ("main", "gate") for name in FAULTS),
    *((kind, "SIGSEGV") for kind in KINDS[2:])])
def test_a_fault_signal(start, kind, name):
    run = start(kind)
    run.send(run.thread(kind), signal.Signals[name])
    run.assert_restored(signal.Signals[name])


@pytest.mark.parametrize("kind, index", [
    *((kind, 0) for kind in KINDS), *(("worker", index) for index in range(1, WORKERS))])
def test_a_stack_overflow(start, kind, index):
    run = start(kind, crash="overflow")
    run.send(run.thread(kind, index), signal.SIGRTMAX)
    run.assert_restored(signal.SIGSEGV)


@pytest.mark.parametrize("kind", ["main", "gate"])
@pytest.mark.parametrize("crash", ["null", "fortify", "memory"])
def test_a_real_crash(start, kind, crash):
    run = start(crash=crash, then="sleep 1000 & while :; do echo x >mine; rm mine; echo x; done")
    run.send(run.thread(kind), signal.SIGRTMAX)
    run.assert_restored(CRASHES[crash])
    assert crash != "memory" or "out of memory" in run.stderr.read_text()


@pytest.mark.parametrize("kind", ["main", "gate", "recorder"])
def test_a_fault_in_the_middle_of_a_frame(start, kind):
    """The command goes on printing, so the main thread always has more to draw."""
    run = start(then=DRAW, crash="null")
    thread = run.thread(kind)
    run.wait_until_main_is_blocked()
    run.send(thread, signal.SIGRTMAX)
    run.assert_restored(signal.SIGSEGV)


@pytest.mark.parametrize("kinds", [("gate", "log"), ("main", "net"), ("net", "main")], ids="-".join)
@pytest.mark.parametrize("second", ["SIGSEGV", "SIGABRT"])
def test_two_faults_at_once(start, kinds, second):
    """The full pty holds the first fault's handler up until the second fault has been sent."""
    run = start(then=DRAW)
    threads = [run.thread(kind) for kind in kinds]
    run.wait_until_main_is_blocked()
    run.send(threads[0], signal.SIGSEGV)
    run.send(threads[1], signal.Signals[second])
    run.assert_restored(signal.SIGSEGV, signal.Signals[second])


def test_a_terminal_that_takes_no_output_does_not_keep_a_faulted_run_alive(start):
    run = start(then=DRAW)
    gate = run.thread("gate")
    termios.tcflow(run.slave, termios.TCOOFF)
    run.send(gate, signal.SIGSEGV)
    wait_until(lambda: run.process.poll() is not None, "agentsup to die")
    run.assert_ended(signal.SIGSEGV)
