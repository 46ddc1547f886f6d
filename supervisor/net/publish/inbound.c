#include "supervisor/net/publish/inbound.h"

#include <utlist.h>

#include "supervisor/net/publish/listening_ports.h"
#include "util/fd.h"

enum {
    ARRIVAL_MS = 60000
};

struct arrival {
    struct inbound *inbound;
    int inner, outer;
    struct event *event;
    struct arrival *prev, *next;
};

static void arrival_end(struct arrival *arrival, bool connected)
{
    struct inbound *inbound = arrival->inbound;
    loop_drop(&arrival->event);
    if (connected) {
        relay_add(inbound->all->relay, arrival->inner, arrival->outer);
    } else {
        sock_reset(&arrival->inner);
        sock_reset(&arrival->outer);
    }
    DL_DELETE(inbound->arrivals, arrival);
    inbound->count--;
    free(arrival);
}

/* A refusal reaches the client through the relay, as a reset. So does a reset that follows a quick
 * server's last words, which reading SO_ERROR here would lose. */
static void arrival_ready(int sock, short what, void *arg)
{
    (void)sock;
    arrival_end(arg, what & EV_WRITE);
}

static int inbound_dial(struct inbound *inbound, uint16_t port)
{
    struct listening_ports server;
    if (listening_ports_read(inbound->pid, port, &server, 1) == 0)
        return -1;
    OWNED_FD sock = socket_pool_take(&inbound->stock, inbound->pidfd);
    if (sock < 0)
        return -1;
    union addr to = server.address;
    if (sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6)
        to = addr_mapped(&to);
    if (connect(sock, &to.any, addr_length(&to)) < 0 && errno != EINPROGRESS)
        return -1;
    return fd_take(&sock);
}

void inbound_begin(struct inbound *inbound, int outer, uint16_t port)
{
    const struct outbounds *all = inbound->all;
    bool room = inbound->count + all->count + relay_count(all->relay) < all->limit;
    int inner = room ? inbound_dial(inbound, port) : -1;
    if (inner < 0) {
        sock_reset(&outer);
        return;
    }
    struct arrival *arrival = xcalloc(1, sizeof *arrival);
    *arrival = (struct arrival){.inbound = inbound, .inner = inner, .outer = outer};
    arrival->event = loop_event(all->base, inner, EV_WRITE, arrival_ready, arrival);
    loop_arm(arrival->event, ARRIVAL_MS);
    DL_APPEND(inbound->arrivals, arrival);
    inbound->count++;
}

void inbound_clear(struct inbound *inbound)
{
    struct arrival *arrival, *next;
    DL_FOREACH_SAFE (inbound->arrivals, arrival, next)
        arrival_end(arrival, false);
    socket_pool_clear(&inbound->stock);
}
