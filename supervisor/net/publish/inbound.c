#include "supervisor/net/publish/inbound.h"

#include <sched.h>
#include <sys/mman.h>
#include <utlist.h>

#include "supervisor/net/socket/sock.h"
#include "util/fd.h"
#include "util/os/namespace.h"

enum {
    CONNECT_MS = 60000
};

struct pending_inbound {
    struct inbound *inbound;
    int inner, outer;
    struct event *event;
    struct pending_inbound *prev, *next;
};

static void pending_end(struct pending_inbound *pending, bool connected)
{
    struct inbound *inbound = pending->inbound;
    loop_drop(&pending->event);
    if (connected) {
        relay_add(&inbound->outbounds->relay, pending->inner, pending->outer, NULL);
    } else {
        sock_reset(&pending->inner);
        sock_reset(&pending->outer);
    }
    DL_DELETE(inbound->list, pending);
    inbound->count--;
    free(pending);
}

/* SO_ERROR is not read here, because that would lose a reset that follows a quick server's last
 * bytes. A refusal reaches the client through the relay, as a reset. */
static void pending_ready(int sock, short what, void *arg)
{
    (void)sock;
    pending_end(arg, what & EV_WRITE);
}

/* This runs in the child of namespace_run. `arg` is a pool in memory that the two share. */
static bool make_sockets(const void *arg)
{
    struct socket_pool *made = (struct socket_pool *)arg;
    while (made->count < SOCKET_POOL_BATCH) {
        int sock = sock_open(AF_INET6, SOCK_STREAM, 0);
        if (sock < 0 && errno == EAFNOSUPPORT)
            sock = sock_open(AF_INET, SOCK_STREAM, 0);
        if (sock < 0)
            return false;
        made->socks[made->count++] = sock;
    }
    return true;
}

/* A socket of the network namespace of `pidfd`, or -1. An empty pool is refilled first. */
static int take_socket(struct socket_pool *pool, int pidfd)
{
    if (pool->count == 0) {
        struct socket_pool *made =
            mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (made == MAP_FAILED)
            return -1;
        /* The sockets that were made before a failure are still good. */
        (void)!namespace_run(pidfd, CLONE_NEWUSER | CLONE_NEWNET, make_sockets, made);
        *pool = *made;
        munmap(made, sizeof *made);
    }
    return pool->count ? pool->socks[--pool->count] : -1;
}

static int inbound_dial(struct inbound *inbound, uint16_t port)
{
    struct listener server;
    if (listeners_list(inbound->pid, port, &server, 1) == 0)
        return -1;
    OWNED_FD sock = take_socket(&inbound->pool, inbound->pidfd);
    if (sock < 0)
        return -1;
    union addr to = server.address;
    if (addr_is(&to, ADDR_UNSPECIFIED))
        to = addr_loopback(to.any.sa_family, port);
    if (sock_get(sock, SOL_SOCKET, SO_DOMAIN) == AF_INET6)
        to = addr_mapped(&to);
    if (connect(sock, &to.any, addr_length(&to)) < 0 && errno != EINPROGRESS)
        return -1;
    return fd_take(&sock);
}

void inbound_begin(struct inbound *inbound, int outer, uint16_t port)
{
    const struct outbounds *outbounds = inbound->outbounds;
    bool room = inbound->count + outbounds->count + outbounds->relay.count < outbounds->limit;
    int inner = room ? inbound_dial(inbound, port) : -1;
    if (inner < 0) {
        sock_reset(&outer);
        return;
    }
    struct pending_inbound *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending_inbound){.inbound = inbound, .inner = inner, .outer = outer};
    pending->event = loop_event(outbounds->base, inner, EV_WRITE, pending_ready, pending);
    loop_arm(pending->event, CONNECT_MS);
    DL_APPEND(inbound->list, pending);
    inbound->count++;
}

void inbound_clear(struct inbound *inbound)
{
    struct pending_inbound *pending, *next;
    DL_FOREACH_SAFE (inbound->list, pending, next)
        pending_end(pending, false);
    while (inbound->pool.count)
        fd_drop(&inbound->pool.socks[--inbound->pool.count]);
}
