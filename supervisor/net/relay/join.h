/* supervisor/net/relay/join.h - connect a caller's socket to the relay's listener inside the
 * namespace, and accept the other end. The caller keeps its own socket, and never holds one of the
 * host.
 * Runs in:  the network thread.
 * Promises: the only connection ever handed out is the one from the given socket. Anyone else who
 *           connects to the listener is reset. A handshake that stalls holds up no other. */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/loop.h"

struct joiner;
struct pending_join;

/* `end` is the relay's non-blocking end, which the callee owns. On failure it is -1, and `error` is
 * an errno. */
typedef void join_fn(void *arg, int end, int error);

/* Borrows the sandbox's descriptors, which are indexed by enum inside_fd. */
struct joiner *join_new(struct event_base *base, const int *inside_fds, struct standin_range range);
void join_free(struct joiner *joiner);

/* Borrows `sock`. Its peer will have the address of `target`, if that address exists inside. It is
 * left as after a blocking connect, or without `blocking` as after EINPROGRESS. `done` is called
 * later, once, unless the join is cancelled first. Failing or cancelling leaves `sock`
 * unconnected. */
struct pending_join *join_start(struct joiner *joiner, int sock, const union addr *target,
                                bool blocking, join_fn *done, void *arg);
void join_cancel(struct pending_join *pending);
