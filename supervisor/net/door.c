#include "supervisor/net/door.h"

#include <fcntl.h>
#include <poll.h>

#include "supervisor/net/layout.h"
#include "util/clock.h"
#include "util/fd.h"

enum {
    /* A loopback handshake is over when connect returns, unless the kernel put the work off. */
    HANDSHAKE_MS = 1000,
    BACKLOG = 64,
};

/* One for each family. */
struct entrance {
    int listener, spare;
    union addr address;
    struct event *strangers; /* NULL if the family is missing */
};

struct door {
    struct entrance v4, v6;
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

/* Accept the connection that `sock` has begun. Its addresses and ports identify it: no two
 * connections in a namespace share all four. */
static int accept_from(int listener, int sock)
{
    union addr expected;
    if (!sock_name(sock, &expected))
        return -1;
    int64_t deadline = clock_steady_ms() + HANDSHAKE_MS;
    for (int64_t left = HANDSHAKE_MS; left > 0; left = deadline - clock_steady_ms()) {
        union addr peer = {.v6 = {0}};
        socklen_t length = sizeof peer;
        int end = accept4(listener, &peer.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (end >= 0 && addr_same_host(&peer, &expected) &&
            addr_port(&peer) == addr_port(&expected))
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

static bool disconnect(int sock)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    return connect(sock, &nowhere, sizeof nowhere) == 0;
}

/* `sock` must be non-blocking. */
static int pair_up(int sock, int listener, const union addr *address, bool settle)
{
    union addr to =
        sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6 ? addr_mapped(address) : *address;
    if (connect(sock, &to.any, addr_length(&to)) < 0 && errno != EINPROGRESS)
        return -1;
    OWNED_FD end = accept_from(listener, sock);
    if (end < 0) {
        int error = errno;
        disconnect(sock);
        errno = error;
        return -1;
    }
    if (settle && connect(sock, &to.any, addr_length(&to)) < 0 && errno != EISCONN)
        return -1;
    return fd_take(&end);
}

/* A listener on the very address that the caller asked for, so that getpeername tells it what it
 * expects. We cannot enter the namespace to call socket(2), but accept(2) makes sockets there, and
 * a disconnected one can be bound anew. Owning the user namespace lets us bind a low port. */
static int listen_at(const struct entrance *entrance, const union addr *address)
{
    OWNED_FD fresh = pair_up(entrance->spare, entrance->listener, &entrance->address, false);
    if (fresh < 0 || !disconnect(entrance->spare) || !disconnect(fresh))
        return -1;
    sock_get(entrance->spare, SOL_SOCKET, SO_ERROR); /* clear what the resets left */
    sock_get(fresh, SOL_SOCKET, SO_ERROR);
    sock_set(fresh, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(fresh, &address->any, addr_length(address)) < 0 || listen(fresh, BACKLOG) < 0)
        return -1;
    return fd_take(&fresh);
}

static int join(struct door *door, int sock, const union addr *target, bool settle)
{
    bool v6 = target->any.sa_family == AF_INET6 && door->v6.strangers;
    const struct entrance *entrance = v6 ? &door->v6 : &door->v4;

    /* Other addresses do not exist in the namespace. Only their port can be kept. */
    union addr address = entrance->address;
    if (target->any.sa_family == address.any.sa_family &&
        (addr_is_standin(target) || addr_is_loopback(target)))
        address = *target;
    addr_set_port(&address, addr_port(target));

    /* An IPv6 literal would borrow ::1, and so a port that the agent may want for itself. */
    OWNED_FD exact = v6 && !addr_is_loopback(target) ? -1 : listen_at(entrance, &address);
    if (exact >= 0)
        return pair_up(sock, exact, &address, settle);
    return pair_up(sock, entrance->listener, &entrance->address, settle);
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

static void entrance_open(struct entrance *entrance, struct event_base *base, int listener,
                          int spare)
{
    *entrance = (struct entrance){.listener = listener, .spare = spare};
    if (!sock_name(listener, &entrance->address))
        return;
    /* Edge-triggered, so that an accept that keeps failing does not spin. */
    entrance->strangers =
        loop_event(base, listener, EV_READ | EV_PERSIST | EV_ET, on_strangers, NULL);
    event_add(entrance->strangers, NULL);
}

struct door *door_new(struct event_base *base, const int *slots)
{
    struct door *door = xcalloc(1, sizeof *door);
    entrance_open(&door->v4, base, slots[SLOT_DOOR4], slots[SLOT_SPARE4]);
    entrance_open(&door->v6, base, slots[SLOT_DOOR6], slots[SLOT_SPARE6]);
    return door;
}

void door_free(struct door *door)
{
    loop_drop(&door->v4.strangers);
    loop_drop(&door->v6.strangers);
    free(door);
}
