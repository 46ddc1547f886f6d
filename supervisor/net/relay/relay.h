/* supervisor/net/relay/relay.h - carry bytes between pairs of connected sockets. The inner socket
 * of a pair belongs to the sandbox's namespace, and the outer one to the host's.
 * Runs in:  the network thread.
 * Promises: each direction can end on its own. A reset is passed on as a reset, after the bytes
 *           that came before it. A slow reader slows its writer. A connection holds no buffer here,
 *           unless it has borrowed one of the few pipes. */
#pragma once

#include "supervisor/net/relay/observer.h"
#include "supervisor/net/relay/pipes.h"
#include "util/os/loop.h"

/* The owner sets `base`, and the rest start as zero. */
struct relay {
    struct event_base *base;
    struct link *links;
    size_t count; /* of links, each of which is one connection */
    char *chunk;  /* one buffer for all links: bytes stay in their socket until sent */
    struct pipes pipes;
};

/* Close every connection. One whose bytes have not all been sent out is reset. */
void relay_clear(struct relay *relay);

/* Takes over both sockets, which must be non-blocking. `observer` may be NULL. If it has `admits`,
 * nothing from `inner` is sent on until tls_sni_check has passed the first bytes. */
void relay_add(struct relay *relay, int inner, int outer, struct net_observer *observer);
/* Whether the sandbox has finished writing on every connection, and every byte has been
 * acknowledged or never can be. */
bool relay_delivered(const struct relay *relay);
