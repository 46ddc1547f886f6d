/* supervisor/gate/call/call.h - one paused system call: its arguments, and the ways to answer it.
 * Trusts:   the kernel's notification id. No guest byte, address or length.
 * Promises: paths are copied once, and the broker acts on that copy only. Another guest thread can
 *           rewrite the original, so call_continue_in_kernel is safe only where the kernel enforces
 * the verdict too (Landlock, read-only mounts, the empty network namespace). Life:     a handler
 * ends by answering the call or by parking it. call_run frees it once answered.
 */
#pragma once

#include <errno.h>
#include <linux/seccomp.h>

#include "supervisor/gate/call/context.h"
#include "supervisor/gate/syscall_table.h"

struct call_name {
    int dir; /* the caller's descriptor, or AT_FDCWD */
    char *path;
};

struct call {
    struct gate *gate;
    const struct call_row *row;
    struct seccomp_notif notif;
    struct caller *caller; /* only while its handler runs */

    struct call_name names[2];
    unsigned flags;
    uint64_t value;

    ticket_t ticket;       /* of the log row that covers it, or 0 */
    struct backup *backup; /* its copy for undo */

    struct watch watch;       /* while parked on a question */
    struct grant *question;   /* which it is parked on */
    struct call *prev, *next; /* in gate->waiting or in its question's list */

    /* What was learnt before it was parked. */
    struct prescan *prescan; /* a finished walk */
    struct lookup *lookups;
    char *config;             /* rename: the git config that was judged */
    struct subject *unlogged; /* connect: its row, written once the connection is tried */
    uint64_t signals;         /* open: those that its process had pending at the last try */
    enum decider unlogged_by;

    bool granted;    /* an answer allowed it */
    bool has_waited; /* for an answer */
    bool answered;
    bool retry; /* in gate->waiting for the next tick, not for a worker or the relay */
    bool local; /* connect: the name resolves to this machine */
};

/* Decode a notification and run it. */
void call_begin(struct gate *gate, const struct seccomp_notif *notif);
/* Run a parked call again from its first check. */
void call_run(struct call *call);
/* The same for a list that nothing else holds. */
void calls_run(struct call *calls);
void call_free(struct call *call);

/* Park until call_resume: a worker or the relay has it. */
void call_park(struct call *call);
void call_unpark(struct call *call);
void call_resume(struct call *call);
/* Park, and run again shortly. */
void call_retry_soon(struct call *call);

/* Still paused: so everything read from its pid so far was really the caller's. */
bool call_is_live(const struct call *call);
/* Before the broker creates something. False when the call has been failed. */
MUST_USE bool call_adopt_umask(struct call *call);
/* Return 0, or fail with `error`. */
void call_reply_errno(struct call *call, int error);
/* Let the kernel run it. */
void call_continue_in_kernel(struct call *call);
/* Give the caller a copy of fd. With `answer`, that is the call's result as well. Returns the
 * caller's number for it, or -1 with errno set and the call unanswered. */
int call_inject(struct call *call, int fd, bool cloexec, bool answer);
void call_reply_value(struct call *call, int value);

/* Guest memory. These return 0 or the errno for the caller. */
MUST_USE int call_read(const struct call *call, uint64_t address, void *out, size_t count);
MUST_USE int call_read_argv(const struct call *call, uint64_t address, struct strv *argv);
