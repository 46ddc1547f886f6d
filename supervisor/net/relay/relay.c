#include "supervisor/net/relay/relay.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "supervisor/net/relay/tls_sni.h"
#include "supervisor/net/socket/sock.h"
#include "util/clock.h"
#include "util/fd.h"

enum {
    CHUNK = 256 * 1024,
    CHUNKS_PER_TURN = 4,
    SPLICE_AFTER = 64 * 1024, /* bytes, as a short reply is not worth a pipe */
    KEEPALIVE_SECONDS = 60,
    RESET_DELAY_MS = 30000, /* how long a reset waits for the bytes before it to be read */
    RESET_DELAY_POLL_MS = 10,
};

/* One of the two sockets of a link, and the state of the bytes that are read from it. */
struct side {
    struct link *link;
    struct side *other;
    struct event *event; /* edge-triggered */
    int sock;
    struct pipe *pipe;  /* holds bytes that did not fit on the other side, or NULL */
    uint64_t forwarded; /* bytes sent on to the other side */
    bool unchecked;     /* the first bytes have yet to pass tls_sni_check */
    bool stalled;       /* bytes wait for room on the other side */
    bool drained;       /* there is nothing more to read */
    bool broken;        /* the socket was reset, or timed out */
};

/* One relayed connection. */
struct link {
    struct relay *relay;
    struct side inner, outer;
    struct event *timer;
    struct net_observer *observer;
    int64_t began_at;
    int64_t give_up_at; /* when to reset regardless; 0 until a side breaks */
    struct link *prev, *next;
};

static void link_free(struct link *link, bool reset)
{
    struct side *sides[] = {&link->inner, &link->outer};
    for (size_t i = 0; i < COUNT(sides); i++) {
        loop_drop(&sides[i]->event);
        pipes_return(&link->relay->pipes, &sides[i]->pipe);
        if (reset)
            sock_reset(&sides[i]->sock);
        fd_drop(&sides[i]->sock);
    }
    loop_drop(&link->timer);
    struct net_traffic traffic = {link->inner.forwarded, link->outer.forwarded,
                                  clock_steady_ms() - link->began_at};
    if (link->observer)
        link->observer->ended(link->observer, &traffic);
    DL_DELETE(link->relay->links, link);
    if (--link->relay->count == 0)
        pipes_trim(&link->relay->pipes);
    free(link);
}

/* Whether all that was read from `from` has been acknowledged on the other side, or never will
 * be. */
static bool delivered(const struct side *from)
{
    int queued = 0;
    if (from->other->broken)
        return true;
    return from->drained && (ioctl(from->other->sock, SIOCOUTQ, &queued) < 0 || queued == 0);
}

static void end_of_input(struct side *from, bool failed)
{
    from->drained = true;
    from->broken |= failed;
    if (!from->broken)
        shutdown(from->other->sock, SHUT_WR);
}

/* Copy waiting bytes to the relay's chunk, leaving them in the socket. Returns how many. */
static size_t peek(struct side *from, size_t most)
{
    ssize_t got = recv(from->sock, from->link->relay->chunk, most, MSG_PEEK);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        end_of_input(from, got < 0);
    return got > 0 ? (size_t)got : 0;
}

/* Send as many of the peeked bytes as fit, and discard that many from the socket. Returns true if
 * all were sent. */
static bool forward(struct side *from, size_t size)
{
    char *chunk = from->link->relay->chunk;
    ssize_t sent = send(from->other->sock, chunk, size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) {
        from->other->broken = true;
        return false;
    }
    if (sent > 0 && recv(from->sock, chunk, (size_t)sent, MSG_TRUNC) != sent) {
        end_of_input(from, true);
        return false;
    }
    from->forwarded += sent > 0 ? (uint64_t)sent : 0;
    from->stalled = sent < (ssize_t)size;
    return !from->stalled;
}

/* Check the TLS server name, and send the same copy that was checked. Returns true if there may be
 * more to move. */
static bool check_first_bytes(struct side *from)
{
    /* Test for the end before peeking, so that no byte can arrive between the two unseen. */
    bool ended = poll(&(struct pollfd){.fd = from->sock, .events = POLLRDHUP}, 1, 0) > 0;
    size_t got = peek(from, TLS_SNI_BYTES_MAX);
    if (got == 0)
        return false;
    const uint8_t *bytes = (uint8_t *)from->link->relay->chunk;
    enum tls_sni_action action = tls_sni_check(bytes, got, ended, from->link->observer);
    if (action == TLS_SNI_RESET)
        end_of_input(from, true);
    if (action != TLS_SNI_SEND)
        return false;
    from->unchecked = false;
    return forward(from, got);
}

/* Returns true if there may be more to move. */
static bool copy_chunk(struct side *from)
{
    size_t got = peek(from, CHUNK);
    return got > 0 && forward(from, got);
}

/* Send what the pipe holds. Returns true once it is empty and has been given back. */
static bool empty_pipe(struct side *from)
{
    struct pipe *pipe = from->pipe;
    ssize_t sent = splice(pipe->read_end, NULL, from->other->sock, NULL, pipe->held, 0);
    if (sent < 0 && errno != EAGAIN) {
        from->other->broken = true;
        return false;
    }
    if (sent > 0) {
        pipe->held -= (size_t)sent;
        from->forwarded += (uint64_t)sent;
    }
    from->stalled = pipe->held > 0;
    if (!from->stalled)
        pipes_return(&from->link->relay->pipes, &from->pipe);
    return !from->stalled;
}

/* Like copy_chunk, but through a pipe, so that the kernel moves pages instead of copying. */
static bool splice_chunk(struct side *from)
{
    struct pipes *pipes = &from->link->relay->pipes;
    from->pipe = pipes_borrow(pipes);
    if (!from->pipe)
        return copy_chunk(from);
    ssize_t got = splice(from->sock, NULL, from->pipe->write_end, NULL, PIPE_BYTES, 0);
    if (got > 0) {
        from->pipe->held = (size_t)got;
        return empty_pipe(from);
    }
    bool failed = got < 0 && errno != EAGAIN;
    pipes_return(pipes, &from->pipe);
    if (failed)
        end_of_input(from, true);
    /* splice returns 0 at urgent data as well as at the end. recv can tell the two apart. */
    return !failed && copy_chunk(from);
}

/* Only a download is spliced. What the sandbox sends is copied, because the sender could change a
 * spliced page for as long as the kernel holds it. */
static bool move_chunk(struct side *from)
{
    if (from->unchecked)
        return check_first_bytes(from);
    if (from->pipe)
        return empty_pipe(from);
    if (from == &from->link->outer && from->forwarded >= SPLICE_AFTER)
        return splice_chunk(from);
    return copy_chunk(from);
}

static void pump(struct side *from)
{
    from->stalled = false;
    if (from->drained || from->other->broken)
        return;
    for (int i = 0; i < CHUNKS_PER_TURN; i++)
        if (!move_chunk(from))
            return;
    loop_arm(from->link->timer, 0); /* continue after the other links have had a turn */
}

/* Close the link once both directions have ended. If one side broke, reset the other, but first
 * give it time to acknowledge the bytes that came before the break. */
static void close_if_finished(struct link *link)
{
    if (!link->inner.broken && !link->outer.broken) {
        if (link->inner.drained && link->outer.drained)
            link_free(link, false);
        return;
    }
    if (link->give_up_at == 0)
        link->give_up_at = clock_steady_ms() + RESET_DELAY_MS;
    const struct side *broken = link->inner.broken ? &link->inner : &link->outer;
    if (delivered(broken) || clock_steady_ms() >= link->give_up_at)
        link_free(link, true);
    else if (!evtimer_pending(link->timer, NULL))
        loop_arm(link->timer, RESET_DELAY_POLL_MS); /* no event reports an acknowledgement */
}

static void on_socket(int sock, short what, void *arg)
{
    struct side *side = arg;
    if (what & EV_READ) {
        /* After the end of its input, a socket is reported again only for a reset. */
        if (side->drained && !side->other->drained)
            side->broken |= sock_get(sock, SOL_SOCKET, SO_ERROR) != 0;
        else if (!side->stalled)
            pump(side);
    }
    if ((what & EV_WRITE) && side->other->stalled)
        pump(side->other);
    close_if_finished(side->link);
}

static void on_timer(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct link *link = arg;
    pump(&link->inner);
    pump(&link->outer);
    close_if_finished(link);
}

static bool side_open(struct side *side, struct link *link, struct side *other, int sock)
{
    *side = (struct side){.link = link, .other = other, .sock = sock};
    /* The sender has already chosen how to group its bytes, so add no delay. */
    sock_set(sock, IPPROTO_TCP, TCP_NODELAY, 1);
    /* The caller's own keep-alive probes end at the relay, so send ours. On the inner socket they
     * also detect a caller that has closed and gone. */
    sock_set(sock, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    sock_set(sock, SOL_SOCKET, SO_KEEPALIVE, 1);
    side->event = loop_event(link->relay->base, sock, EV_READ | EV_WRITE | EV_PERSIST | EV_ET,
                             on_socket, side);
    return event_add(side->event, NULL) == 0;
}

void relay_add(struct relay *relay, int inner, int outer, struct net_observer *observer)
{
    if (!relay->chunk)
        relay->chunk = xcalloc(1, CHUNK);
    struct link *link = xcalloc(1, sizeof *link);
    link->relay = relay;
    link->observer = observer;
    link->began_at = clock_steady_ms();
    link->timer = loop_event(relay->base, -1, 0, on_timer, link);
    DL_APPEND(relay->links, link);
    relay->count++;
    bool inner_open = side_open(&link->inner, link, &link->outer, inner);
    bool outer_open = side_open(&link->outer, link, &link->inner, outer);
    link->inner.unchecked = observer && observer->admits;
    if (!inner_open || !outer_open)
        link_free(link, true);
}

bool relay_delivered(const struct relay *relay)
{
    for (const struct link *link = relay->links; link; link = link->next)
        if (!delivered(&link->inner))
            return false;
    return true;
}

void relay_clear(struct relay *relay)
{
    struct link *link, *next;
    DL_FOREACH_SAFE (relay->links, link, next)
        link_free(link, link->inner.broken || !delivered(&link->inner));
    free(relay->chunk);
}
