"""More questions than anybody can answer: scenarios that the tests run at two sizes."""

import re
from collections import Counter

from . import process
from .box import Box, Row
from .waiting import wait_until

OPEN_MOST = 1000
TOO_MANY = "1000 questions are open"
DESCRIPTORS_MOST = OPEN_MOST + 2 * 1024 + 400  # questions, cached callers, and denials
PATIENCE = 240.0

# flood threads|processes WORKERS CALLS [PADDING...]: delete f0, f1 and so on, one question each.
SOURCE = r"""
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct { atomic_int next, deleted, denied, other; } *count;
static int calls;

static void *work(void *unused)
{
    for (int i; (i = count->next++) < calls;) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        ++*(unlink(name) == 0 ? &count->deleted : errno == EPERM ? &count->denied : &count->other);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int threads = strcmp(argv[1], "threads") == 0, workers = atoi(argv[2]);
    pthread_t *ids = calloc(workers, sizeof *ids);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    calls = atoi(argv[3]);
    count = mmap(0, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    close(2);
    for (int i = 0; i < workers; i++) {
        pid_t pid = threads ? (pthread_create(&ids[i], &small, work, 0) ? -1 : 1) : fork();
        if (pid < 0)
            return puts("cannot start a worker"), 1;
        if (pid == 0)
            _exit(work(0) != 0);
    }
    for (int i = 0; i < workers; i++)
        threads ? pthread_join(ids[i], 0) : wait(0);
    printf("deleted %d denied %d other %d\n", count->deleted, count->denied, count->other);
    return 0;
}
"""


class Flood:
    """`calls` files of the person's, and a command whose workers each delete the next one."""

    def __init__(self, box: Box, how: str, workers: int, calls: int, padding: str = "") -> None:
        self.box, self.calls = box, calls
        for number in range(calls):  # links, which are quick to make and to clear away
            (box.project / f"f{number}").hardlink_to(box.project / "notes.txt")
        program = box.compile("flood", SOURCE)
        self.script = f"{program} {how} {workers} {calls} {padding}; echo status $?; read end"

    def missing(self) -> list[str]:
        paths = (self.box.project / f"f{number}" for number in range(self.calls))
        return [str(path) for path in paths if not path.exists()]

    def wait_until_all_asked(self, pid: int) -> list[Row]:
        """Every call has its question open, or was turned away. Returns the open ones."""
        def settled() -> list[Row]:
            if not process.is_idle(pid):
                return []
            denied = self.box.cli("log", "--json", "--asked", "--verdict", "deny").stdout
            rows = self.box.pending()
            return rows if denied.count(b"\n") + len(rows) >= self.calls else []

        return wait_until(settled, f"{self.calls} questions", PATIENCE)

    def verdicts(self) -> Counter:
        return Counter((row["verdict"], row["by"], row["message"]) for row in self.box.asked())


def assert_bounded(pid: int, descriptors: int, mib: int) -> None:
    assert len(process.descriptors(pid)) < descriptors
    assert process.peak_kib(pid) < mib << 10 or process.is_sanitized(pid)


def with_no_screen(box: Box, how: str, workers: int, calls: int, denials: int) -> None:
    """One question is allowed and some are denied. SIGTERM ends any that are left."""
    flood = Flood(box, how, workers, calls)
    run = box.start(flood.script)
    questions = flood.wait_until_all_asked(run.pid)
    assert len(questions) == OPEN_MOST and flood.missing() == []
    run.wait_for(f"{TOO_MANY}, so further ones are denied: answer them, or end what asks")
    assert_bounded(run.pid, descriptors=DESCRIPTORS_MOST, mib=40)

    allowed = box.approve(questions.pop(OPEN_MOST // 2))
    wait_until(flood.missing, "the allowed delete")
    for question in questions[:denials]:
        box.deny(question)
    left = len(questions) - denials
    if left:
        run.process.terminate()
    else:
        run.wait_for(f"deleted 1 denied {calls - 1} other 0")
    run.wait()
    assert flood.missing() == [allowed["target"]]
    assert flood.verdicts() == Counter({
        ("allow", "person", None): 1, ("deny", "person", None): denials,
        ("withdrawn", None, "the run was told to stop"): left,
        ("deny", "error", TOO_MANY): calls - OPEN_MOST})


def on_a_screen(box: Box, how: str, workers: int, calls: int) -> None:
    """`y` allows the one file that is shown, `k` kills who asks, and Ctrl-C ends the rest."""
    flood = Flood(box, how, workers, calls)
    screen = box.screen(f"trap : INT; {flood.script}")
    screen.wait_for("Approval needed", PATIENCE)
    screen.type("yyy")
    flood.wait_until_all_asked(screen.pid)
    shown = re.search(r"Delete (f\d+)", screen.wait_for(f"(1 of {OPEN_MOST},"))[1]
    assert_bounded(screen.pid, descriptors=DESCRIPTORS_MOST, mib=40)
    assert flood.missing() == []

    held = len(process.descriptors(screen.pid))
    screen.command("y")
    screen.wait_for(f"(1 of {OPEN_MOST - 1},")
    wait_until(flood.missing, "the allowed delete")
    screen.command("Tab")  # a question that the person went to can be answered at once
    screen.wait_for(f"(2 of {OPEN_MOST - 1},")
    screen.command("k")
    if how == "processes":
        screen.wait_for(f" of {OPEN_MOST - 2},")
        screen.keys("C-c")
    screen.wait_for("status 130" if how == "processes" else "status 137")
    screen.wait_gone("Approval needed")
    wait_until(lambda: len(process.descriptors(screen.pid)) < held - 900, "descriptors to close")
    screen.keys("Enter")
    assert screen.wait() == 0
    assert flood.missing() == [str(box.project / shown)]
    assert flood.verdicts() == {("allow", "person", None): 1, ("deny", "person", None): 1,
                                ("withdrawn", None, None): OPEN_MOST - 2,
                                ("deny", "error", TOO_MANY): calls - OPEN_MOST}


def with_nobody_to_ask(box: Box, calls: int) -> None:
    """One process is denied again and again, and lives on."""
    flood = Flood(box, "threads", 4, calls)
    run = box.spawn(box.argv(flood.script))
    most = 0

    def finished() -> bool:
        nonlocal most
        most = max(most, len(process.descriptors(run.pid)))
        return "status" in run.out

    wait_until(finished, "the flood to end", PATIENCE)
    assert f"deleted 0 denied {calls} other 0" in run.out
    assert most < 400
    assert_bounded(run.pid, descriptors=400, mib=40)
    run.wait()
    assert flood.missing() == []
    assert flood.verdicts() == {("deny", "no-terminal", None): calls}


def with_huge_arguments(box: Box, calls: int) -> None:
    """Each question holds a command line of 100,000 words."""
    flood = Flood(box, "threads", calls, calls, padding="$(seq 100000)")
    run = box.start(flood.script)
    run.wait_for("the open questions fill 64 MiB, so further ones are denied")
    wait_until(lambda: process.is_idle(run.pid), "every call to be asked about", PATIENCE)
    assert_bounded(run.pid, descriptors=400, mib=400)
    assert run.err.count("answer with") < 20
    run.process.terminate()
    run.wait()
    assert flood.missing() == []
