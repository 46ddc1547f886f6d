/* supervisor/gate/call/caller.h - who made a call, and who started it.
 * Pids are the host's. Callers and their parents are cached behind a pidfd until they exec, so a
 * reused pid is never taken for its former owner. */
#pragma once

#include <uthash.h>

#include "supervisor/gate/call/context.h"
#include "supervisor/gate/call/proc.h"

#define LINEAGE_MAX 64

/* A process for good: its pid may be reused, but not with the same start time. */
struct process_id {
    pid_t pid;
    uint64_t started;
};

struct caller {
    struct gate *gate;
    pid_t tid, tgid;
    int proc;  /* /proc/TID */
    int pidfd; /* of the thread where the kernel can, else of its process */

    /* None of these is empty. */
    struct process_id lineage[LINEAGE_MAX]; /* the process itself, then upward, without pid 1 */
    size_t depth;
    struct strv chain;
    struct strv argv;
    size_t bytes; /* that argv takes */

    /* The cache's own. */
    struct image image;
    struct proc_status status;
    mode_t next_umask;
    bool sets_umask; /* it has asked for next_umask, and may not have it yet */
    bool has_status, has_umask;
    bool cacheable;
    bool hearsay; /* seen as somebody's parent while it ran, perhaps halfway through an exec */
    bool cut;     /* traced only as far up as somebody deep below it needed */
    UT_hash_handle hh;
};

/* Valid until the next caller_get or caller_forget. NULL when the thread cannot be inspected. */
struct caller *caller_get(struct gate *gate, pid_t tid);
/* Drop what is cached about a process, or with 0 about all: it is about to change. */
void caller_forget(struct gate *gate, pid_t tgid);
/* Its exec is about to be let through. This frees it. */
void caller_expect_exec(struct caller *caller);

/* Read on first need, since it is slow. NULL when it cannot be. */
const struct proc_status *caller_status(struct caller *caller);
/* Give the gate's thread the caller's umask. */
MUST_USE bool caller_adopt_umask(struct caller *caller);
/* It is about to set its umask, and with it that of the other threads. */
void caller_expect_umask(struct caller *caller, mode_t mask);

/* Whether the caller is `process` or lies below it. */
bool caller_is_under(const struct caller *caller, struct process_id process);
/* Whether its program is `name`. "git" also stands for "git stash" and the like. */
bool caller_runs(const struct caller *caller, const char *name);
bool process_same(struct process_id a, struct process_id b);

/* Our copy of one of its descriptors, or of its current folder for AT_FDCWD; or -1. */
int caller_fd(const struct caller *caller, int fd);
char *caller_cwd(const struct caller *caller);
/* Write a line to its stderr if that is a pipe or socket with room, or a file in memory that is
 * open for appending. Never waits for a reader. */
void caller_tell(const struct caller *caller, const char *line);
/* SIGKILL its process and everything below it. */
void caller_kill(const struct caller *caller);
