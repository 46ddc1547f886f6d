#include "supervisor/net/relay/route.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>

#include "supervisor/net/socket/layout.h"

/* Whether the kernel would begin a TCP handshake. Every other connect either fails or stays in the
 * namespace, so the kernel can give its own answer. */
static bool starts_handshake(int sock, const struct sockaddr_storage *address, socklen_t length)
{
    int family = address->ss_family, protocol = sock_get(sock, SOL_SOCKET, SO_PROTOCOL);
    size_t least = family == AF_INET ? sizeof(struct sockaddr_in)
                                     : offsetof(struct sockaddr_in6, sin6_scope_id);
    if ((protocol != IPPROTO_TCP && protocol != IPPROTO_MPTCP) || length < least ||
        length > sizeof *address || family != sock_get(sock, SOL_SOCKET, SO_DOMAIN))
        return false;
    if (family == AF_INET6 && addr_from(address).any.sa_family == AF_INET &&
        sock_get(sock, IPPROTO_IPV6, IPV6_V6ONLY) == 1)
        return false;

    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    return getsockopt(sock, IPPROTO_TCP, TCP_INFO, &info, &size) < 0 ||
           info.tcpi_state == TCP_CLOSE;
}

static bool is_host_address(const union addr *address)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return false;
    bool found = false;
    for (const struct ifaddrs *one = all; one && !found; one = one->ifa_next) {
        if (one->ifa_addr && one->ifa_addr->sa_family == address->any.sa_family) {
            union addr own = addr_from(one->ifa_addr);
            found = addr_same_host(&own, address);
        }
    }
    freeifaddrs(all);
    return found;
}

static void refuse(struct net_route *route, int error)
{
    route->way = NET_REFUSED;
    route->error = error;
}

static void route_loopback(struct listeners *listeners, const union addr *target,
                           struct net_route *route)
{
    /* A listener inside owns its port in both families. A client that tries ::1 first must fall
     * back to the agent's server on 127.0.0.1, not reach the person's. */
    union addr inside[] = {*target, addr_loopback(AF_INET, route->port),
                           addr_loopback(AF_INET6, route->port)};
    for (size_t i = 0; i < COUNT(inside); i++)
        if (listeners_inside(listeners, &inside[i]))
            return;

    union addr outside[2];
    size_t count = route_addresses(route, outside);
    for (size_t i = 0; i < count; i++) {
        if (listeners_on_host(listeners, &outside[i])) {
            route->way = NET_OUTSIDE;
            route->own_machine = true;
            memcpy(route->host, "localhost", sizeof "localhost");
            return;
        }
    }
    refuse(route, ECONNREFUSED);
}

static void route_standin(struct address_map *map, uint32_t address, struct net_route *route)
{
    route->named = address_map_find(map, address, route->host);
    if (route->named)
        route->way = NET_OUTSIDE;
    else if (address != SANDBOX_ADDRESS)
        refuse(route, EHOSTUNREACH);
}

static void route_literal(const union addr *target, struct net_route *route)
{
    route->way = NET_OUTSIDE;
    route->own_machine = is_host_address(target);
    route->private_address = addr_is_private(target);
    addr_text(target, route->host);
}

void route_find(struct address_map *map, struct listeners *listeners, int sock,
                const struct sockaddr_storage *address, socklen_t length, struct net_route *route)
{
    *route = (struct net_route){.way = NET_INSIDE};
    memcpy(&route->address, address, length < sizeof *address ? length : sizeof *address);
    if (!starts_handshake(sock, &route->address, length))
        return;

    union addr target = route_target(route);
    route->port = addr_port(&target);
    if (route->port == 0)
        refuse(route, ECONNREFUSED);
    else if (addr_is_multicast(&target))
        refuse(route, ENETUNREACH);
    else if (addr_is_loopback(&target))
        route_loopback(listeners, &target, route);
    else if (addr_is_standin(&target))
        route_standin(map, addr_host4(&target), route);
    else
        route_literal(&target, route);
}

union addr route_target(const struct net_route *route)
{
    union addr target = addr_from(&route->address);
    if (addr_is_unspecified(&target))
        return addr_loopback(target.any.sa_family, addr_port(&target));
    if (target.any.sa_family == AF_INET6)
        target.v6.sin6_scope_id = 0; /* it numbers the sandbox's interfaces, and is not judged */
    return target;
}

size_t route_addresses(const struct net_route *route, union addr out[static 2])
{
    out[0] = route_target(route);
    if (out[0].any.sa_family != AF_INET || addr_host4(&out[0]) != INADDR_LOOPBACK)
        return 1;
    /* The sandbox has no IPv6 network, so many clients in it never try ::1 for localhost. */
    out[1] = addr_loopback(AF_INET6, route->port);
    return 2;
}
