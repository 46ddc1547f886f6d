/* supervisor/net/socket/layout.h - what the two sides of the namespace agree on. */
#pragma once

#include <stdint.h>

/* One for the process. It may be changed only before the sandbox and the threads start. */
extern struct standin_range {
    uint32_t first, mask;
} standin_range;

/* In host byte order. */
#define DNS_SERVER_ADDRESS 0x7f000035u /* 127.0.0.53 */
#define DNS_SERVER_PORT 53
#define JOIN_PORT 4 /* unassigned, so that it hides no service on the host's localhost */
#define STANDIN_NET (standin_range.first)
#define STANDIN_MASK (standin_range.mask)
#define SANDBOX_ADDRESS (STANDIN_NET + 1) /* lo's own address in that range */

/* The order of net_inside.fds. Where the kernel lacks an optional one, its place holds a descriptor
 * on which every socket call and pread fails. */
enum inside_fd {
    INSIDE_DNS_UDP,
    INSIDE_DNS_TCP,
    INSIDE_JOIN4, /* the relay's listener */
    INSIDE_JOIN6, /* optional from here on */
    INSIDE_SOCK_DIAG,
    INSIDE_PROC_TCP4,
    INSIDE_PROC_TCP6,
    INSIDE_COUNT,
};
