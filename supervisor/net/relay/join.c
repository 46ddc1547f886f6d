#include "supervisor/net/relay/join.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <utlist.h>

#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

/* A loopback handshake is over when connect returns, unless the kernel deferred the work or dropped
 * a packet. This leaves time for two retransmissions. */
enum {
    HANDSHAKE_MS = 5000
};

struct pending_join {
    struct joiner *joiner;
    int sock, listener;
    union addr to;      /* where `sock` connects; never in mapped form */
    uint16_t from_port; /* 0 until the handshake has begun */
    bool blocking;
    int end, error;      /* `end` is the accepted socket, or -1 */
    struct event *timer; /* made active once the result is known */
    join_fn *done;
    void *arg;
    struct pending_join *prev, *next;
};

struct joiner {
    struct standin_range range;
    struct event *v4, *v6;     /* the listeners; v6 is NULL on a kernel without IPv6 */
    struct pending_join *list; /* newest first */
};

/* Whether `end` is the other end of the pending join's socket. Any process inside can connect to
 * the listener, so this check is what keeps it from taking a connection that was allowed for
 * another. The kernel reports all the addresses, and no two connections share both source and
 * destination. Two may share a source alone, so the destination is compared too. */
static bool is_pair(int end, const union addr *peer, const struct pending_join *pending)
{
    union addr source, destination;
    return addr_port(peer) == pending->from_port && sock_name(pending->sock, &source) &&
           sock_name(end, &destination) && addr_same_host(peer, &source) &&
           addr_port(peer) == addr_port(&source) && addr_same_host(&destination, &pending->to);
}

/* Accept one connection, and give it to its pending join or reset it. Returns false, with errno
 * set, if there is none to accept. */
static bool accept_one(struct joiner *joiner, int listener)
{
    union addr peer = {.v6 = {0}};
    socklen_t length = sizeof peer;
    int end = accept4(listener, &peer.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (end < 0)
        return errno == ECONNABORTED;
    for (struct pending_join *pending = joiner->list; pending; pending = pending->next) {
        if (pending->end < 0 && is_pair(end, &peer, pending)) {
            pending->end = end;
            event_active(pending->timer, EV_TIMEOUT, 0);
            return true;
        }
    }
    sock_reset(&end);
    return true;
}

static void on_listener(int listener, short what, void *arg)
{
    (void)what;
    for (int i = 0; i <= SOMAXCONN && accept_one(arg, listener); i++)
        continue;
}

/* Connect without blocking. O_NONBLOCK is shared with the caller, who is paused in connect, so it
 * is put back afterwards. Returns an errno, or 0. Safe because the socket belongs to the sandbox's
 * namespace, and `to` is our own listener there. */
static int connect_now(const struct pending_join *pending)
{
    int sock = pending->sock, flags = fcntl(sock, F_GETFL);
    union addr to =
        sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6 ? addr_mapped(&pending->to) : pending->to;
    if (flags < 0 || (!(flags & O_NONBLOCK) && fcntl(sock, F_SETFL, flags | O_NONBLOCK) < 0))
        return errno;
    int error = connect(sock, &to.any, addr_length(&to)) < 0 ? errno : 0;
    if (!(flags & O_NONBLOCK))
        fcntl(sock, F_SETFL, flags);
    return error;
}

static void pending_free(struct pending_join *pending)
{
    DL_DELETE(pending->joiner->list, pending);
    loop_drop(&pending->timer);
    free(pending);
}

void join_cancel(struct pending_join *pending)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    /* Connecting to AF_UNSPEC disconnects the socket, so that the caller can use it again. */
    if (pending->from_port)
        (void)!connect(pending->sock, &nowhere, sizeof nowhere);
    sock_reset(&pending->end);
    pending_free(pending);
}

static void on_result(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct pending_join *pending = arg;
    join_fn *done = pending->done;
    void *owner = pending->arg;
    int end = pending->end, error = pending->error;
    if (!error && end < 0)
        error = ETIMEDOUT;
    /* The kernel marks a socket as connected only when connect is called a second time. */
    if (!error && pending->blocking && (error = connect_now(pending)) == EISCONN)
        error = 0;
    if (error)
        join_cancel(pending);
    else
        pending_free(pending);
    done(owner, error ? -1 : end, error);
}

/* Connect, and accept too if the handshake is over. Returns an errno, or 0. */
static int pending_begin(struct pending_join *pending)
{
    union addr source;
    int error = connect_now(pending);
    if (error && error != EINPROGRESS)
        return error;
    if (!sock_name(pending->sock, &source))
        return errno;
    pending->from_port = addr_port(&source);
    for (int i = 0; i <= SOMAXCONN && pending->end < 0; i++)
        if (!accept_one(pending->joiner, pending->listener))
            return errno == EAGAIN ? 0 : errno;
    return 0;
}

struct pending_join *join_start(struct joiner *joiner, int sock, const union addr *target,
                                bool blocking, join_fn *done, void *arg)
{
    bool v6 = target->any.sa_family == AF_INET6 && joiner->v6;
    union addr to = v6 ? addr_loopback(AF_INET6, 0) : addr_v4(SANDBOX_ADDRESS(joiner->range), 0);
    if (target->any.sa_family == AF_INET &&
        (addr_is_standin(target, joiner->range) || addr_is(target, ADDR_LOOPBACK)))
        to = *target;
    addr_set_port(&to, JOIN_PORT);

    struct event *listener = v6 ? joiner->v6 : joiner->v4;
    struct pending_join *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending_join){
        .joiner = joiner,
        .sock = sock,
        .listener = event_get_fd(listener),
        .to = to,
        .blocking = blocking,
        .end = -1,
        .timer = loop_event(event_get_base(listener), -1, 0, on_result, pending),
        .done = done,
        .arg = arg};
    DL_PREPEND(joiner->list, pending);
    loop_arm(pending->timer, HANDSHAKE_MS);
    pending->error = pending_begin(pending);
    if (pending->error)
        event_active(pending->timer, EV_TIMEOUT, 0);
    return pending;
}

static struct event *watch(struct joiner *joiner, struct event_base *base, int listener)
{
    if (sock_get(listener, SOL_SOCKET, SO_ACCEPTCONN) != 1)
        return NULL;
    /* Loopback needs no pacing, and BBR's timers cost a tenth of a download's speed. */
    setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    /* The event is edge-triggered, so that an accept that keeps failing does not spin. */
    struct event *event =
        loop_event(base, listener, EV_READ | EV_PERSIST | EV_ET, on_listener, joiner);
    event_add(event, NULL);
    return event;
}

struct joiner *join_new(struct event_base *base, const int *inside_fds, struct standin_range range)
{
    struct joiner *joiner = xcalloc(1, sizeof *joiner);
    joiner->range = range;
    joiner->v4 = watch(joiner, base, inside_fds[INSIDE_JOIN4]);
    joiner->v6 = watch(joiner, base, inside_fds[INSIDE_JOIN6]);
    return joiner;
}

void join_free(struct joiner *joiner)
{
    loop_drop(&joiner->v4);
    loop_drop(&joiner->v6);
    free(joiner);
}
