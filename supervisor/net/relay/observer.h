/* supervisor/net/relay/observer.h - who is told about one connection. Called on the network thread.
 */
#pragma once

#include "util/base.h"

struct net_traffic {
    uint64_t sent, received; /* as the sandbox sees it */
    int64_t duration_ms;
};

struct net_observer {
    /* Whether a TLS hello with this server name may go out; NULL is a hello that cannot be read.
     * Without this function, nothing is checked. */
    bool (*admits)(struct net_observer *self, const char *server_name);
    /* Why the connection fails, where an errno cannot say it. */
    void (*explain)(struct net_observer *self, const char *text);
    /* The last call, made once. `traffic` is NULL if there never was a connection. */
    void (*ended)(struct net_observer *self, const struct net_traffic *traffic);
};
