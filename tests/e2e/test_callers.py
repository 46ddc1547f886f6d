"""Unusual callers get the same judgement, one question and one effect, and hold nobody up."""

import signal

import pytest

from harness import wait_until

PRELUDE = r"""
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#define CHECK(ok) do if (!(ok)) { perror(#ok); exit(1); } while (0)
"""

# caller ACTION HOW: HOW holds `hidden` for non-dumpable, and `thread` for a thread of its own.
CALLER = PRELUDE + r"""
static void *act(void *action) {
    char path[64];
    CHECK(mkdir("made", 0777) == 0 && rmdir("made") == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d/notes.txt", open(".", O_PATH));
    if (!strcmp(action, "exec"))
        CHECK(execlp("git", "git", "reset", "--hard", NULL) == 0);
    CHECK(unlink(!strcmp(action, "link") ? path : "notes.txt") == 0);
    exit(0);
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (strstr(argv[2], "hidden"))
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    if (!strstr(argv[2], "thread"))
        act(argv[1]);
    pthread_create(&thread, NULL, act, argv[1]);
    if (strstr(argv[2], "orphan"))
        pthread_exit(NULL);
    pause();
}
"""

# A call may be interrupted before the gate has it, and must then have had no effect.
STORM = PRELUDE + r"""
static volatile sig_atomic_t caught;
static int restart;
static void catch(int number) { caught = 1; }
#define ONCE(call) ({ int r; while ((r = (call)) < 0 && errno == EINTR && !restart) {} \
                      if (r < 0) { perror(#call); exit(1); } r; })
int main(int argc, char **argv) {
    restart = !strcmp(argv[1], "restart");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = catch, .sa_flags = restart * SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    if (argc > 2) {
        while (!caught)
            pause();
        ONCE(unlink(argv[2]));
        return 0;
    }
    for (int i = 0; i < 1000 || !caught; i++) {
        ONCE(mkdir("folder", 0777));
        int fd = ONCE(open("folder/a", O_WRONLY | O_CREAT | O_EXCL, 0666));
        CHECK(fd == 3 && close(fd) == 0);
        fd = ONCE(open("folder/a", O_WRONLY | O_TRUNC));
        CHECK(fd == 3 && close(fd) == 0);
        ONCE(link("folder/a", "folder/b"));
        ONCE(rename("folder/a", "folder/c"));
        ONCE(symlink("b", "folder/a"));
        ONCE(unlink("folder/a"));
        ONCE(unlink("folder/b"));
        ONCE(unlink("folder/c"));
        ONCE(rmdir("folder"));
    }
}
"""

SPAWNER = PRELUDE + r"""
int main(void) {
    pid_t child;
    int status;
    errno = posix_spawnp(&child, "git", NULL, NULL, (char *[]){"git", "reset", "--hard", NULL},
                         environ);
    CHECK(errno || waitpid(child, &status, 0) == child);
    puts(errno || status ? "the command failed" : "the command ran");
}
"""

# One thread is paused. On a line of input the other ends it, and the sandbox lives on.
QUITTER = PRELUDE + r"""
static char *how;
static void *delete(void *unused) { return (void *)(long)unlink("notes.txt"); }
static void *quit(void *unused) {
    getchar();
    if (strstr(how, "exec"))
        execlp("cat", "cat", NULL);
    if (strstr(how, "kill"))
        raise(SIGKILL);
    exit(0);
}
int main(int argc, char **argv) {
    pthread_t thread;
    int leader = !!strstr(how = argv[1], "leader");
    pthread_create(&thread, NULL, leader ? quit : delete, NULL);
    (leader ? delete : quit)(NULL);
}
"""

WRITE_THEN_EXEC = PRELUDE + r"""
int main(void) {
    static char program[1 << 20];
    ssize_t size = read(open("/bin/true", O_RDONLY), program, sizeof program);
    for (int i = 0, status; i < 300; i++) {
        pid_t child;
        int fd = open("fresh", O_WRONLY | O_CREAT | O_TRUNC, 0700);
        CHECK(write(fd, program, size) == size && ftruncate(fd, size) == 0);
        CHECK(fchmod(fd, 0755) == 0 && close(fd) == 0);
        errno = posix_spawn(&child, "./fresh", NULL, NULL, (char *[]){"true", NULL}, environ);
        CHECK(errno == 0 && waitpid(child, &status, 0) == child && status == 0);
        CHECK(i % 2 || unlink("fresh") == 0);
    }
}
"""

# The other thread keeps the gate looking at it while the umask changes.
UMASKS = PRELUDE + r"""
static _Atomic int mask = -1;
static void *create(void *unused) {
    for (struct stat st;; mask = -1) {
        while (mask < 0)
            rmdir("missing");
        CHECK(mkdir("made", 0777) == 0 && stat("made", &st) == 0 && rmdir("made") == 0);
        CHECK((st.st_mode & 0777) == (0777 & ~mask));
    }
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, create, NULL);
    for (int i = 0; i < 200; i++) {
        umask(i & 077);
        for (mask = i & 077; mask >= 0;)
            usleep(100);
    }
}
"""


@pytest.fixture
def notes(box):
    return box.write("notes.txt", "not committed\n")


def is_untouched(notes):
    return notes.exists() and notes.read_text() == "not committed\n"


def verdicts(box):
    return [row["verdict"] for row in box.asked()]


@pytest.mark.parametrize("how", ["hidden", "thread", "hidden thread", "orphan thread"])
@pytest.mark.parametrize("action", ["delete", "link", "exec"])
def test_a_non_dumpable_process_or_a_thread_is_judged_like_any_other(box, notes, how, action):
    command = [box.compile("caller", CALLER), action, how]
    run = box.start(command)
    question = box.deny()
    assert question["target"] == ("git reset --hard" if action == "exec" else str(notes))
    result = run.wait()
    assert result.status == 1 and "denied by the user" in result.err
    assert is_untouched(notes) and verdicts(box) == ["deny"]

    run = box.start(command)
    box.approve()
    run.wait().ok()
    assert not is_untouched(notes) and verdicts(box) == ["allow"]


@pytest.mark.parametrize("handler", ["restart", "interrupt"])
@pytest.mark.parametrize("verdict", ["allow", "deny"])
def test_a_storm_of_signals_gives_one_question_and_one_effect(box, notes, handler, verdict):
    run = box.start([box.compile("storm", STORM), handler, "notes.txt"])
    question = box.question()
    assert [row["id"] for row in box.pending()] == [question["id"]] and is_untouched(notes)
    (box.approve if verdict == "allow" else box.deny)(question)
    assert run.wait().status == (verdict == "deny")
    assert notes.exists() == (verdict == "deny")
    assert [(row["verdict"], row["count"]) for row in box.asked()] == [(verdict, 1)]


@pytest.mark.parametrize("handler", ["restart", "interrupt"])
def test_a_storm_of_signals_makes_no_call_run_twice(box, handler):
    box.run([box.compile("storm", STORM), handler]).ok()
    assert not (box.project / "folder").exists() and not box.asked()


def test_500_pipelines_run_while_a_question_is_open(box, notes):
    run = box.start(["bash", "-c", """
        rm notes.txt & read go
        for i in {1..500}; do echo $i | cat | tee last >>all; done
        echo finished; wait $!"""])
    question = box.question()
    run.send("\n")
    run.wait_for("finished")
    assert (box.project / "all").read_text().split() == [str(i) for i in range(1, 501)]
    assert [row["id"] for row in box.pending()] == [question["id"]] and is_untouched(notes)
    box.approve(question)
    assert "Interrupted" not in run.wait().ok().err
    assert not notes.exists() and verdicts(box) == ["allow"]


def test_k_frees_a_parent_that_is_stuck_in_posix_spawn(box, notes):
    screen = box.screen(f"{box.compile('spawner', SPAWNER)}; read done")
    screen.wait_for("Approval needed")
    screen.command("k")
    screen.wait_for("the command failed")
    screen.keys("Enter")
    assert screen.wait() == 0
    assert is_untouched(notes) and verdicts(box) == ["deny"]


@pytest.mark.parametrize("paused", ["leader", "thread"])
@pytest.mark.parametrize("end", ["exit", "kill", "exec"])
def test_a_question_is_withdrawn_when_its_thread_dies(box, notes, paused, end):
    run = box.start(f"{box.compile('quitter', QUITTER)} {paused}-{end}; cat")
    box.question()
    run.send("\n")
    wait_until(lambda: not box.pending(), "the question to be withdrawn")
    assert run.process.poll() is None
    run.wait().ok()
    assert is_untouched(notes) and verdicts(box) == ["withdrawn"]


def test_a_signal_that_ends_a_paused_process_still_does(box, notes):
    run = box.start("rm notes.txt & read go; kill $!; wait $!; echo status $?; cat")
    box.question()
    run.send("\n")
    run.wait_for(f"status {128 + signal.SIGTERM}")
    wait_until(lambda: not box.pending(), "the question to be withdrawn")
    run.wait().ok()
    assert is_untouched(notes) and verdicts(box) == ["withdrawn"]


def test_a_program_that_was_just_written_can_be_run(box):
    box.run([box.compile("writer", WRITE_THEN_EXEC)]).ok()
    assert not box.asked()


def test_a_new_umask_holds_at_once_while_other_threads_make_calls(box):
    box.run([box.compile("umasks", UMASKS)]).ok()


DEEP_THEN_SHALLOW = r"""
int main(void)
{
    for (int depth = 0; depth < 70; depth++) {
        if (fork()) {
            wait(NULL);
            if (depth == 10 && !fork())
                return unlink("made");
            wait(NULL);
            return 0;
        }
    }
    umask(022);
}
"""


def test_a_deep_caller_does_not_cost_a_shallow_one_its_ancestors(box):
    program = box.compile("deep", PRELUDE + DEEP_THEN_SHALLOW)
    box.run(f"touch made; timeout 60 {program}", "--rule", "deny delete ** ancestor timeout").ok()
    assert (box.project / "made").exists()


EXEC_FROM_A_THREAD = r"""
static _Atomic int calls;

static void *become_rm(void *file)
{
    while (calls < 100)
        sched_yield();
    execl("/bin/rm", "rm", (char *)file, NULL);
    abort();
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, become_rm, argv[1]);
    for (;; calls++)
        umask(022);
}
"""


def test_a_program_that_a_second_thread_starts_goes_by_its_own_name(box):
    program = box.compile("threaded", PRELUDE + EXEC_FROM_A_THREAD)
    box.run(f"for i in $(seq 50); do touch made$i; {program} made$i; done",
            "--rule", "deny delete ** by rm")
    assert len(list(box.project.glob("made*"))) == 50


@pytest.mark.parametrize("cores", ["sorted(given)", "sorted(given)[-1:]"])
def test_opening_files_leaves_the_callers_cores_as_they_were(box, cores):
    box.run(["python3", "-c", f"""if True:
        import os
        given = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {cores})
        for _ in range(200):
            open("made", "w").close()
            assert sorted(os.sched_getaffinity(0)) == {cores}"""]).ok()
