/* supervisor/gate/process/proc.h - read about a process in the host's /proc.
 * Only what a non-dumpable process still shows is used. `proc` is a descriptor from proc_open. */
#pragma once

#include <sys/types.h>

#include "util/buf.h"
#include "util/strv.h"

/* Where a process's program is loaded, or all 0 if the kernel hides that. A fork keeps these
 * addresses and an exec moves them, so they show whether a process still runs the same program. */
struct image {
    uint64_t code_start, code_end, stack;
};

struct proc_stat {
    pid_t parent;
    uint64_t started;
    bool only_forked; /* it has not called exec since it was forked */
    struct image image;
};

struct proc_status {
    pid_t tgid;
    pid_t inner_tid, inner_tgid; /* as the sandbox's pid namespace numbers them */
    mode_t umask;
};

int proc_open(pid_t pid);
/* These three fail with errno set. */
MUST_USE bool proc_stat(int proc, struct proc_stat *out);
MUST_USE bool proc_status_text(int proc, struct buf *out);
MUST_USE bool proc_status(int proc, struct proc_status *out);
/* The name by which rules know the process's program. `argv` gets at least one word. NULL only when
 * proc_lacks_resources. */
char *proc_program(int proc, struct strv *argv);
/* Whether errno says that the supervisor lacks a descriptor or memory. Any other failure means that
 * the process has gone. */
bool proc_lacks_resources(void);

/* The target of a link such as "cwd", or "" when it cannot be read. */
char *proc_link(int proc, const char *name);
bool image_same(const struct image *a, const struct image *b);
