#include "supervisor/net/relay/outbound.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "supervisor/net/relay/dial.h"
#include "supervisor/net/relay/http_connect.h"
#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

enum {
    /* A non-blocking caller is held this long, so that a quick failure reaches it as an error from
     * connect and not as a later reset. */
    HOLD_MS = 5,
    HOLD_LOCAL_MS = 1000, /* for this machine, which nearly always answers in time */
    DEADLINE_MS = 60000,
};

struct outbound {
    struct outbounds *outbounds;
    struct net_route route;
    bool local_ok, proxied;
    bool blocking; /* the caller waits for the host to connect; otherwise it gets EINPROGRESS */
    struct net_observer *observer; /* until the relay has it */
    net_done_fn *done;             /* NULL once the caller has its reply */
    void *arg;
    int sock;  /* our copy of the caller's socket, until the reply */
    int inner; /* the relay's end of that socket, once joined */
    int outer; /* the host's socket, once dialled */
    struct pending_join *join;
    struct host_resolver_request *lookup;
    struct dial *dial;
    struct http_connect *http;
    struct event *hold, *deadline;
    struct outbound *prev, *next;
};

/* Let the caller's connect return. Our copy of its socket is closed first, so that the caller's own
 * close is the last one and ends the connection. */
static void reply(struct outbound *o, int result)
{
    fd_drop(&o->sock);
    if (o->done)
        TAKE(o->done)(o->arg, result);
}

/* Tell the person why the connect fails. Frees `why`. */
static void explain_failure(struct outbound *o, char *why)
{
    OWNED char *text =
        xasprintf("cannot connect to %s port %u: %s", o->route.host, o->route.port, why);
    if (o->observer)
        o->observer->explain(o->observer, text);
    free(why);
}

/* End the outbound, with success or failure. Sockets that were not handed to the relay are reset,
 * which is how a caller that was released early learns of a failure. */
static void finish(struct outbound *o, int result)
{
    if (o->lookup)
        host_resolver_cancel(o->lookup);
    if (o->dial)
        dial_cancel(o->dial);
    if (o->http)
        http_connect_cancel(o->http);
    if (o->join)
        join_cancel(o->join);
    if (fd_ran_out(result)) {
        explain_failure(o, xstrdup("agentsup is out of file descriptors; raise `ulimit -Hn`"));
        result = ENFILE; /* EMFILE would point the caller at its own limit */
    }
    if (o->observer)
        o->observer->ended(o->observer, NULL);
    loop_drop(&o->hold);
    loop_drop(&o->deadline);
    sock_reset(&o->inner);
    sock_reset(&o->outer);
    reply(o, result);
    DL_DELETE(o->outbounds->list, o);
    o->outbounds->count--;
    free(o);
}

static void hand_over(struct outbound *o)
{
    relay_add(&o->outbounds->relay, fd_take(&o->inner), fd_take(&o->outer), TAKE(o->observer));
    finish(o, o->blocking ? 0 : EINPROGRESS);
}

static void on_joined(void *arg, int end, int error)
{
    struct outbound *o = arg;
    o->join = NULL;
    o->inner = end;
    if (end < 0)
        finish(o, error);
    else if (o->outer >= 0)
        hand_over(o);
    else
        reply(o, EINPROGRESS);
}

static void start_join(struct outbound *o)
{
    loop_drop(&o->hold);
    o->join =
        join_start(o->outbounds->joiner, o->sock, &o->route.target, o->blocking, on_joined, o);
}

static void on_dialled(void *arg, int sock, int error)
{
    struct outbound *o = arg;
    o->dial = NULL;
    o->outer = sock;
    if (sock < 0)
        finish(o, error);
    else if (o->inner >= 0)
        hand_over(o);
    else if (!o->join)
        start_join(o);
}

static void on_resolved(void *arg, const union addr *addresses, size_t count, int error)
{
    struct outbound *o = arg;
    o->lookup = NULL;

    union addr usable[HOST_RESOLVER_ADDRESSES_MAX];
    bool only_local = count > 0 && route_filter_resolved(addresses, count, false, usable) == 0;
    address_map_set_local(o->outbounds->map, o->route.host, only_local);
    size_t kept = route_filter_resolved(addresses, count, o->local_ok, usable);
    if (kept > 0)
        o->dial = dial_start(o->outbounds->base, usable, kept, o->route.port, on_dialled, o);
    else
        finish(o, only_local ? NET_NEEDS_LOCAL : error);
}

static void fail_at_proxy(struct outbound *o, int error, const char *what, const char *detail)
{
    const struct proxy *proxy = &o->outbounds->proxy;
    OWNED char *where =
        proxy->host ? xasprintf(" (%s port %u)", proxy->host, proxy->port) : xstrdup("");
    explain_failure(o, xasprintf("the proxy in HTTPS_PROXY%s %s: %s", where, what, detail));
    finish(o, error);
}

static void on_proxy_replied(void *arg, int sock, int status)
{
    struct outbound *o = arg;
    o->http = NULL;
    if (status / 100 == 2) {
        on_dialled(o, sock, 0);
        return;
    }
    fd_drop(&sock);
    OWNED char *detail = xasprintf("status %d; %s", status,
                                   status == 407 ? "it needs a valid user:password@ in the URL"
                                                 : "NO_PROXY lists hosts to reach directly");
    fail_at_proxy(o, ECONNREFUSED, "refused", status ? detail : "it gave no HTTP reply");
}

static void on_proxy_dialled(void *arg, int sock, int error)
{
    struct outbound *o = arg;
    o->dial = NULL;
    if (sock < 0) {
        fail_at_proxy(o, error, "cannot be reached", strerror(error));
        return;
    }
    OWNED char *request = proxy_request(&o->outbounds->proxy, o->route.host, o->route.port);
    o->http = http_connect_start(o->outbounds->base, sock, request, on_proxy_replied, o);
}

/* The proxy's addresses are not filtered: the person chose it, and it may be on this machine. */
static void on_proxy_resolved(void *arg, const union addr *addresses, size_t count, int error)
{
    struct outbound *o = arg;
    o->lookup = NULL;
    if (count > 0)
        o->dial = dial_start(o->outbounds->base, addresses, count, o->outbounds->proxy.port,
                             on_proxy_dialled, o);
    else
        fail_at_proxy(o, error, "cannot be reached",
                      error == EHOSTUNREACH ? "its name does not resolve" : strerror(error));
}

static void on_hold_over(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct outbound *o = arg;
    o->blocking = false;
    start_join(o);
}

static void on_deadline(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct outbound *o = arg;
    if (o->proxied)
        fail_at_proxy(o, ETIMEDOUT, "did not answer", strerror(ETIMEDOUT));
    else
        finish(o, ETIMEDOUT);
}

/* How long the caller may be held before it gets EINPROGRESS. 0 means as long as it takes. */
static int64_t hold_ms(const struct outbound *o)
{
    if (!o->blocking) {
        /* If a name proves to be local after its caller was released, the connection can only be
         * reset. Holding the next caller for longer lets the person be asked. */
        bool nearby =
            o->route.own_machine || address_map_was_local(o->outbounds->map, o->route.host);
        return nearby ? HOLD_LOCAL_MS : HOLD_MS;
    }
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    if (getsockopt(o->sock, SOL_SOCKET, SO_SNDTIMEO, &limit, &size) < 0 ||
        limit.tv_sec >= DEADLINE_MS / 1000)
        return 0;
    return limit.tv_sec * 1000 + (limit.tv_usec + 999) / 1000;
}

static void start_timers(struct outbound *o)
{
    o->deadline = loop_event(o->outbounds->base, -1, 0, on_deadline, o);
    loop_arm(o->deadline, DEADLINE_MS);
    int64_t hold = hold_ms(o);
    if (hold > 0) {
        o->hold = loop_event(o->outbounds->base, -1, 0, on_hold_over, o);
        loop_arm(o->hold, hold);
    }
}

static void begin(void *arg)
{
    struct outbound *o = arg;
    struct outbounds *outbounds = o->outbounds;
    DL_APPEND(outbounds->list, o);
    size_t open = outbounds->count++ + outbounds->relay.count;
    if (open >= outbounds->limit) {
        if (outbounds->limit > 0)
            explain_failure(o, xasprintf("%zu connections are open, which is the limit", open));
        finish(o, ENOBUFS);
        return;
    }
    start_timers(o);

    o->proxied = route_may_use_proxy(&o->route) &&
                 proxy_applies(&outbounds->proxy, o->route.host, o->route.port);
    if (o->proxied && outbounds->proxy.url_error) {
        fail_at_proxy(o, ENETUNREACH, "is not of the form http://[user:password@]host:port",
                      outbounds->proxy.url_error);
    } else if (o->proxied) {
        o->lookup =
            host_resolver_start(outbounds->resolver, outbounds->proxy.host, on_proxy_resolved, o);
    } else if (o->route.named) {
        o->lookup = host_resolver_start(outbounds->resolver, o->route.host, on_resolved, o);
    } else {
        union addr addresses[2];
        size_t count = route_addresses(&o->route, addresses);
        o->dial = dial_start(outbounds->base, addresses, count, o->route.port, on_dialled, o);
    }
}

void outbound_start(struct outbounds *outbounds, int sock, const struct net_route *route,
                    bool local_ok, struct net_observer *observer, net_done_fn *done, void *arg)
{
    struct outbound *o = xcalloc(1, sizeof *o);
    *o = (struct outbound){.outbounds = outbounds,
                           .route = *route,
                           .local_ok = local_ok,
                           .blocking = !(fcntl(sock, F_GETFL) & O_NONBLOCK),
                           .observer = observer,
                           .done = done,
                           .arg = arg,
                           .sock = sock,
                           .inner = -1,
                           .outer = -1};
    mailbox_post(outbounds->mailbox, begin, o);
}

static bool has_written(const struct outbound *o)
{
    int waiting = 0;
    return o->inner >= 0 && ioctl(o->inner, FIONREAD, &waiting) == 0 && waiting > 0;
}

void outbounds_cancel(struct outbounds *outbounds, bool keep_written)
{
    struct outbound *o, *next;
    DL_FOREACH_SAFE (outbounds->list, o, next)
        if (!keep_written || !has_written(o))
            finish(o, ECONNABORTED);
}
