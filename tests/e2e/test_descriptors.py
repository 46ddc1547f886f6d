"""Descriptors run out, in the caller or in agentsup. Nothing is lost, and the run recovers."""

import json
import resource

import pytest

from harness import process, wait_until
from harness.flood import Flood

OUT_OF_THEM = "out of file descriptors (the limit is"
RULES = ["--rule", "deny write notes.txt ancestor sh", "--rule", "deny exec uname ancestor sh",
         "--rule", "deny connect mock.example.com ancestor sh"]

# For each line of input, a new child tries one call of each kind and reports the errnos.
PROBER = """if True:
    import errno, json, os, socket, sys
    address = socket.gethostbyname("mock.example.com"), 80
    def opened(name, flags): os.close(os.open(name, flags, 0o666))
    def umask():
        if os.umask(0o77) != 0o22: raise OSError(errno.EINVAL, "")
    calls = {
        "umask": umask,
        "ruled": lambda: opened("notes.txt", os.O_WRONLY | os.O_TRUNC),
        "exec": lambda: os.execv("/usr/bin/uname", ["uname"]),
        "connect": lambda: socket.socket().connect(address),
        "delete": lambda: os.unlink("src/main.c"),
        "create": lambda: opened(f"new{turn}", os.O_WRONLY | os.O_CREAT),
        "empty": lambda: opened(f"old{turn}", os.O_WRONLY | os.O_TRUNC),
    }
    print("ready", flush=True)
    for turn, _ in enumerate(sys.stdin):
        if os.fork() == 0:
            results = dict.fromkeys(calls, "ok")
            for name, call in calls.items():
                try: call()
                except OSError as error: results[name] = errno.errorcode[error.errno]
            print(json.dumps(results), flush=True)
            os._exit(0)
        os.wait()
        print("turn", turn, "done", flush=True)
"""
NORMAL = {"umask": "ok", "ruled": "EPERM", "exec": "EPERM", "connect": "EPERM", "delete": "EPERM",
          "create": "ok", "empty": "ok"}


def set_limit(pid, soft):
    resource.prlimit(pid, resource.RLIMIT_NOFILE,
                     (soft, resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]))


class Prober:
    def __init__(self, box, serve, turns):
        self.box, self.server, self.turn = box, serve(port=80), 0
        for turn in range(turns):
            box.write(f"old{turn}", "unsaved")
        self.before = box.snapshot()
        self.run = box.spawn(box.argv(["sh", "-c", 'python3 -c "$0"; exit', PROBER], *RULES))
        self.run.wait_for("ready")

    def probe(self):
        """Every call does what it always does, or fails with no effect. Returns the errnos."""
        turn, project = self.turn, self.box.project
        self.turn += 1
        self.run.send("\n")
        self.run.wait_for(f"turn {turn} done")
        results = json.loads(self.run.out.splitlines()[-2])
        for name, result in results.items():
            assert result in (NORMAL[name], "ENFILE", "EPERM"), (turn, results)
        assert results["umask"] == "ok"
        assert (project / f"new{turn}").exists() == (results["create"] == "ok")
        left = "" if results["empty"] == "ok" else "unsaved"
        assert (project / f"old{turn}").read_text() == left
        return results

    def assert_all_can_be_undone(self):
        self.run.wait().ok()
        assert not self.server.connections
        self.box.cli("undo", "--yes").ok()
        assert self.box.snapshot() == self.before


def test_at_every_limit_a_call_is_judged_whole_or_refused(box, serve):
    prober = Prober(box, serve, turns=80)
    pid, seen = prober.run.pid, []
    used = len(process.descriptors(pid))
    for limit in [8, *range(used - 4, used + 60)]:
        set_limit(pid, limit)
        seen.append(prober.probe())
        wait_until(lambda: process.is_idle(pid), f"no busy loop at a limit of {limit}")
    assert set(seen[0].values()) == {"ok", "ENFILE"}
    assert prober.run.err.count(OUT_OF_THEM) == 1 and f"prlimit --pid {pid}" in prober.run.err
    set_limit(pid, 1024)
    assert prober.probe() == NORMAL
    prober.assert_all_can_be_undone()


def test_with_too_few_even_to_poll_nothing_spins(box):
    run = box.start("echo ready; read go; true >first; read go; echo a >new; cat new")
    run.wait_for("ready")
    set_limit(run.pid, 0)
    run.send("\n")
    wait_until(lambda: process.is_idle(run.pid), "no busy loop")
    set_limit(run.pid, 1024)
    run.send("\n")
    assert run.wait().ok().out == "ready\na\n"


def test_open_questions_that_fill_the_table_can_still_be_answered(box):
    flood = Flood(box, "threads", workers=300, calls=300)
    run = box.spawn(["prlimit", "--nofile=256", *box.argv(flood.script, "--on-ask", "wait")])
    run.wait_for(OUT_OF_THEM)
    wait_until(lambda: process.is_idle(run.pid), "every call to be asked about or refused")
    allowed = box.approve()
    assert wait_until(flood.missing, "the allowed delete") == [allowed["target"]]


def test_k_needs_no_descriptor(box):
    screen = box.screen("rm notes.txt; echo status $?; read end")
    screen.wait_for("Approval needed")
    set_limit(screen.pid, 8)
    screen.command("k")
    screen.wait_for("status 137")
    assert (box.project / "notes.txt").exists()


def test_an_answer_from_outside_waits_for_a_descriptor(box):
    run = box.start("rm notes.txt")
    question = box.question()
    set_limit(run.pid, 8)
    answer = box.spawn([box.binary, "approve", question["id"]])
    wait_until(lambda: any("socket" in name for name in process.open_files(answer.pid)))
    wait_until(lambda: process.is_idle(answer.pid) and process.is_idle(run.pid), "no busy loop")
    set_limit(run.pid, 1024)
    answer.wait().ok()
    run.wait().ok()
    assert not (box.project / "notes.txt").exists()


@pytest.mark.parametrize("limit", [16, 255])
def test_too_low_a_hard_limit_is_named_at_start(box, limit):
    result = box.host(["prlimit", f"--nofile={limit}", *box.argv("touch new")])
    assert result.status == 125 and f"the hard limit is {limit}: raise it" in result.err
    assert not (box.project / "new").exists()


@pytest.mark.parametrize("limits, inside", [("16:256", "256"), ("300:1000", "300")])
def test_a_low_soft_limit_is_enough(box, limits, inside):
    command = box.argv("echo a >new; rm new; ulimit -n")
    result = box.host(["prlimit", f"--nofile={limits}", *command]).ok()
    assert (result.out, result.err) == (f"{inside}\n", "")


AT_THE_CALLERS_LIMIT = """if True:
    import errno, os, resource
    def attempt(call, *args):
        try: call(*args)
        except OSError as error: return errno.errorcode[error.errno]
        return "ok"
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    for name in "notes.txt", "new", "link":
        for flags in os.O_TRUNC, os.O_APPEND:
            print(name, attempt(os.open, name, os.O_WRONLY | os.O_CREAT | flags))
    print(attempt(os.open, ".", os.O_WRONLY | os.O_TMPFILE), os.path.exists("target"))
    print(attempt(os.mkdir, "a"), attempt(os.rename, "a", "b"), attempt(os.rmdir, "b"))
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(attempt(os.open, "new", os.O_WRONLY | os.O_CREAT | os.O_EXCL), attempt(os.unlink, "new"))
"""


def test_at_the_callers_limit_calls_fail_as_natively_and_leave_no_trace(box):
    (box.project / "link").symlink_to("target")
    before = box.snapshot()
    command = ["python3", "-c", AT_THE_CALLERS_LIMIT]
    assert box.run(command).ok().out == box.host(command).ok().out
    assert box.snapshot() == before
    box.write("notes.txt", "edited afterwards")
    box.write("new", "made afterwards")
    before = box.snapshot()
    box.cli("undo", "--yes")
    assert box.snapshot() == before
