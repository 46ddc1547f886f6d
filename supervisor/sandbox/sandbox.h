/* supervisor/sandbox/sandbox.h - start a command inside the boundary, signal it, and wait for it.
 * plan/ decides on the host what the sandbox will hold. sandbox.c then clones a process into new
 * namespaces, where enter/stages.c builds the sandbox, drops its privileges and runs the command.
 * Runs in:  the supervisor, outside the sandbox, with the user's rights.
 * Promises: the command runs with every layer in place, or not at all. If agentsup dies,
 *           everything inside dies.
 * Caller:   call sandbox_start from the main thread, before any other thread exists. Watch
 *           `control`, since a command that has stopped waits for the caller's SIGCONT. */
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include "supervisor/net/inside.h"
#include "supervisor/sandbox/plan/plan.h"

struct sandbox {
    pid_t init_pid; /* pid 1 inside, as the host numbers it */
    int init_pidfd; /* readable once everything inside has ended */
    int listener;   /* seccomp notifications; the command's own execve is the first */
    int root;       /* O_PATH: the sandbox's root folder, through which its mounts are seen */
    int pty;        /* the pty's master, or -1 */
    int control;    /* a socket to pid 1; when it is readable, call sandbox_stopped */
    int reports;    /* private: the socket of enter/report.h */
    bool has_pty;   /* private */
    struct net_inside net;
    struct plan plan;         /* what the sandbox was built from, with `spec` cleared */
    const struct zone *zones; /* the plan's */
    size_t zone_count;
    struct strv pinned; /* mount points in gated trees; no folder above one may move */
};

/* Plan the sandbox and begin its set-up, which goes on in a new process while the caller works. */
MUST_USE bool sandbox_start(struct sandbox *sandbox, const struct sandbox_spec *spec,
                            struct err *e);
/* Call this next. Set-up forks the command only once it has the gate's seccomp filter. */
MUST_USE bool sandbox_give_filter(const struct sandbox *sandbox, const struct sock_fprog *filter,
                                  struct err *e);
/* Wait until set-up sends `listener`, `root`, `pty` and `net`, and fill them in. */
MUST_USE bool sandbox_take_over(struct sandbox *sandbox, struct err *e);
/* After sandbox_take_over: wait until set-up is complete. The command's execve then waits for the
 * gate. */
MUST_USE bool sandbox_await_ready(const struct sandbox *sandbox, struct err *e);
/* Signal the command. A signal that a terminal would send goes to its whole process group. */
void sandbox_signal(const struct sandbox *sandbox, int signal);
/* The next message from pid 1, or 0 if there is none: a signal that stopped the command, or
 * SIGCONT, which confirms a SIGCONT from sandbox_signal. -1 once pid 1 is ending. Never blocks. */
int sandbox_stopped(const struct sandbox *sandbox);
/* Have pid 1 start a shell, by the protocol of enter/shell.h. Fails with errno set. */
MUST_USE bool sandbox_start_shell(const struct sandbox *sandbox, int channel);
/* End everything inside at once. */
void sandbox_kill(const struct sandbox *sandbox);
/* Wait for the sandbox to end, and return agentsup's exit status. If the command never started
 * (126, 127), e->text says why; otherwise e->text is empty. */
int sandbox_wait(struct sandbox *sandbox, struct err *e);
/* Kills the sandbox if it is still running. */
void sandbox_free(struct sandbox *sandbox);
