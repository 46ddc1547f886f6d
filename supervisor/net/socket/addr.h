/* supervisor/net/socket/addr.h - IPv4 and IPv6 socket addresses, and which of them are local or
 * private. The tests on an address expect it as addr_from gives it: with ::ffff:a.b.c.d turned into
 * a.b.c.d, so that it has only one spelling. */
#pragma once

#include <netinet/in.h>

#include "supervisor/net/socket/layout.h"
#include "util/base.h"

union addr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum addr_class {
    ADDR_LOOPBACK = 1,
    ADDR_LOCAL = 2,        /* loopback, link-local, unspecified, or a cloud's metadata service */
    ADDR_PRIVATE = 4,      /* private, or link-local */
    ADDR_MULTICAST = 8,    /* multicast, or broadcast */
    ADDR_UNSPECIFIED = 16, /* 0.0.0.0 or :: */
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
bool addr_is_standin(const union addr *a, struct standin_range range);
bool addr_is(const union addr *a, enum addr_class wanted);
/* Whether two addresses, as bytes in network order, agree in their first `bits` bits. */
bool addr_in_prefix(const uint8_t *host, const uint8_t *prefix, unsigned bits);
