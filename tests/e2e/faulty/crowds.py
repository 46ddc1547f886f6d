"""Runs that are killed at random moments, and runs that share a store."""

import os
import random
import re
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness import TIMEOUT, snapshot, wait_until

from .disk import check_integrity
from .sweeps import differences, next_question

ASK = ("--rule", "ask delete file-*", "--rule", "ask exec touch")
FILES = [f"file-{number}" for number in range(4)]
# It leaves a daemon, and each step is a question. `touch` shows an exec that went through.
STEPS = "setsid sleep 1000 & echo agent >>notes.txt; " + "".join(
    f"rm {name}; touch {name}.ran; " for name in FILES) + "exit 0"


def processes_of(box):
    """Those outside the sandbox and in it, whose folder is the box's or whose mounts name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (str(box.root) in (process / "mountinfo").read_text()
                    or os.readlink(process / "cwd").startswith(str(box.root))):
                found.append((process / "cmdline").read_text().replace("\0", " "))
    return found


def descendants(pid):
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in (task / "children").read_text().split():
                found += [os.pidfd_open(int(child)), *descendants(child)]
    return found


def has_ended(pidfd):
    return bool(select.select([pidfd], [], [], 0)[0])


def answer_all(box, run, verdicts):
    """Returns the answers that agentsup confirmed, by question, and all that were given."""
    confirmed, given = {}, {}
    while question := next_question(run, len(given)):
        verdict = given[int(question)] = verdicts[len(given)]
        if box.cli("approve" if verdict == "allow" else "deny", question).status == 0:
            confirmed[int(question)] = verdict
    return confirmed, given


def kill_one(box, chance, delay):
    """Returns how long the run lived, and how many answers it had confirmed."""
    for name in FILES:
        box.write(name, f"my {name}\n")
    before, earlier = box.snapshot(), len(box.json("sessions"))
    mounts = Path("/proc/self/mountinfo").read_text()
    verdicts = chance.choices(["allow", "deny"], [3, 1], k=2 * len(FILES))
    started = time.monotonic()
    run = box.start(STEPS, *ASK)
    with ThreadPoolExecutor() as pool:
        answering = pool.submit(answer_all, box, run, verdicts)
        with suppress(subprocess.TimeoutExpired):
            run.process.wait(delay)
        lived = time.monotonic() - started
        family = descendants(run.pid)
        run.process.kill()
        confirmed, given = answering.result()
    assert run.wait().status in (0, -signal.SIGKILL), run.err
    wait_until(lambda: all(map(has_ended, family)) and not processes_of(box),
               lambda: f"the end of {processes_of(box)}")
    for pidfd in family:
        os.close(pidfd)
    assert Path("/proc/self/mountinfo").read_text() == mounts

    check_integrity(box)
    assert box.pending() == []
    began = box.json("sessions")[earlier:]
    rows = box.asked() if began else []
    decided = {row["id"]: row["verdict"] for row in rows if row["verdict"] != "withdrawn"}
    assert confirmed.items() <= decided.items() <= given.items()
    allowed = [Path(row["target"]).name for row in rows if row["verdict"] == "allow"]
    for name in FILES:
        assert (box.project / name).exists() or name in allowed
        assert not (box.project / f"{name}.ran").exists() or f"touch {name}.ran" in allowed
    if began:
        box.cli("undo", "--yes").ok()
    assert differences(box.snapshot(), before) == []
    return lived, len(confirmed)


def kill_rounds(box, rounds, seed=None):
    """Returns how many answers each round had got to."""
    seed = random.randrange(1 << 32) if seed is None else seed
    print(f"seed {seed}")
    chance = random.Random(seed)
    control = box.start("sleep 1000 & cat")
    wait_until(lambda: "sleep 1000 " in processes_of(box), "a sandboxed process to be seen")
    control.wait().ok()
    whole, answers = kill_one(box, chance, TIMEOUT)
    assert answers == 2 * len(FILES)
    # Squared, since set-up is short and has many stages.
    reached = [kill_one(box, chance, 1.2 * whole * chance.random() ** 2)[1] for _ in range(rounds)]
    box.run(["true"]).ok()
    assert os.listdir(box.state / "running") == []
    return reached


def work(box, number, rounds):
    """One person's day in a project of their own. Returns the ids of the questions."""
    project = box.home / f"project-{number}"
    questions = []
    for _ in range(rounds):
        for name in "mine", "notes":
            box.write(project / name, f"{name} of {number}\n")
        before = snapshot(project)
        run = box.start("echo agent >>notes; for i in 1 2 3 4 5; do /bin/true; done; rm mine",
                        cwd=project)
        questions.append(next_question(run))
        assert questions[-1], run.err
        box.cli("approve", questions[-1], "--remember", "session").ok()
        assert not re.search("locked|lost|denied|undone", run.wait().ok().err)
        box.cli("undo", "--yes", cwd=project).ok()
        assert snapshot(project) == before
    return questions


def eight_at_once(box, rounds):
    """Beside them, prune has a stream of old sessions to drop."""
    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work, box, number, rounds) for number in range(8)]
        while not all(worker.done() for worker in workers):
            old = box.write(box.state / "old/undo/1", "copy").parents[1]
            os.utime(old, (0, 0))
            (box.state / "sessions").mkdir(exist_ok=True)
            old = old.rename(box.state / "sessions" / os.urandom(5).hex())
            box.cli("prune").ok()
            assert not old.exists()
        questions = sorted(int(id) for worker in workers for id in worker.result())
    check_integrity(box)
    rows = [row for row in box.log("--all") if "project-" in row["cwd"]]
    assert [row["id"] for row in rows if row["by"] == "person"] == questions
    assert sum(row["target"] == "/bin/true" for row in rows) == 5 * 8 * rounds
    assert all(session["status"] == 0 for session in box.json("sessions"))
    assert os.listdir(box.state / "running") == []
