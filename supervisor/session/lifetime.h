/* supervisor/session/lifetime.h - pass signals on to the sandbox, and stop the loop when it ends.
 * Runs in:  the main thread's event loop.
 * Promises: after a signal to stop, an open question keeps the run alive for only a few seconds.
 *           After the screen's terminal hangs up, nothing keeps it alive for longer than that. */
#pragma once

#include <signal.h>

#include "supervisor/sandbox/sandbox.h"
#include "supervisor/session/frontend.h"

/* The caller fills in the first group. */
struct lifetime {
    const struct sandbox *sandbox;
    struct frontend *frontend;

    sigset_t forwarded;
    struct event *signals; /* one of `forwarded` was sent to agentsup */
    struct event *end;     /* the sandbox's pid 1 has exited */
    struct event *grace;   /* the time that the command had for ending by itself is over */
    bool told_to_stop, hung_up, stopped_by_person;
};

/* This blocks the forwarded signals, so call it before starting threads that could receive them. */
MUST_USE bool lifetime_start(struct lifetime *lifetime, struct event_base *loop, struct err *e);
/* The screen's terminal is gone. `arg` is the struct lifetime. */
void lifetime_hang_up(void *arg);
/* The same for `agentsup stop`. */
void lifetime_end_now(struct lifetime *lifetime);
/* From here on, signals act on agentsup itself. */
void lifetime_stop(struct lifetime *lifetime);
