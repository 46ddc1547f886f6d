/* supervisor/net/publish/socket_pool.h - new TCP sockets that belong to the sandbox's network
 * namespace.
 * Promises: the sandbox gains no process, descriptor or channel. The sockets are made by a
 *           short-lived child that joins the sandbox's user and network namespaces. It does not
 *           join the pid namespace, so nothing inside can name it. */
#pragma once

#include <stddef.h>

#define SOCKET_POOL_BATCH 32

/* Start from {0}, and use it from one thread. */
struct socket_pool {
    int socks[SOCKET_POOL_BATCH];
    size_t count;
};

/* A non-blocking socket in the namespace of `pidfd`, or -1 and errno. It is dual-stack, or IPv4 on
 * a kernel without IPv6. */
int socket_pool_take(struct socket_pool *pool, int pidfd);
void socket_pool_clear(struct socket_pool *pool);
