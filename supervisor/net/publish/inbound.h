/* supervisor/net/publish/inbound.h - join a connection from the host to the server inside.
 * Runs in:  the network thread.
 * Promises: the far end is a socket of the sandbox's namespace, so it cannot lead back out. */
#pragma once

#include "supervisor/net/publish/socket_pool.h"
#include "supervisor/net/relay/outbound.h"

/* The owner fills in the first part. */
struct inbound {
    struct outbounds *outbounds;
    pid_t pid; /* the sandbox's pid 1 */
    int pidfd; /* borrowed */

    struct socket_pool pool;
    struct pending_inbound *list; /* waiting for room in the server's backlog */
    size_t count;
};

/* Takes the non-blocking `outer` over. It is reset if nothing inside takes the connection. */
void inbound_begin(struct inbound *inbound, int outer, uint16_t port);
void inbound_clear(struct inbound *inbound);
