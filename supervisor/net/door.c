#include "supervisor/net/door.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "supervisor/net/layout.h"
#include "util/clock.h"
#include "util/fd.h"

/* A loopback handshake is over when connect returns, unless the kernel put the work off. */
enum {
    HANDSHAKE_MS = 1000
};

struct door {
    struct event *v4, *v6; /* the listeners; v6 is NULL on a kernel without IPv6 */
};

static void on_strangers(int listener, short what, void *arg)
{
    (void)what, (void)arg;
    for (int i = 0; i < SOMAXCONN; i++) {
        int stranger = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (stranger < 0)
            return;
        sock_reset(&stranger);
    }
}

/* Whether `end` is the other end of `sock`. No two connections share both addresses and both ports,
 * but two may share a source when their destinations differ. */
static bool is_pair(int end, const union addr *peer, int sock, const union addr *to)
{
    union addr source, destination;
    return sock_name(sock, &source) && sock_name(end, &destination) &&
           addr_same_host(peer, &source) && addr_port(peer) == addr_port(&source) &&
           addr_same_host(&destination, to);
}

/* Accept the connection that `sock` has begun, and reset any other. */
static int accept_from(int listener, int sock, const union addr *to)
{
    int64_t deadline = clock_steady_ms() + HANDSHAKE_MS;
    for (int64_t left = HANDSHAKE_MS; left > 0; left = deadline - clock_steady_ms()) {
        union addr peer = {.v6 = {0}};
        socklen_t length = sizeof peer;
        int end = accept4(listener, &peer.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (end >= 0 && is_pair(end, &peer, sock, to))
            return end;
        if (end >= 0)
            sock_reset(&end);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, (int)left);
        else if (errno != ECONNABORTED)
            return -1;
    }
    errno = ETIMEDOUT;
    return -1;
}

/* `sock` must be non-blocking. */
static int pair_up(int sock, int listener, const union addr *address, bool settle)
{
    union addr to =
        sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6 ? addr_mapped(address) : *address;
    if (connect(sock, &to.any, addr_length(&to)) < 0 && errno != EINPROGRESS)
        return -1;
    OWNED_FD end = accept_from(listener, sock, address);
    if (end < 0) {
        int error = errno;
        struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
        (void)!connect(sock, &nowhere, sizeof nowhere);
        errno = error;
        return -1;
    }
    if (settle && connect(sock, &to.any, addr_length(&to)) < 0 && errno != EISCONN)
        return -1;
    return fd_take(&end);
}

static int join(struct door *door, int sock, const union addr *target, bool settle)
{
    bool v6 = target->any.sa_family == AF_INET6 && door->v6;
    union addr address = v6 ? addr_loopback(AF_INET6, 0) : addr_v4(SANDBOX_ADDRESS, 0);
    if (target->any.sa_family == AF_INET && (addr_is_standin(target) || addr_is_loopback(target)))
        address = *target;
    addr_set_port(&address, DOOR_PORT);
    return pair_up(sock, event_get_fd(v6 ? door->v6 : door->v4), &address, settle);
}

int door_join(struct door *door, int sock, const union addr *target, bool settle)
{
    /* The flag is shared with the caller, who is paused in connect meanwhile. */
    int flags = fcntl(sock, F_GETFL);
    if (flags < 0 || fcntl(sock, F_SETFL, flags | O_NONBLOCK) < 0)
        return -1;
    int end = join(door, sock, target, settle);
    int error = errno;
    fcntl(sock, F_SETFL, flags);
    errno = error;
    return end;
}

static struct event *watch(struct event_base *base, int listener)
{
    if (sock_get(listener, SOL_SOCKET, SO_ACCEPTCONN) != 1)
        return NULL;
    /* Loopback needs no pacing, and BBR's timers cost a tenth of a download's speed. */
    setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    /* Edge-triggered, so that an accept that keeps failing does not spin. */
    struct event *event =
        loop_event(base, listener, EV_READ | EV_PERSIST | EV_ET, on_strangers, NULL);
    event_add(event, NULL);
    return event;
}

struct door *door_new(struct event_base *base, const int *slots)
{
    struct door *door = xcalloc(1, sizeof *door);
    door->v4 = watch(base, slots[SLOT_DOOR4]);
    door->v6 = watch(base, slots[SLOT_DOOR6]);
    return door;
}

void door_free(struct door *door)
{
    loop_drop(&door->v4);
    loop_drop(&door->v6);
    free(door);
}
