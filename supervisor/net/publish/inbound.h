/* supervisor/net/publish/inbound.h - join a connection from the host to the server inside.
 * Runs in:  the network thread.
 * Promises: the far end is a socket of the sandbox's namespace, so it cannot lead back out. */
#pragma once

#include "supervisor/net/relay/outbound.h"
#include "supervisor/net/socket/socket_pool.h"

/* The owner fills in the first part. */
struct inbound {
    struct outbounds *all;
    pid_t pid; /* the sandbox's pid 1 */
    int pidfd; /* borrowed */

    struct socket_pool stock;
    struct arrival *arrivals; /* waiting for room in the server's backlog */
    size_t count;
};

/* Takes the non-blocking `outer` over. It is reset if nothing inside takes the connection. */
void inbound_begin(struct inbound *inbound, int outer, uint16_t port);
void inbound_clear(struct inbound *inbound);
