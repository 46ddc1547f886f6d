/* supervisor/sandbox/sandbox.h - start a command inside the boundary.
 * Promises: the command runs with every layer in place, or not at all; if agentsup dies,
 *           everything inside dies.
 * Caller:   start it from the main thread, before any other thread exists. */
#pragma once

#include <linux/filter.h>
#include <sys/ioctl.h>
#include <sys/types.h>

#include "policy/policy.h"
#include "supervisor/config/project.h"
#include "supervisor/net/inside.h"

/* How writing to a part of the sandbox's tree works. The longest path that matches applies. A path
 * in no zone is left to the kernel: read-only, or free scratch under a Landlock grant. */
enum zone_kind {
    ZONE_GATED,    /* the workspace and `rw` trees: no Landlock right; the broker judges and acts */
    ZONE_BROKERED, /* scratch above a gated tree: no Landlock right; the broker acts unjudged */
    ZONE_FREE,     /* scratch under a Landlock grant; it may lie inside a brokered zone */
};

struct zone {
    char *path; /* inside the sandbox, free of symlinks. Gated and brokered zones are mounts */
    enum zone_kind kind;
};

/* What `secret` lines add to a sandbox. */
struct sandbox_secrets {
    struct sandbox_secret {
        const char *name;
        struct buf value;
    } files[SECRETS_MAX]; /* for /run/secrets */
    size_t file_count;
    struct strv env;      /* NAME=VALUE, which win over every `env` line */
    struct strv kept_out; /* files of the host that must not be seen inside */
};

struct sandbox_spec {
    const struct sandbox_secrets *secrets; /* or NULL */
    const struct project *project;
    const struct settings *settings;
    const struct strv *argv;
    const struct sock_fprog *filter; /* from gate_filter */
    const struct winsize *pty_size;  /* not NULL: run on a new pty of the sandbox's own devpts */
    int stdio[3];                    /* pipes; with a pty, -1 means the pty */
    /* The caller watches sandbox.control and resumes a stopped command with SIGCONT. Otherwise
     * pid 1 resumes it at once, so that Ctrl-Z cannot hang the run. */
    bool report_stops;
};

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
