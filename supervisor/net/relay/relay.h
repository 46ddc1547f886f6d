/* supervisor/net/relay/relay.h - carry bytes between pairs of connected sockets. The inner socket
 * of a pair belongs to the sandbox's namespace, and the outer one to the host's.
 * Runs in:  the network thread.
 * Promises: each direction can end on its own. A reset is passed on as a reset, after the bytes
 *           that came before it. A slow reader slows its writer. A connection holds no buffer here,
 *           unless it has borrowed one of the few pipes. */
#pragma once

#include "supervisor/net/relay/observer.h"
#include "util/os/loop.h"

struct relay;

struct relay *relay_new(struct event_base *base);
/* A connection whose bytes have not all been sent out is reset. */
void relay_free(struct relay *relay);

/* Takes over both sockets, which must be non-blocking. `observer` may be NULL. If it has `admits`,
 * nothing from `inner` is sent on until tls_sni_check has passed the first bytes. */
void relay_add(struct relay *relay, int inner, int outer, struct net_observer *observer);
size_t relay_count(const struct relay *relay);
/* Whether the sandbox has finished writing on every connection, and every byte has been
 * acknowledged or never can be. */
bool relay_delivered(const struct relay *relay);
