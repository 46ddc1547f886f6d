#include "supervisor/net/relay/route.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>

#include "supervisor/net/socket/sock.h"

/* Whether this connect would begin a TCP handshake. Any other either fails or stays in the
 * namespace, so the kernel can be left to answer it. */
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

/* Loopback leads to a listener inside if there is one, and otherwise to the host's. A wrong guess
 * is safe either way: a connect that stays inside cannot leave, and one that leaves is judged. */
static void route_loopback(struct listeners *listeners, struct net_route *route)
{
    /* A listener inside owns its port in both families. A client that tries ::1 first must fall
     * back to the agent's server on 127.0.0.1, and must not reach the person's. */
    union addr inside[] = {route->target, addr_loopback(AF_INET, route->port),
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

/* A stand-in is judged as the name that it was given to, and is never dialled itself. */
static void route_standin(const struct router *router, struct net_route *route)
{
    uint32_t address = addr_host4(&route->target);
    route->named = address_map_find(router->map, address, route->host);
    if (route->named)
        route->way = NET_OUTSIDE;
    else if (address != SANDBOX_ADDRESS(router->range))
        refuse(route, EHOSTUNREACH);
}

static void route_literal(struct net_route *route)
{
    route->way = NET_OUTSIDE;
    route->own_machine = is_host_address(&route->target);
    route->private_address = addr_is(&route->target, ADDR_PRIVATE);
    addr_text(&route->target, route->host);
}

/* Give each destination one spelling, so that none slips past a rule under another. Linux takes
 * 0.0.0.0 and :: to mean loopback. A scope id is dropped because it would not be judged. */
static union addr canonical(const struct sockaddr_storage *address)
{
    union addr target = addr_from(address);
    if (addr_is(&target, ADDR_UNSPECIFIED))
        return addr_loopback(target.any.sa_family, addr_port(&target));
    if (target.any.sa_family == AF_INET6)
        target.v6.sin6_scope_id = 0;
    return target;
}

void route_find(const struct router *router, int sock, const struct sockaddr_storage *address,
                socklen_t length, struct net_route *route)
{
    struct sockaddr_storage given = {0};
    memcpy(&given, address, length < sizeof given ? length : sizeof given);
    *route = (struct net_route){.way = NET_INSIDE};
    if (!starts_handshake(sock, &given, length))
        return;

    route->target = canonical(&given);
    route->port = addr_port(&route->target);
    if (route->port == 0)
        refuse(route, ECONNREFUSED);
    else if (addr_is(&route->target, ADDR_MULTICAST))
        refuse(route, ENETUNREACH);
    else if (addr_is(&route->target, ADDR_LOOPBACK))
        route_loopback(router->listeners, route);
    else if (addr_is_standin(&route->target, router->range))
        route_standin(router, route);
    else
        route_literal(route);
}

bool route_may_use_proxy(const struct net_route *route)
{
    return !route->own_machine && (route->named || !addr_is(&route->target, ADDR_LOCAL));
}

size_t route_addresses(const struct net_route *route, union addr out[static 2])
{
    out[0] = route->target;
    if (out[0].any.sa_family != AF_INET || addr_host4(&out[0]) != INADDR_LOOPBACK)
        return 1;
    /* Many clients inside never try ::1 for localhost, as they see no IPv6 network, so try it for
     * them. Both addresses are judged as "localhost". */
    out[1] = addr_loopback(AF_INET6, route->port);
    return 2;
}

size_t route_filter_resolved(const union addr *resolved, size_t count, bool local_ok,
                             union addr *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (local_ok || !addr_is(&resolved[i], ADDR_LOCAL))
            out[kept++] = resolved[i];
    return kept;
}
