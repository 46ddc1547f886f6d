/* supervisor/net/socket/addr.h - IPv4 and IPv6 socket addresses, and small socket chores.
 * Predicates expect an unmapped address, such as addr_from gives. */
#pragma once

#include <netinet/in.h>

#include "util/base.h"

union addr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Hosts and ports are in host byte order. */
union addr addr_v4(uint32_t host, uint16_t port);
union addr addr_loopback(int family, uint16_t port);
/* A copy of an AF_INET or AF_INET6 address, unmapped and without a flow label. */
union addr addr_from(const void *sockaddr);
/* ::ffff:a.b.c.d for a.b.c.d; an IPv6 address stays as it is. */
union addr addr_mapped(const union addr *a);

socklen_t addr_length(const union addr *a);
uint32_t addr_host4(const union addr *a);
uint16_t addr_port(const union addr *a);
void addr_set_port(union addr *a, uint16_t port);
void addr_text(const union addr *a, char out[static INET6_ADDRSTRLEN]); /* without the port */

bool addr_same_host(const union addr *a, const union addr *b);
bool addr_is_unspecified(const union addr *a);
bool addr_is_loopback(const union addr *a);
bool addr_is_standin(const union addr *a);
bool addr_is_multicast(const union addr *a); /* or broadcast */
/* Loopback, link-local, unspecified or a cloud's metadata service: no ordinary name leads there. */
bool addr_is_local(const union addr *a);
bool addr_is_private(const union addr *a); /* or link-local */

MUST_USE bool sock_name(int sock, union addr *out);
int sock_get(int sock, int level, int option); /* -1 on failure */
void sock_set(int sock, int level, int option, int value);
/* Close so that the peer sees a reset, not an orderly end. */
void sock_reset(int *sock);
