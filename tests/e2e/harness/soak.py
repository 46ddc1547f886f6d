"""Gated calls of every kind, round after round, while agentsup is watched for growth."""

from . import process
from .box import Box
from .servers import HttpServer
from .waiting import wait_until

# Reads how many more calls to make, makes at least as many, and prints the total so far.
SOURCE = r"""
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static long calls, round_;
static char a[64], b[64], folder[64];
static struct addrinfo *allowed, *denied;

static int check(const char *what, int result, int error)
{
    calls++;
    if (error ? result >= 0 || errno != error : result < 0) {
        printf("round %ld: %s gave %d: %m\n", round_, what, result);
        exit(1);
    }
    return result;
}
#define OK(call) check(#call, call, 0)
#define FAILS(call, error) check(#call, call, error)

static void *files(void *top)
{
    snprintf(a, sizeof a, "%s/a%ld", (char *)top, round_);
    snprintf(b, sizeof b, "%s/b%ld", (char *)top, round_);
    int fd = OK(open(a, O_WRONLY | O_CREAT | O_EXCL, 0600));
    OK(ftruncate(fd, 10));
    close(fd);
    close(OK(open(a, O_WRONLY | O_TRUNC)));
    OK(chmod(a, 0644));
    OK(link(a, b));
    OK(unlink(a));
    OK(rename(b, a));
    OK(unlink(a));
    FAILS(unlink(a), ENOENT);
    return NULL;
}

static void folders(void)
{
    snprintf(folder, sizeof folder, "d%ld", round_);
    OK(mkdir(folder, 0777));
    files(folder);
    OK(symlink("elsewhere", a));
    OK(unlink(a));
    OK(rmdir(folder));
    OK(rename("docs", "moved"));
    OK(rename("moved", "docs"));
}

static void dial(const struct addrinfo *to, int error)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    check("connect", connect(fd, to->ai_addr, to->ai_addrlen), error);
    close(fd);
}

static void others(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, files, "src");
    pthread_join(thread, NULL);
    pid_t pid;
    char *const commands[][3] = {{"/bin/true"}, {"/bin/rm", "README.md"}};
    for (int i = 0; i < 2; i++) {
        OK(-posix_spawn(&pid, commands[i][0], NULL, NULL, commands[i], NULL));
        waitpid(pid, NULL, 0);
    }
    dial(allowed, 0);
    dial(denied, EPERM);
}

int main(void)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo("mock.example.com", "80", &hints, &allowed) ||
        getaddrinfo("denied.example.com", "80", &hints, &denied))
        return 1;
    dup2(open("/dev/null", O_WRONLY), 2);
    for (long more; scanf("%ld", &more) == 1;) {
        for (long goal = calls + more; calls < goal; round_++) {
            files(".");
            files("/tmp");
            close(OK(open("notes.txt", O_WRONLY | O_APPEND)));
            FAILS(unlink("src/main.c"), EPERM);
            if (round_ % 2 == 0)
                folders();
            if (round_ % 20 == 0)
                others();
        }
        printf("made %ld\n", calls);
        fflush(stdout);
    }
    return 0;
}
"""
RULES = ["--rule", "deny delete src/main.c", "--allow-host", "mock.example.com",
         "--rule", "deny connect denied.example.com"]


def soak(box: Box, server: HttpServer, warm_up: int, calls: int, growth_kib: int) -> None:
    program = box.compile("soak", SOURCE)
    box.write("docs/page", "mine")
    before = box.snapshot()
    run = box.spawn(box.argv([program], *RULES))

    def make(count: int) -> tuple[int, int]:
        lines = run.out.count("\n")
        run.send(f"{count}\n")
        wait_until(lambda: run.out.count("\n") > lines or run.process.poll() is not None,
                   "the calls to be made", 1200)
        assert run.out.splitlines()[-1].startswith("made"), run.out + run.err[-2000:]
        wait_until(lambda: process.is_idle(run.pid), "agentsup to catch up")
        ours = [pid for pid in [run.pid, *process.descendants(run.pid)]
                if pid == run.pid or process.command(pid)[:1] == ["agentsup-git"]]
        return sum(map(process.heap_kib, ours)), len(process.descriptors(run.pid))

    heap, descriptors = make(warm_up)
    heap_after, descriptors_after = make(calls)
    print(f"{run.out.split()[-1]} calls: {heap} to {heap_after} KiB, "
          f"{descriptors} to {descriptors_after} descriptors")
    assert descriptors_after <= descriptors + 8
    assert heap_after <= heap + growth_kib or process.is_sanitized(run.pid)
    run.wait().ok()
    assert box.snapshot() == before
    assert server.connections and "lost" not in run.err
