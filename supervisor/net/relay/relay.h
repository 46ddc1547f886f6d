/* supervisor/net/relay/relay.h - carry bytes between pairs of connected sockets.
 * Runs in:  the network thread.
 * Promises: an orderly end arrives as one, each way on its own, and a reset as a reset, after the
 *           bytes that came before it. A slow reader slows its writer. A connection holds no
 *           buffer here, unless it has borrowed one of the few pipes. */
#pragma once

#include "supervisor/net/relay/observer.h"
#include "util/os/loop.h"

struct relay;

struct relay *relay_new(struct event_base *base);
/* A connection whose bytes have not all been sent out is reset. */
void relay_free(struct relay *relay);

/* Takes both sockets over. They must be non-blocking. */
void relay_add(struct relay *relay, int inner, int outer);
/* The same, and `observer`, unless NULL, hears of it. A TLS hello stays in `inner` until admitted.
 */
void relay_add_observed(struct relay *relay, int inner, int outer, struct net_observer *observer);
size_t relay_count(const struct relay *relay);
/* Whether the sandbox has finished writing, and all of it has been acknowledged. */
bool relay_delivered(const struct relay *relay);
