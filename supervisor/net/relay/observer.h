/* supervisor/net/relay/observer.h - how the caller of net_connect hears what becomes of a
 * connection.
 * Runs in:  the network thread, or in the thread that calls net_stop. */
#pragma once

#include "util/base.h"

/* The name resolved only to local addresses (ADDR_LOCAL), and `local_ok` was false. Nothing was
 * dialled and the socket is untouched: judge the connect again with FACT_LOCAL. */
#define NET_NEEDS_LOCAL (-1)

/* Called once. `result` is what the paused connect is to return, 0 or an errno (EINPROGRESS
 * included), or else NET_NEEDS_LOCAL. */
typedef void net_done_fn(void *arg, int result);

struct net_traffic {
    uint64_t sent, received; /* bytes, as the sandbox sees them */
    int64_t duration_ms;
};

struct net_observer {
    /* Whether a TLS ClientHello with this server name may go out. The name is NULL if it cannot be
     * read. If this function is NULL, no name is checked. */
    bool (*admits)(struct net_observer *self, const char *server_name);
    /* Tell the person why the connection fails, where an errno cannot say it. */
    void (*explain)(struct net_observer *self, const char *text);
    /* The last call, made once. `traffic` is NULL if the connection was never made. */
    void (*ended)(struct net_observer *self, const struct net_traffic *traffic);
};
