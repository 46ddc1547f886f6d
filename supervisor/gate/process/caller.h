/* supervisor/gate/process/caller.h - the thread that made a call, and the processes that started
 * it. Pids are the host's. A caller is cached until it execs, together with a pidfd that shows when
 * it has ended, so a reused pid is never taken for its former owner. Gate thread only. */
#pragma once

#include <uthash.h>

#include "supervisor/gate/process/proc.h"

#define LINEAGE_MAX 64

/* Names a process for good: a pid can be reused, but not with the same start time. */
struct process_id {
    pid_t pid;
    uint64_t started;
};

struct caller {
    pid_t tid, tgid;
    int proc;  /* /proc/TID */
    int pidfd; /* of the thread if the kernel has those, else of its process */

    struct process_id lineage[LINEAGE_MAX]; /* the process, then its ancestors, without pid 1 */
    size_t depth;                           /* of the lineage: at least 1 */
    struct strv chain;                      /* the program of each, as rules name it */
    struct strv argv;                       /* at least one word */
    struct {
        bool known, holds;
    } tool; /* private to installed.c */

    bool was_cached; /* callers_get has just seen that its pidfd is still live */

    /* The rest is private to caller.c. */
    struct proc_status status;
    bool has_status;
    struct {
        bool known;    /* status.umask is current */
        bool changing; /* a call to set it to `next` has been let through, and may not have run */
        mode_t next;
    } umask;
    struct {
        struct image image;
        size_t bytes;   /* that argv takes */
        bool reusable;  /* the pidfd will show when these facts stop being true */
        bool as_parent; /* read while it was running, perhaps halfway through an exec */
        bool partial;   /* its lineage was read only as far as a deep descendant needed */
    } cache;
    UT_hash_handle hh;
};

/* The cache. Start from {init_pid}. */
struct callers {
    pid_t init_pid; /* the sandbox's pid 1, where every lineage ends */
    struct caller *by_tid;
    size_t bytes;
    /* A ring of the processes in which a thread other than the first has begun an exec. */
    struct thread_exec {
        pid_t tgid;
        struct image image;
    } thread_execs[64];
    size_t thread_exec_count;
};

/* Valid until the next call that takes `callers`. NULL when the thread cannot be inspected. */
struct caller *callers_get(struct callers *callers, pid_t tid);
/* Drops what is cached about one process, or with 0 about all of them. */
void callers_forget(struct callers *callers, pid_t tgid);
/* The caller's exec is about to be let through. This frees the caller. */
void callers_expect_exec(struct callers *callers, struct caller *caller);
/* The caller is about to set the umask, which its threads share. */
void callers_expect_umask(struct callers *callers, struct caller *caller, mode_t mask);
/* Gives the gate's thread the caller's umask, before the broker creates something for it. */
MUST_USE bool callers_adopt_umask(struct callers *callers, struct caller *caller);

/* Read at first need, since that is slow. NULL when it cannot be read. */
const struct proc_status *caller_status(struct caller *caller);
/* Whether the caller is `process` or descends from it. */
bool caller_is_under(const struct caller *caller, struct process_id process);
/* Whether the caller's program is `name`. "git" also stands for "git stash" and the like. */
bool caller_runs(const struct caller *caller, const char *name);
bool process_same(struct process_id a, struct process_id b);

/* The supervisor's own copy of a descriptor of the caller's, or for AT_FDCWD of its current folder.
 * -1 on failure. */
int caller_fd(const struct caller *caller, int fd);
char *caller_cwd(const struct caller *caller);
