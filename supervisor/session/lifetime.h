/* supervisor/session/lifetime.h - wait for the sandbox to end, passing signals on to it.
 * Promises: a run that was told to stop does not linger on a question, nor one whose screen is
 *           gone on anything. */
#pragma once

#include <signal.h>

#include "supervisor/sandbox/sandbox.h"
#include "supervisor/session/frontend.h"

/* The caller fills in the first part. */
struct lifetime {
    struct event_base *loop;
    const struct sandbox *sandbox;
    const struct frontend *frontend;

    sigset_t forwarded;
    struct event *signals, *end, *grace;
    bool told_to_stop, hung_up;
};

/* Before any thread starts, since it blocks the signals for all of them. */
MUST_USE bool lifetime_start(struct lifetime *lifetime, struct err *e);
/* Run the loop until everything inside has ended. */
MUST_USE bool lifetime_run(struct lifetime *lifetime, struct err *e);
/* The screen's terminal is gone. `arg` is the vigil. */
void lifetime_hang_up(void *arg);
/* From here on, signals act on agentsup itself. */
void lifetime_stop(struct lifetime *lifetime);
