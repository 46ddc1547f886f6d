/* supervisor/net/inside.h - the part of the network that is set up inside the new namespace. */
#pragma once

#include "util/err.h"

#define NET_RESOLV_CONF "nameserver 127.0.0.53\n"
#define NET_INSIDE_MAX 8

/* Sockets of the sandbox's namespace, for the supervisor to hold. Opaque to the sandbox, which
 * passes the first `count` out and closes its copies. */
struct net_inside {
    int fds[NET_INSIDE_MAX];
    size_t count;
};

/* Bring loopback up and open the sockets. Needs the new user namespace's capabilities. */
MUST_USE bool net_inside_open(struct net_inside *inside, struct err *e);
