/* util/os/acceptor.h - accept the connections of a listening socket, on an event loop.
 * Promises: it never spins. A listener stays readable while a client waits, so when a client cannot
 *           be accepted, as for lack of descriptors, the acceptor pauses and then tries again. */
#pragma once

#include "util/os/loop.h"

/* The owner fills in the first two members, and the rest start as zero. */
struct acceptor {
    void (*accepted)(void *arg, int sock); /* `sock` is non-blocking, and the callee owns it */
    void *arg;
    bool full; /* while the owner has this set, clients are left to wait in the backlog */
    struct event *readable, *retry;
};

/* Borrows `listener`, which must be non-blocking. Returns false if it cannot be watched. */
bool acceptor_start(struct acceptor *acceptor, struct event_base *base, int listener);
/* Does nothing if the acceptor was never started. `accepted` must not call this. */
void acceptor_stop(struct acceptor *acceptor);
