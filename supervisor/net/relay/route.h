/* supervisor/net/relay/route.h - where a connect leads. Any thread. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "supervisor/net/net.h"
#include "supervisor/net/socket/listeners.h"

/* As net_route. */
void route_find(struct address_map *map, struct listeners *listeners, int sock,
                const struct sockaddr_storage *address, socklen_t length, struct net_route *route);
/* What the caller asked for, unmapped, with an unspecified address read as loopback. */
union addr route_target(const struct net_route *route);
/* The host's addresses for a route that is not a name, in the order to try. Returns how many. */
size_t route_addresses(const struct net_route *route, union addr out[static 2]);
