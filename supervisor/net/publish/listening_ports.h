/* supervisor/net/publish/listening_ports.h - the TCP ports that programs in the sandbox listen on.
 * Any thread. */
#pragma once

#include <sys/types.h>

#include "supervisor/net/socket/addr.h"

#define LISTENING_PORTS_MAX 1024

struct listening_ports {
    union addr address; /* one that reaches the listener, with its port */
    uint64_t inode;
};

/* The listeners in the network namespace of `pid`, IPv4 first, without agentsup's own. With a
 * `port` other than 0, only those on it. Returns how many were stored. */
size_t listening_ports_read(pid_t pid, uint16_t port, struct listening_ports *out, size_t most);
