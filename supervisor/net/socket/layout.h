/* supervisor/net/socket/layout.h - the addresses and descriptors on which the code inside the
 * network namespace and the supervisor agree. Addresses are in host byte order. */
#pragma once

#include "policy/secret.h" /* for the port of agentsup-keys */

#include <stdint.h>

#define DNS_SERVER_ADDRESS 0x7f000035u /* 127.0.0.53 */
#define DNS_SERVER_PORT 53
#define JOIN_PORT 4 /* the relay's; unassigned, so it hides no service on the host's localhost */

/* The IPv4 range of stand-ins: the made-up addresses that the sandbox's resolver gives to names. */
struct standin_range {
    uint32_t first, mask;
};

/* The range that a `standins` line gave, or 198.18.0.0/15 if `mask` is 0. */
static inline struct standin_range standin_range(uint32_t first, uint32_t mask)
{
    return (struct standin_range){mask ? first : 0xc6120000U, mask ? mask : 0xfffe0000U};
}

/* The address of the sandbox's own interface, which is never given to a name. */
#define SANDBOX_ADDRESS(range) ((range).first + 1)

/* The order of net_inside.fds. If the kernel lacks an optional descriptor, its place holds one on
 * which every socket call and every read fails. */
enum inside_fd {
    INSIDE_DNS_UDP,
    INSIDE_DNS_TCP,
    INSIDE_KEYS,  /* the listener of agentsup-keys */
    INSIDE_JOIN4, /* the relay's listener */
    INSIDE_JOIN6, /* this one and the rest are optional */
    INSIDE_SOCK_DIAG,
    INSIDE_PROC_TCP4,
    INSIDE_PROC_TCP6,
    INSIDE_COUNT,
};
