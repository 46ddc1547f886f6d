/* supervisor/net/net.h - the sandbox's only way to the network: a resolver and a relay, on a thread
 * of their own.
 * Trusts:   the gate's verdict, and no byte from the sandbox.
 * Promises: nothing is looked up or dialled on the host except for net_connect, and the relay
 *           serves only the sockets that are given to net_connect and the clients of published
 *           ports.
 *
 * These files decide where a packet may go. Of the rest, relay/outbound.c dials what route.c
 * chooses, relay/relay.c sends what tls_sni.c passes, and publish/ lets connections in.
 *   inside.c          the namespace has only loopback
 *   dns/answer.c      a lookup gets a made-up "stand-in" address (message.c, address_map.c)
 *   relay/route.c     a connect becomes a host and port to judge, and then addresses to dial
 *   socket/addr.c     which addresses are local
 *   relay/join.c      only the socket that was judged is connected to the relay
 *   relay/tls_sni.c   a TLS client may not name another site at the same address */
#pragma once

#include "supervisor/net/inside.h"
#include "supervisor/net/publish/publish.h"
#include "supervisor/net/relay/observer.h"
#include "supervisor/net/relay/route.h"

struct net;

/* Borrows `inside` until net_stop. `range` must be the one that net_inside_open was given. */
struct net *net_start(const struct net_inside *inside, struct standin_range range, struct err *e);
/* Wait up to 3 s for the sandbox's last bytes to be delivered, and end the thread. Every
 * outstanding `done` has been called on return. */
void net_stop(struct net *net);
struct publisher *net_publisher(struct net *net);

/* Find where a connect of `sock`, an AF_INET or AF_INET6 socket, leads. Any thread may call this,
 * and it never blocks. */
void net_route(struct net *net, int sock, const struct sockaddr_storage *address, socklen_t length,
               struct net_route *route);
/* Connect the caller's socket through the relay, for a route that was allowed. `local_ok` says that
 * the verdict also covers local addresses. Takes `sock` over. `observer` may be NULL. Any thread
 * may call this, and it never blocks. */
void net_connect(struct net *net, int sock, const struct net_route *route, bool local_ok,
                 struct net_observer *observer, net_done_fn *done, void *arg);
