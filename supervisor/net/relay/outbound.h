/* supervisor/net/relay/outbound.h - take an allowed connect from the verdict to the relay: look the
 * name up, dial it or the host's proxy, and join the caller's socket. route.h chooses the
 * addresses.
 * Runs in:  the network thread, except for outbound_start. */
#pragma once

#include "supervisor/net/dns/host_resolver.h"
#include "supervisor/net/relay/join.h"
#include "supervisor/net/relay/proxy.h"
#include "supervisor/net/relay/relay.h"
#include "supervisor/net/relay/route.h"

/* The connects that are under way, and the parts that they use. */
struct outbounds {
    struct event_base *base;
    struct mailbox *mailbox; /* to the network thread */
    struct address_map *map;
    struct host_resolver *resolver;
    struct joiner *joiner;
    struct relay relay;
    struct proxy proxy;
    size_t limit; /* on these and relayed connections together; 0 when stopping */
    size_t count;
    struct outbound *list;
};

/* Takes the arguments of net_connect. Any thread may call this. */
void outbound_start(struct outbounds *outbounds, int sock, const struct net_route *route,
                    bool local_ok, struct net_observer *observer, net_done_fn *done, void *arg);
/* Fail the connects that are under way. `keep_written` spares those whose caller has already
 * written bytes. */
void outbounds_cancel(struct outbounds *outbounds, bool keep_written);
