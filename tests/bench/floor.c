/* tests/bench/floor.c - run a command with agentsup's filter, and let every trapped call go on at
 * once. No supervisor that traps these calls can cost less. */
#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/gate/gate.h"

#define SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL
#define WAIT_KILLABLE_RECV (1UL << 5)

static _Noreturn void fail(const char *what)
{
    perror(what);
    _exit(125);
}

/* Started before the filter is loaded, which binds only the thread that loads it. */
static void *serve(void *handover)
{
    struct pollfd listener = {.events = POLLIN};
    if (read(*(int *)handover, &listener.fd, sizeof listener.fd) != sizeof listener.fd)
        fail("receive the listener");
    ioctl(listener.fd, SET_FLAGS, SYNC_WAKE_UP);
    while (poll(&listener, 1, -1) > 0 || errno == EINTR) {
        struct seccomp_notif notif = {0};
        if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &notif) < 0)
            continue;
        struct seccomp_notif_resp go_on = {.id = notif.id,
                                           .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
    }
    fail("poll the listener");
}

static int load_filter(void)
{
    struct sock_fprog filter;
    struct err e;
    if (!gate_filter(&filter, &e))
        fail(e.text);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        fail("give up new privileges");
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE_RECV, &filter);
    free(filter.filter);
    return listener;
}

int main(int argc, char **argv)
{
    int handover[2], status;
    pthread_t thread;
    pid_t child;
    if (argc < 2) {
        fputs("usage: agentsup-floor COMMAND [ARG...]\n", stderr);
        return 2;
    }
    if (pipe(handover) < 0 || (errno = pthread_create(&thread, NULL, serve, &handover[0])))
        fail("start a thread");
    int listener = load_filter();
    if (listener < 0 || write(handover[1], &listener, sizeof listener) < 0)
        fail("load the filter");
    if ((errno = posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ)) ||
        waitpid(child, &status, 0) < 0)
        fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
