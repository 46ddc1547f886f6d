/* supervisor/net/inside.h - set up the sandbox's new network namespace.
 * Runs in:  the sandbox's set-up process, before the command starts.
 * Promises: the namespace has loopback and no other interface, so the kernel can deliver no packet
 *           outside it. The supervisor reaches in only through the descriptors that are opened
 *           here. */
#pragma once

#include "supervisor/net/socket/layout.h"
#include "util/err.h"

#define NET_RESOLV_CONF "nameserver 127.0.0.53\n"

/* Descriptors of the namespace, in the order of enum inside_fd. The set-up process sends the first
 * `count` to the supervisor and closes its own copies. */
struct net_inside {
    int fds[INSIDE_COUNT];
    size_t count;
};

/* Bring loopback up and open the descriptors. This needs the new user namespace's capabilities.
 * After a failure some may be left open, as the set-up process then exits. */
MUST_USE bool net_inside_open(struct net_inside *inside, struct standin_range range, struct err *e);
