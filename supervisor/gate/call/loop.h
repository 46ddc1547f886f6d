/* supervisor/gate/call/loop.h - what wakes the gate's thread, apart from a new call: a message from
 * another thread, the end of a process, or a tick. Nothing wakes it while the sandbox is at rest.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "util/os/mailbox.h"

struct loop {
    struct mailbox *mailbox; /* any thread may post to it */
    atomic_bool stopping;    /* any thread may read it */
    int epoll;               /* holds the pidfd of each watch */
    int64_t tick_ms;         /* when the next tick is due, or 0 if none is wanted */
    bool burst; /* calls come in quick succession, so some work is done once for many */
};

/* Calls `ended` on the gate's thread when a process ends. Start with pidfd = -1. */
struct watch {
    void (*ended)(void *owner);
    void *owner;
    int pidfd;
};

/* False when the process has gone already, or no descriptor is left. */
MUST_USE bool watch_start(struct loop *loop, struct watch *watch, pid_t pid);
void watch_stop(struct loop *loop, struct watch *watch);
/* Runs one watch whose process has ended. Only one, since it may free the others. */
void watch_run_one(struct loop *loop);

void loop_tick_within(struct loop *loop, int ms);
