/* supervisor/net/relay/outbound.h - an allowed connect, from the verdict until the relay has it:
 * look the name up, dial it or the host's proxy, and join the caller's socket.
 * Runs in: the network thread, except for outbound_new. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "supervisor/net/dns/host_resolver.h"
#include "supervisor/net/net.h"
#include "supervisor/net/relay/join.h"
#include "supervisor/net/relay/proxy.h"
#include "supervisor/net/relay/relay.h"

struct outbound;

/* What openings work with, and those under way. */
struct outbounds {
    struct event_base *base;
    struct address_map *map;
    struct host_resolver *resolver;
    struct joiner *joiner;
    struct relay *relay;
    struct proxy proxy;
    size_t limit; /* on openings and relayed connections together */
    size_t count;
    struct outbound *list;
};

/* The arguments of net_connect. Any thread. */
struct outbound *outbound_new(struct outbounds *outbounds, int sock, const struct net_route *route,
                              bool local_ok, struct net_observer *observer, net_done_fn *done,
                              void *arg);
/* Takes an opening over. It has the type that mailbox_post wants. */
void outbound_begin(void *arg);
/* Give up on all of them, or only on those whose caller has written nothing. */
void outbounds_cancel(struct outbounds *outbounds, bool keep_written);
