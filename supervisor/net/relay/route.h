/* supervisor/net/relay/route.h - where a connect leads, and which addresses may be dialled for it.
 * Runs in:  any thread. Nothing here sends a packet or waits.
 * Trusts:   the address to be the gate's private copy, but nothing that it says.
 * Promises: what is dialled follows from the route that was judged, and from nothing that the
 *           caller can change afterwards. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "supervisor/net/socket/listeners.h"

enum net_way {
    NET_INSIDE,  /* safe to continue: whatever the kernel reads, the namespace has no way out */
    NET_REFUSED, /* fail with `error`, and ask nobody */
    NET_OUTSIDE, /* judge `host` and `port`, and call net_connect if they are allowed */
};

struct net_route {
    enum net_way way;
    int error;
    char host[256]; /* a name in lower case, "localhost", or an address */
    uint16_t port;
    bool named;           /* `host` is a name that the caller looked up */
    bool own_machine;     /* `host` is localhost, or an address of this machine */
    bool private_address; /* `host` is a private or link-local address */
    union addr target;    /* the address that the caller gave, in its one canonical form */
};

/* What route_find consults. */
struct router {
    struct standin_range range;
    struct address_map *map;
    struct listeners *listeners;
};

void route_find(const struct router *router, int sock, const struct sockaddr_storage *address,
                socklen_t length, struct net_route *route);

/* These three choose what is dialled for an allowed route. */

/* Whether the host's proxy may carry the connection. A local address is dialled directly, because a
 * proxy would take it to mean the proxy's own machine. */
bool route_may_use_proxy(const struct net_route *route);
/* For a route that is not `named`: the addresses to try, in order. Returns how many. */
size_t route_addresses(const struct net_route *route, union addr out[static 2]);
/* For a `named` route: copy out those of the host's `resolved` addresses that may be dialled, and
 * return how many. Whoever owns a name can point it at this machine or its metadata service, so
 * local addresses are dropped unless the verdict covered them. Dial these very addresses, since a
 * second lookup could give others. */
size_t route_filter_resolved(const union addr *resolved, size_t count, bool local_ok,
                             union addr *out);
