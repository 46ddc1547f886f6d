#include "supervisor/net/net.h"

#include <errno.h>
#include <sys/resource.h>

#include "supervisor/net/dns/server.h"
#include "supervisor/net/relay/outbound.h"
#include "util/clock.h"
#include "util/os/thread.h"

enum {
    CONNECTIONS_MAX = 8192,
    FDS_PER_CONNECTION = 3, /* two sockets, and a margin for overlapping dials */
    FDS_FOR_OTHERS = 512,
    DRAIN_MS = 3000, /* how long net_stop waits for the last bytes to be delivered */
    DRAIN_POLL_MS = 2,
};

struct net {
    struct outbounds outbounds;
    struct router router;
    struct dns_server *dns_server;
    struct publisher *publisher;
    struct event *drain_timer;
    int64_t stop_at;
    pthread_t thread;
};

/* How many connections our limit on descriptors allows. The session has raised that limit as far
 * as it can. */
static size_t connection_limit(void)
{
    const rlim_t wanted = (rlim_t)CONNECTIONS_MAX * FDS_PER_CONNECTION + FDS_FOR_OTHERS;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur >= wanted)
        return CONNECTIONS_MAX;
    rlim_t others = files.rlim_cur / 2 < FDS_FOR_OTHERS ? files.rlim_cur / 2 : FDS_FOR_OTHERS;
    return (files.rlim_cur - others) / FDS_PER_CONNECTION;
}

static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();
    if (!config)
        return NULL;
    event_config_require_features(config, EV_FEATURE_ET);
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static void on_drain_timer(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct net *net = arg;
    struct outbounds *outbounds = &net->outbounds;
    if ((outbounds->count == 0 && relay_delivered(&outbounds->relay)) ||
        clock_steady_ms() >= net->stop_at)
        event_base_loopbreak(outbounds->base);
    else
        loop_arm(net->drain_timer, DRAIN_POLL_MS);
}

static void begin_drain(void *arg)
{
    struct net *net = arg;
    net->outbounds.limit = 0;
    net->stop_at = clock_steady_ms() + DRAIN_MS;
    outbounds_cancel(&net->outbounds, true);
    event_active(net->drain_timer, EV_TIMEOUT, 0);
}

static void parts_open(struct net *net, const int *inside_fds)
{
    struct outbounds *outbounds = &net->outbounds;
    outbounds->map = net->router.map = address_map_new(net->router.range);
    outbounds->resolver = host_resolver_new(outbounds->mailbox);
    outbounds->joiner = join_new(outbounds->base, inside_fds, net->router.range);
    outbounds->relay.base = outbounds->base;
    outbounds->limit = connection_limit();
    proxy_from_environment(&outbounds->proxy);
    net->router.listeners = listeners_new(inside_fds);
    net->publisher = publish_new(outbounds);
    net->dns_server = dns_server_new(outbounds->base, outbounds->map, inside_fds[INSIDE_DNS_UDP],
                                     inside_fds[INSIDE_DNS_TCP]);
    net->drain_timer = loop_event(outbounds->base, -1, 0, on_drain_timer, net);
}

static void net_free(struct net *net)
{
    struct outbounds *outbounds = &net->outbounds;
    outbounds->limit = 0;
    outbounds_cancel(outbounds, false);
    host_resolver_free(outbounds->resolver);
    loop_drop(&net->drain_timer);
    mailbox_free(outbounds->mailbox);
    publish_free(net->publisher);
    dns_server_free(net->dns_server);
    listeners_free(net->router.listeners);
    relay_clear(&outbounds->relay);
    join_free(outbounds->joiner);
    address_map_free(outbounds->map);
    proxy_free(&outbounds->proxy);
    event_base_free(outbounds->base);
    free(net);
}

static void *run(void *arg)
{
    struct net *net = arg;
    event_base_dispatch(net->outbounds.base);
    return NULL;
}

static bool loop_open(struct outbounds *outbounds, struct err *e)
{
    outbounds->base = new_base();
    if (!outbounds->base)
        return err_set(e, errno, "create an event loop");
    outbounds->mailbox = mailbox_new(e);
    if (outbounds->mailbox && mailbox_watch(outbounds->mailbox, outbounds->base, e))
        return true;
    mailbox_free(outbounds->mailbox);
    event_base_free(outbounds->base);
    return false;
}

struct net *net_start(const struct net_inside *inside, struct standin_range range, struct err *e)
{
    OWNED struct net *net = xcalloc(1, sizeof *net);
    net->router.range = range;
    if (inside->count != INSIDE_COUNT) {
        err_format(e, 0, "the sandbox sent %zu network descriptors instead of %d", inside->count,
                   INSIDE_COUNT);
    } else if (loop_open(&net->outbounds, e)) {
        parts_open(net, inside->fds);
        if (thread_start(&net->thread, "net", run, net, e))
            return TAKE(net);
        net_free(TAKE(net));
    }
    err_prepend(e, "start the network relay");
    return NULL;
}

void net_stop(struct net *net)
{
    mailbox_post(net->outbounds.mailbox, begin_drain, net);
    pthread_join(net->thread, NULL);
    net_free(net);
}

struct publisher *net_publisher(struct net *net)
{
    return net->publisher;
}

void net_route(struct net *net, int sock, const struct sockaddr_storage *address, socklen_t length,
               struct net_route *route)
{
    route_find(&net->router, sock, address, length, route);
    /* On a published port the host's listener is our own, and would only lead back inside, where
     * nothing listens. */
    if (route->way == NET_OUTSIDE && streq(route->host, "localhost") &&
        publish_has(net->publisher, route->port))
        *route = (struct net_route){.way = NET_REFUSED, .error = ECONNREFUSED};
}

void net_connect(struct net *net, int sock, const struct net_route *route, bool local_ok,
                 struct net_observer *observer, net_done_fn *done, void *arg)
{
    outbound_start(&net->outbounds, sock, route, local_ok, observer, done, arg);
}
