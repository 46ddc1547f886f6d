/* supervisor/gate/call/proc.h - read about a process in the host's /proc.
 * Uses only what a non-dumpable process still shows. `proc` is a descriptor from proc_open. */
#pragma once

#include <sys/types.h>

#include "util/buf.h"
#include "util/strv.h"

/* Where its program was loaded. A fork keeps this, and an exec moves it. All 0 when hidden. */
struct image {
    uint64_t code_start, code_end, stack;
};

struct proc_stat {
    pid_t parent;
    uint64_t started;
    bool only_forked; /* it has not called exec since */
    struct image image;
};

struct proc_status {
    pid_t tgid;
    pid_t inner_tid, inner_tgid; /* as the sandbox numbers them */
    mode_t umask;
};

int proc_open(pid_t pid);
/* These fail with errno set. */
MUST_USE bool proc_stat(int proc, struct proc_stat *out);
MUST_USE bool proc_status_text(int proc, struct buf *out);
MUST_USE bool proc_status(int proc, struct proc_status *out);
/* The name that rules know its program by, and its arguments, of which there is at least one. */
char *proc_program(int proc, struct strv *argv);
/* Whether errno says that we lack a descriptor or memory, and not that the process has gone. */
bool proc_starved(void);

/* "" when it cannot be read. */
char *proc_link(int proc, const char *name);
bool image_same(const struct image *a, const struct image *b);

/* SIGKILL a process and everything below it, down to `levels`. */
void proc_kill_tree(pid_t pid, int levels);
