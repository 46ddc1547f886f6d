/* supervisor/net/relay/join.h - connect a caller's socket to the relay, inside the namespace.
 * Runs in:  the network thread.
 * Promises: the only connection ever handed out is the one from the given socket. Whoever else
 *           finds a listener of ours is reset. A handshake that does not end holds up no other. */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/loop.h"

struct joiner;
struct pending_join;

/* The relay's end, which is non-blocking and now the callee's, or -1 and an errno. */
typedef void join_fn(void *arg, int end, int error);

/* Borrows the sandbox's descriptors, which are indexed by enum inside_fd. */
struct joiner *join_new(struct event_base *base, const int *inside_fds);
void join_free(struct joiner *joiner);

/* Borrows `sock`, which gets the address of `target` as its peer, if that exists inside. With
 * `settle`, it is left as after a blocking connect, else as after EINPROGRESS. `done` is called
 * later, once, unless the knock is cancelled first. Failing or cancelling leaves it unconnected. */
struct pending_join *join_start(struct joiner *joiner, int sock, const union addr *target,
                                bool blocking, join_fn *done, void *arg);
void join_cancel(struct pending_join *pending);
