#include "supervisor/net/relay/join.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <utlist.h>

#include "supervisor/net/socket/layout.h"
#include "util/fd.h"

/* A loopback handshake is over when connect returns, unless the kernel put the work off or dropped
 * a packet. This leaves time for two more tries. */
enum {
    HANDSHAKE_MS = 5000
};

struct pending_join {
    struct joiner *door;
    int sock, listener;
    union addr to; /* unmapped */
    uint16_t from_port;
    bool settle;
    int end, error;
    struct event *timer; /* made active once the result is known */
    join_fn *done;
    void *arg;
    struct pending_join *prev, *next;
};

struct joiner {
    struct event *v4, *v6;       /* the listeners; v6 is NULL on a kernel without IPv6 */
    struct pending_join *knocks; /* newest first */
};

/* Whether `end` is the other end of the knock's socket. No two connections share both addresses and
 * both ports, but two may share a source when their destinations differ. */
static bool is_pair(int end, const union addr *peer, const struct pending_join *knock)
{
    union addr source, destination;
    return addr_port(peer) == knock->from_port && sock_name(knock->sock, &source) &&
           sock_name(end, &destination) && addr_same_host(peer, &source) &&
           addr_port(peer) == addr_port(&source) && addr_same_host(&destination, &knock->to);
}

/* Accept one connection, and give it to its knock or reset it. False, and errno, if none came. */
static bool admit(struct joiner *door, int listener)
{
    union addr peer = {.v6 = {0}};
    socklen_t length = sizeof peer;
    int end = accept4(listener, &peer.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (end < 0)
        return errno == ECONNABORTED;
    for (struct pending_join *knock = door->knocks; knock; knock = knock->next) {
        if (knock->end < 0 && is_pair(end, &peer, knock)) {
            knock->end = end;
            event_active(knock->timer, EV_TIMEOUT, 0);
            return true;
        }
    }
    sock_reset(&end);
    return true;
}

static void on_listener(int listener, short what, void *arg)
{
    (void)what;
    for (int i = 0; i <= SOMAXCONN && admit(arg, listener); i++)
        continue;
}

/* Returns an errno, or 0. The flag is shared with the caller, who is paused in connect. */
static int connect_now(const struct pending_join *knock)
{
    int sock = knock->sock, flags = fcntl(sock, F_GETFL);
    union addr to =
        sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6 ? addr_mapped(&knock->to) : knock->to;
    if (flags < 0 || (!(flags & O_NONBLOCK) && fcntl(sock, F_SETFL, flags | O_NONBLOCK) < 0))
        return errno;
    int error = connect(sock, &to.any, addr_length(&to)) < 0 ? errno : 0;
    if (!(flags & O_NONBLOCK))
        fcntl(sock, F_SETFL, flags);
    return error;
}

static void knock_free(struct pending_join *knock)
{
    DL_DELETE(knock->door->knocks, knock);
    loop_drop(&knock->timer);
    free(knock);
}

void join_cancel(struct pending_join *knock)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (knock->from_port)
        (void)!connect(knock->sock, &nowhere, sizeof nowhere);
    sock_reset(&knock->end);
    knock_free(knock);
}

static void on_result(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct pending_join *knock = arg;
    join_fn *done = knock->done;
    void *owner = knock->arg;
    int end = knock->end, error = knock->error;
    if (!error && end < 0)
        error = ETIMEDOUT;
    if (!error && knock->settle && (error = connect_now(knock)) == EISCONN)
        error = 0;
    if (error)
        join_cancel(knock);
    else
        knock_free(knock);
    done(owner, error ? -1 : end, error);
}

/* Connect, and accept too if the handshake is over. Returns an errno, or 0. */
static int knock_begin(struct pending_join *knock)
{
    union addr source;
    int error = connect_now(knock);
    if (error && error != EINPROGRESS)
        return error;
    if (!sock_name(knock->sock, &source))
        return errno;
    knock->from_port = addr_port(&source);
    for (int i = 0; i <= SOMAXCONN && knock->end < 0; i++)
        if (!admit(knock->door, knock->listener))
            return errno == EAGAIN ? 0 : errno;
    return 0;
}

struct pending_join *door_join(struct joiner *door, int sock, const union addr *target, bool settle,
                               join_fn *done, void *arg)
{
    bool v6 = target->any.sa_family == AF_INET6 && door->v6;
    union addr to = v6 ? addr_loopback(AF_INET6, 0) : addr_v4(SANDBOX_ADDRESS, 0);
    if (target->any.sa_family == AF_INET && (addr_is_standin(target) || addr_is_loopback(target)))
        to = *target;
    addr_set_port(&to, JOIN_PORT);

    struct event *listener = v6 ? door->v6 : door->v4;
    struct pending_join *knock = xcalloc(1, sizeof *knock);
    *knock = (struct pending_join){
        .door = door,
        .sock = sock,
        .listener = event_get_fd(listener),
        .to = to,
        .settle = settle,
        .end = -1,
        .timer = loop_event(event_get_base(listener), -1, 0, on_result, knock),
        .done = done,
        .arg = arg};
    DL_PREPEND(door->knocks, knock);
    loop_arm(knock->timer, HANDSHAKE_MS);
    knock->error = knock_begin(knock);
    if (knock->error)
        event_active(knock->timer, EV_TIMEOUT, 0);
    return knock;
}

static struct event *watch(struct joiner *door, struct event_base *base, int listener)
{
    if (sock_get(listener, SOL_SOCKET, SO_ACCEPTCONN) != 1)
        return NULL;
    /* Loopback needs no pacing, and BBR's timers cost a tenth of a download's speed. */
    setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    /* Edge-triggered, so that an accept that keeps failing does not spin. */
    struct event *event =
        loop_event(base, listener, EV_READ | EV_PERSIST | EV_ET, on_listener, door);
    event_add(event, NULL);
    return event;
}

struct joiner *join_new(struct event_base *base, const int *slots)
{
    struct joiner *door = xcalloc(1, sizeof *door);
    door->v4 = watch(door, base, slots[SLOT_DOOR4]);
    door->v6 = watch(door, base, slots[SLOT_DOOR6]);
    return door;
}

void join_free(struct joiner *door)
{
    loop_drop(&door->v4);
    loop_drop(&door->v6);
    free(door);
}
