/* supervisor/sandbox/sandbox.h - start a command inside the boundary.
 * Promises: the command runs with every layer in place, or not at all; if agentsup dies,
 *           everything inside dies.
 * Caller:   start it from the main thread, before any other thread exists. */
#pragma once

#include <sys/types.h>

#include "supervisor/net/inside.h"
#include "supervisor/sandbox/plan/kernelfs.h"
#include "supervisor/sandbox/plan/spec.h"

struct sandbox {
    pid_t init_pid; /* pid 1 inside, as the host numbers it */
    int init_pidfd; /* readable once everything inside has ended */
    int listener;   /* seccomp notifications; the command's own execve is the first */
    int root;       /* O_PATH: the root folder, in the sandbox's mount namespace */
    int pty;        /* the master, or -1 */
    int control;    /* to pid 1; when it is readable, call sandbox_stopped */
    int reports;    /* private: why the command could not be executed */
    int home_lock;  /* private */
    bool has_pty;   /* private */
    struct net_inside net;
    struct zone *zones;
    size_t zone_count;
    char *git_excludes;  /* the user's global ignore rules, read before the agent ran; or NULL */
    struct strv hidden;  /* the paths that `hide` covers */
    struct strv pinned;  /* mounts in gated trees: no folder above one may move */
    struct strv notices; /* things to tell the person at start */
};

/* Set-up goes on in a new process, so the caller can do other work meanwhile. */
MUST_USE bool sandbox_start(struct sandbox *sandbox, const struct sandbox_spec *spec,
                            struct err *e);
/* Wait for `listener`, `root`, `pty` and `net`, and fill them in. */
MUST_USE bool sandbox_take_over(struct sandbox *sandbox, struct err *e);
/* After that: wait until the command is about to be executed, which waits for the gate. */
MUST_USE bool sandbox_await_ready(const struct sandbox *sandbox, struct err *e);
/* Pass a signal on to the command; those that a terminal sends go to its process group. */
void sandbox_signal(const struct sandbox *sandbox, int signal);
/* The next report, or 0: a signal that stopped the command, or SIGCONT once for each that
 * sandbox_signal sent. Never blocks. */
int sandbox_stopped(const struct sandbox *sandbox);
/* End everything inside at once. */
void sandbox_kill(const struct sandbox *sandbox);
/* Wait for the end. Returns agentsup's exit status. If the command never started (126, 127),
 * e->text says why; otherwise it is empty. */
int sandbox_wait(struct sandbox *sandbox, struct err *e);
void sandbox_free(struct sandbox *sandbox);
