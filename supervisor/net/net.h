/* supervisor/net/net.h - the stub resolver and the relay, on a thread of their own.
 * Promises: nothing is resolved or connected on the host except for net_connect, and the relay
 *           serves only the sockets given to it.
 * Trusts:   the gate's verdict. No byte from the sandbox. */
#pragma once

#include <sys/socket.h>

#include "supervisor/net/inside.h"
#include "supervisor/net/publish/publish.h"
#include "supervisor/net/relay/observer.h"

struct net;

enum net_way {
    NET_INSIDE,  /* let the kernel go on: the namespace itself confines it */
    NET_REFUSED, /* fail with `error`, and ask nobody */
    NET_OUTSIDE, /* judge host and port, then net_connect */
};

struct net_route {
    enum net_way way;
    int error;
    char host[256]; /* a name in lower case, "localhost", or an address */
    uint16_t port;
    bool named;                      /* `host` is a name that the caller looked up */
    bool own_machine;                /* localhost, or a literal address of this machine */
    bool private_address;            /* a literal private or link-local address */
    struct sockaddr_storage address; /* what the caller asked for */
};

/* The name resolved to a loopback or link-local address, and `local_ok` was false. The socket is
 * untouched: judge again with FACT_LOCAL. */
#define NET_NEEDS_LOCAL (-1)

/* Called once, on any thread. `result` is 0 or the errno (EINPROGRESS included) that the caller's
 * connect returns, or NET_NEEDS_LOCAL. */
typedef void net_done_fn(void *arg, int result);

/* Takes the sockets over. */
struct net *net_start(struct net_inside *inside, struct err *e);
/* Ends the thread; every outstanding `done` has been called when it returns. */
void net_stop(struct net *net);
struct publisher *net_publisher(struct net *net);

/* Where a connect of the inet or inet6 socket `sock` leads. Any thread; never blocks. */
void net_route(struct net *net, int sock, const struct sockaddr_storage *address, socklen_t length,
               struct net_route *route);
/* Connect the caller's socket through the relay. Takes `sock` over. `observer` may be NULL. Any
 * thread; never blocks. */
void net_connect(struct net *net, int sock, const struct net_route *route, bool local_ok,
                 struct net_observer *observer, net_done_fn *done, void *arg);
