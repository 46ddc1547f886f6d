/* supervisor/net/publish/inbound.h - connect a client of a published port to the server inside.
 * Runs in:  the network thread.
 * Promises: the server is dialled with a socket of the sandbox's namespace, so the connection
 *           cannot lead back out. The sandbox gains no process, descriptor or channel: the
 *           sockets are made by a short-lived child that joins its user and network namespaces.
 *           The child does not join the pid namespace, so nothing inside can name it. */
#pragma once

#include "supervisor/net/relay/outbound.h"

#define SOCKET_POOL_BATCH 32

/* Unused, non-blocking TCP sockets of the sandbox's namespace. They are dual-stack, or IPv4 on a
 * kernel without IPv6. */
struct socket_pool {
    int socks[SOCKET_POOL_BATCH];
    size_t count;
};

/* The owner fills in the first three members, and the rest start as zero. */
struct inbound {
    struct outbounds *outbounds;
    pid_t pid; /* the sandbox's pid 1 */
    int pidfd; /* borrowed */

    struct socket_pool pool;
    struct pending_inbound *list; /* connects that wait for room in a server's backlog */
    size_t count;
};

/* Takes over `outer`, the client's non-blocking socket. It is reset if nothing inside accepts. */
void inbound_begin(struct inbound *inbound, int outer, uint16_t port);
void inbound_clear(struct inbound *inbound);
