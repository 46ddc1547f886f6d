/* supervisor/net/socket/listeners.h - which TCP ports are listened on, inside and on the host.
 * Runs in:  any thread.
 * Promises: it reads the kernel's tables, by sock_diag or else from /proc, and never connects. So a
 *           service sees nothing of a connect that has not been allowed. */
#pragma once

#include <sys/types.h>

#include "supervisor/net/socket/addr.h"

struct listeners;

/* Borrows the sandbox's descriptors, which are indexed by enum inside_fd. */
struct listeners *listeners_new(const int *inside_fds);
void listeners_free(struct listeners *listeners);

/* Whether a connect to `address` would find a listener. */
bool listeners_inside(struct listeners *listeners, const union addr *address);
bool listeners_on_host(struct listeners *listeners, const union addr *address);

struct listener {
    union addr address; /* what it is bound to, which may be 0.0.0.0 or :: */
    uint64_t inode;
};

/* List the listeners in the network namespace of `pid`, IPv4 first, leaving agentsup's own out. A
 * `port` other than 0 selects the listeners on that port. Returns how many were stored. */
size_t listeners_list(pid_t pid, uint16_t port, struct listener *out, size_t max);
