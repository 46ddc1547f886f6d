#include "supervisor/net/socket/addr.h"

#include <arpa/inet.h>

static const struct range {
    int family;
    uint8_t prefix[16];
    unsigned bits, classes;
} ranges[] = {
    {AF_INET, {0}, 8, ADDR_LOCAL},
    {AF_INET, {0}, 32, ADDR_UNSPECIFIED},
    {AF_INET, {10}, 8, ADDR_PRIVATE},
    {AF_INET, {100, 64}, 10, ADDR_PRIVATE},
    {AF_INET, {100, 100, 100, 200}, 32, ADDR_LOCAL}, /* Alibaba Cloud's metadata */
    {AF_INET, {127}, 8, ADDR_LOOPBACK | ADDR_LOCAL},
    {AF_INET, {169, 254}, 16, ADDR_LOCAL | ADDR_PRIVATE},
    {AF_INET, {172, 16}, 12, ADDR_PRIVATE},
    {AF_INET, {192, 168}, 16, ADDR_PRIVATE},
    {AF_INET, {224}, 4, ADDR_MULTICAST},
    {AF_INET, {255, 255, 255, 255}, 32, ADDR_MULTICAST},
    {AF_INET6, {0}, 128, ADDR_UNSPECIFIED | ADDR_LOCAL},
    {AF_INET6, {[15] = 1}, 128, ADDR_LOOPBACK | ADDR_LOCAL},
    {AF_INET6, {0xfc}, 7, ADDR_PRIVATE},
    {AF_INET6, {0xfd, 0x00, 0x0e, 0xc2}, 32, ADDR_LOCAL}, /* EC2's metadata */
    {AF_INET6, {0xfe, 0x80}, 10, ADDR_LOCAL | ADDR_PRIVATE},
    {AF_INET6, {0xff}, 8, ADDR_MULTICAST},
};

static const uint8_t *host_bytes(const union addr *a)
{
    return a->any.sa_family == AF_INET ? (const uint8_t *)&a->v4.sin_addr : a->v6.sin6_addr.s6_addr;
}

bool addr_in_prefix(const uint8_t *host, const uint8_t *prefix, unsigned bits)
{
    unsigned whole = bits / 8, rest = bits % 8;
    return memcmp(host, prefix, whole) == 0 &&
           (rest == 0 || (host[whole] ^ prefix[whole]) >> (8 - rest) == 0);
}

bool addr_is(const union addr *a, enum addr_class wanted)
{
    for (const struct range *range = ranges; range < ranges + COUNT(ranges); range++)
        if ((range->classes & wanted) && a->any.sa_family == range->family &&
            addr_in_prefix(host_bytes(a), range->prefix, range->bits))
            return true;
    return false;
}

union addr addr_v4(uint32_t host, uint16_t port)
{
    union addr a = {.v6 = {0}};
    a.v4.sin_family = AF_INET;
    a.v4.sin_port = htons(port);
    a.v4.sin_addr.s_addr = htonl(host);
    return a;
}

union addr addr_loopback(int family, uint16_t port)
{
    if (family == AF_INET)
        return addr_v4(INADDR_LOOPBACK, port);
    return (union addr){
        .v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback}};
}

union addr addr_from(const void *sockaddr)
{
    union addr a = {.v6 = {0}};
    memcpy(&a, sockaddr, sizeof a.v4);
    if (a.any.sa_family != AF_INET6)
        return a;
    memcpy(&a, sockaddr, sizeof a.v6);
    a.v6.sin6_flowinfo = 0;
    if (IN6_IS_ADDR_V4MAPPED(&a.v6.sin6_addr))
        return addr_v4(ntohl(a.v6.sin6_addr.s6_addr32[3]), addr_port(&a));
    return a;
}

union addr addr_mapped(const union addr *a)
{
    if (a->any.sa_family == AF_INET6)
        return *a;
    union addr mapped = {.v6 = {.sin6_family = AF_INET6, .sin6_port = a->v4.sin_port}};
    mapped.v6.sin6_addr.s6_addr32[2] = htonl(0xffff);
    mapped.v6.sin6_addr.s6_addr32[3] = a->v4.sin_addr.s_addr;
    return mapped;
}

socklen_t addr_length(const union addr *a)
{
    return a->any.sa_family == AF_INET ? sizeof a->v4 : sizeof a->v6;
}

uint32_t addr_host4(const union addr *a)
{
    return ntohl(a->v4.sin_addr.s_addr);
}

/* The port lies at the same offset in both families. */
uint16_t addr_port(const union addr *a)
{
    return ntohs(a->v4.sin_port);
}

void addr_set_port(union addr *a, uint16_t port)
{
    a->v4.sin_port = htons(port);
}

void addr_text(const union addr *a, char out[static INET6_ADDRSTRLEN])
{
    inet_ntop(a->any.sa_family, host_bytes(a), out, INET6_ADDRSTRLEN);
}

bool addr_same_host(const union addr *a, const union addr *b)
{
    return a->any.sa_family == b->any.sa_family &&
           memcmp(host_bytes(a), host_bytes(b), a->any.sa_family == AF_INET ? 4 : 16) == 0;
}

bool addr_is_standin(const union addr *a, struct standin_range range)
{
    return a->any.sa_family == AF_INET && (addr_host4(a) & range.mask) == range.first;
}
