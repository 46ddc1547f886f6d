#include "supervisor/net/relay/outbound.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "supervisor/net/relay/dial.h"
#include "supervisor/net/relay/http_connect.h"
#include "supervisor/net/relay/route.h"
#include "util/fd.h"

enum {
    /* How long a non-blocking caller is held, so that a quick failure reaches it as one. */
    PATIENCE_MS = 5,
    PATIENCE_NEARBY_MS = 1000, /* where the true result is almost always at hand, and matters */
    DEADLINE_MS = 60000,
};

struct outbound {
    struct outbounds *all;
    struct net_route route;
    bool local_ok, blocking;
    bool impatient;                /* the caller gets EINPROGRESS, without waiting for the host */
    struct net_observer *observer; /* until the relay has it */
    net_done_fn *done;             /* NULL once the caller has its answer */
    void *arg;
    int sock;  /* the caller's, until it has its answer */
    int inner; /* our end of it, once joined */
    int outer; /* the host's, once dialled */
    struct pending_join *knock;
    struct lookup_wait *lookup;
    struct dial *dial;
    struct http_connect *tunnel;
    bool proxied;
    struct event *patience, *deadline;
    struct outbound *prev, *next;
};

/* Our copy goes first: the caller's close must be the last one. */
static void answer(struct outbound *o, int result)
{
    fd_drop(&o->sock);
    if (o->done)
        TAKE(o->done)(o->arg, result);
}

static void explain_full(struct outbound *o, const char *why)
{
    OWNED char *text =
        xasprintf("cannot connect to %s port %u: %s", o->route.host, o->route.port, why);
    if (o->observer)
        o->observer->explain(o->observer, text);
}

/* A caller that has been joined, and is not yet with the relay, is reset. */
static void finish(struct outbound *o, int result)
{
    if (o->lookup)
        lookup_cancel(o->lookup);
    if (o->dial)
        dial_cancel(o->dial);
    if (o->tunnel)
        http_connect_cancel(o->tunnel);
    if (o->knock)
        join_cancel(o->knock);
    if (fd_ran_out(result)) {
        explain_full(o, "agentsup is out of file descriptors; raise `ulimit -Hn`");
        result = ENFILE; /* the caller must not take it for its own limit */
    }
    if (o->observer)
        o->observer->ended(o->observer, NULL);
    loop_drop(&o->patience);
    loop_drop(&o->deadline);
    sock_reset(&o->inner);
    sock_reset(&o->outer);
    answer(o, result);
    DL_DELETE(o->all->list, o);
    o->all->count--;
    free(o);
}

static void hand_over(struct outbound *o)
{
    relay_add_observed(o->all->relay, fd_take(&o->inner), fd_take(&o->outer), TAKE(o->observer));
    finish(o, o->blocking && !o->impatient ? 0 : EINPROGRESS);
}

static void on_joined(void *arg, int end, int error)
{
    struct outbound *o = arg;
    o->knock = NULL;
    o->inner = end;
    if (end < 0)
        finish(o, error);
    else if (o->outer >= 0)
        hand_over(o);
    else
        answer(o, EINPROGRESS);
}

static void join(struct outbound *o, bool settle)
{
    union addr target = route_target(&o->route);
    loop_drop(&o->patience);
    o->knock = door_join(o->all->door, o->sock, &target, settle, on_joined, o);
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
    else if (!o->knock)
        join(o, o->blocking);
}

/* The addresses that are checked here are the ones dialled: no second answer can differ. */
static void on_resolved(void *arg, const union addr *addresses, size_t count, int error)
{
    struct outbound *o = arg;
    o->lookup = NULL;

    union addr usable[LOOKUP_ADDRESSES_MAX];
    size_t kept = 0, local = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_local = addr_is_local(&addresses[i]);
        local += is_local;
        if (o->local_ok || !is_local) {
            usable[kept] = addresses[i];
            addr_set_port(&usable[kept++], o->route.port);
        }
    }
    names_set_local(o->all->names, o->route.host, count > 0 && local == count);
    if (kept > 0)
        o->dial = dial_start(o->all->base, usable, kept, on_dialled, o);
    else
        finish(o, count > 0 ? NET_NEEDS_LOCAL : error);
}

static void fail_at_proxy(struct outbound *o, int error, const char *what, const char *detail)
{
    const struct proxy *proxy = &o->all->proxy;
    OWNED char *where =
        proxy->host ? xasprintf(" (%s port %u)", proxy->host, proxy->port) : xstrdup("");
    OWNED char *text = xasprintf("cannot connect to %s port %u: the proxy in HTTPS_PROXY%s %s: %s",
                                 o->route.host, o->route.port, where, what, detail);
    if (o->observer)
        o->observer->explain(o->observer, text);
    finish(o, error);
}

static void on_tunnelled(void *arg, int sock, int status)
{
    struct outbound *o = arg;
    o->tunnel = NULL;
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
    OWNED char *request = proxy_request(&o->all->proxy, o->route.host, o->route.port);
    o->tunnel = http_connect_start(o->all->base, sock, request, on_tunnelled, o);
}

/* The person chose the proxy, so it may be on this machine. */
static void on_proxy_resolved(void *arg, const union addr *addresses, size_t count, int error)
{
    struct outbound *o = arg;
    o->lookup = NULL;
    union addr usable[LOOKUP_ADDRESSES_MAX];
    for (size_t i = 0; i < count; i++) {
        usable[i] = addresses[i];
        addr_set_port(&usable[i], o->all->proxy.port);
    }
    if (count > 0)
        o->dial = dial_start(o->all->base, usable, count, on_proxy_dialled, o);
    else
        fail_at_proxy(o, error, "cannot be reached",
                      error == EHOSTUNREACH ? "its name does not resolve" : strerror(error));
}

static void on_patience(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct outbound *o = arg;
    o->impatient = true;
    join(o, false);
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

/* How long the caller may be held before it gets EINPROGRESS; 0 is as long as it takes. */
static int64_t patience_ms(const struct outbound *o)
{
    if (!o->blocking) {
        /* A name found to be local after its caller was let go can only be reset. Holding the next
         * caller lets the person be asked. */
        bool nearby = o->route.own_machine || names_was_local(o->all->names, o->route.host);
        return nearby ? PATIENCE_NEARBY_MS : PATIENCE_MS;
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
    o->deadline = loop_event(o->all->base, -1, 0, on_deadline, o);
    loop_arm(o->deadline, DEADLINE_MS);
    int64_t patience = patience_ms(o);
    if (patience > 0) {
        o->patience = loop_event(o->all->base, -1, 0, on_patience, o);
        loop_arm(o->patience, patience);
    }
}

struct outbound *outbound_new(struct outbounds *all, int sock, const struct net_route *route,
                              bool local_ok, struct net_observer *observer, net_done_fn *done,
                              void *arg)
{
    struct outbound *o = xcalloc(1, sizeof *o);
    *o = (struct outbound){.all = all,
                           .route = *route,
                           .local_ok = local_ok,
                           .blocking = !(fcntl(sock, F_GETFL) & O_NONBLOCK),
                           .observer = observer,
                           .done = done,
                           .arg = arg,
                           .sock = sock,
                           .inner = -1,
                           .outer = -1};
    return o;
}

void outbound_begin(void *arg)
{
    struct outbound *o = arg;
    struct outbounds *all = o->all;
    DL_APPEND(all->list, o);
    if (++all->count + relay_count(all->relay) > all->limit) {
        OWNED char *why = xasprintf("%zu connections are open, which is the limit",
                                    all->count - 1 + relay_count(all->relay));
        if (all->limit > 0)
            explain_full(o, why);
        finish(o, ENOBUFS);
        return;
    }
    start_timers(o);

    union addr target = route_target(&o->route);
    o->proxied = !o->route.own_machine && (o->route.named || !addr_is_local(&target)) &&
                 proxy_applies(&all->proxy, o->route.host, o->route.port);
    if (o->proxied && all->proxy.fault) {
        fail_at_proxy(o, ENETUNREACH, "is not of the form http://[user:password@]host:port",
                      all->proxy.fault);
    } else if (o->proxied) {
        o->lookup = lookup_start(all->lookups, all->proxy.host, on_proxy_resolved, o);
    } else if (o->route.named) {
        o->lookup = lookup_start(all->lookups, o->route.host, on_resolved, o);
    } else {
        union addr addresses[2];
        size_t count = route_addresses(&o->route, addresses);
        o->dial = dial_start(all->base, addresses, count, on_dialled, o);
    }
}

static bool has_written(const struct outbound *o)
{
    int waiting = 0;
    return o->inner >= 0 && ioctl(o->inner, FIONREAD, &waiting) == 0 && waiting > 0;
}

void outbounds_cancel(struct outbounds *all, bool keep_written)
{
    struct outbound *o, *next;
    DL_FOREACH_SAFE (all->list, o, next)
        if (!keep_written || !has_written(o))
            finish(o, ECONNABORTED);
}
