#include "supervisor/net/publish/publish.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <utlist.h>

#include "supervisor/net/relay/outbound.h"
#include "supervisor/net/socket/sock.h"
#include "util/fd.h"
#include "util/os/acceptor.h"
#include "util/os/namespace.h"

enum {
    PUBLISHED_MAX = 64,
    LISTENERS_MAX = 1024,
    LISTENS_KEPT = 256,
    FAMILY_COUNT = 2,
    POOL_BATCH = 32,
    CONNECT_MS = 60000,
};

/* One published port, with its listeners on the host's 127.0.0.1 and ::1. */
struct published {
    struct publisher *publisher;
    uint16_t port;
    int socks[FAMILY_COUNT];                 /* -1 for a family that the host lacks */
    struct acceptor acceptors[FAMILY_COUNT]; /* used on the network thread only */
    struct published *next;
};

/* Unused, non-blocking TCP sockets of the sandbox's namespace. They are dual-stack, or IPv4 on a
 * kernel without IPv6. */
struct socket_pool {
    int socks[POOL_BATCH];
    size_t count;
};

/* A client whose connect to the server inside waits, as for room in the server's backlog. */
struct pending_dial {
    struct publisher *publisher;
    int inner, outer;
    struct event *event;
    struct pending_dial *prev, *next;
};

struct publisher {
    struct outbounds *outbounds;
    pid_t pid; /* the sandbox's pid 1 */
    int pidfd; /* borrowed */

    /* Only the network thread uses these three. */
    struct socket_pool pool;
    struct pending_dial *pending;
    size_t pending_count;

    pthread_mutex_t lock; /* guards the members below */
    struct published *ports;
    uint64_t listens[LISTENS_KEPT]; /* inodes of the latest sockets to listen, newest first */
};

/* ---- On the network thread ---- */

static void pending_end(struct pending_dial *pending, bool connected)
{
    struct publisher *publisher = pending->publisher;
    loop_drop(&pending->event);
    if (connected) {
        relay_add(&publisher->outbounds->relay, pending->inner, pending->outer, NULL);
    } else {
        sock_reset(&pending->inner);
        sock_reset(&pending->outer);
    }
    DL_DELETE(publisher->pending, pending);
    publisher->pending_count--;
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
    while (made->count < POOL_BATCH) {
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

/* Begin to connect to the server on `port`. The socket belongs to the sandbox's namespace, so the
 * connection cannot lead back out. */
static int dial_inside(struct publisher *publisher, uint16_t port)
{
    struct listener server;
    if (listeners_list(publisher->pid, port, &server, 1) == 0)
        return -1;
    OWNED_FD sock = take_socket(&publisher->pool, publisher->pidfd);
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

/* Take over a client of a published port. It is reset if nothing inside accepts it. */
static void published_accept(void *arg, int outer)
{
    const struct published *entry = arg;
    struct publisher *publisher = entry->publisher;
    struct outbounds *outbounds = publisher->outbounds;
    bool room =
        publisher->pending_count + outbounds->count + outbounds->relay.count < outbounds->limit;
    int inner = room ? dial_inside(publisher, entry->port) : -1;
    if (inner < 0) {
        sock_reset(&outer);
        return;
    }
    struct pending_dial *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending_dial){.publisher = publisher, .inner = inner, .outer = outer};
    pending->event = loop_event(outbounds->base, inner, EV_WRITE, pending_ready, pending);
    loop_arm(pending->event, CONNECT_MS);
    DL_APPEND(publisher->pending, pending);
    publisher->pending_count++;
}

static void published_watch(void *arg)
{
    struct published *entry = arg;
    for (size_t i = 0; i < FAMILY_COUNT && entry->socks[i] >= 0; i++) {
        entry->acceptors[i] = (struct acceptor){.accepted = published_accept, .arg = entry};
        acceptor_start(&entry->acceptors[i], entry->publisher->outbounds->base, entry->socks[i]);
    }
}

static void published_free(void *arg)
{
    struct published *entry = arg;
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        acceptor_stop(&entry->acceptors[i]);
        fd_drop(&entry->socks[i]);
    }
    free(entry);
}

/* ---- On any thread ---- */

static bool publish_explain(uint16_t port, int error, struct err *e)
{
    if (error == EADDRINUSE)
        return err_set(e, 0, "port %u is in use on the host: free it, or publish another", port);
    if (error == EACCES)
        return err_set(e, 0, "port %u needs privileges on the host: publish one above 1023", port);
    return err_set(e, error, "publish port %u", port);
}

/* Listen in both families or in neither. Otherwise `localhost` could lead to two different
 * servers. */
static bool publish_open(struct publisher *publisher, uint16_t port, struct err *e)
{
    size_t count = 0;
    struct published *entry;
    LL_COUNT(publisher->ports, entry, count);
    if (count >= PUBLISHED_MAX)
        return err_set(e, 0, "port %u: at most %d ports can be published", port, PUBLISHED_MAX);
    if (port == JOIN_PORT || port == SECRET_PORT)
        return err_set(e, 0, "port %u belongs to the relay: publish another", port);
    OWNED_FD v4 = sock_listen(SOCK_STREAM, addr_loopback(AF_INET, port), true);
    if (v4 < 0)
        return publish_explain(port, errno, e);
    int v6 = sock_listen(SOCK_STREAM, addr_loopback(AF_INET6, port), true);
    if (v6 < 0 && errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL)
        return publish_explain(port, errno, e);

    entry = xcalloc(1, sizeof *entry);
    *entry = (struct published){.publisher = publisher, .port = port, .socks = {fd_take(&v4), v6}};
    LL_APPEND(publisher->ports, entry);
    mailbox_post(publisher->outbounds->mailbox, published_watch, entry);
    return true;
}

static struct published *publish_find(const struct publisher *publisher, uint16_t port)
{
    struct published *entry;
    LL_SEARCH_SCALAR(publisher->ports, entry, port, port);
    return entry;
}

bool publish_add(struct publisher *publisher, uint16_t port, struct err *e)
{
    pthread_mutex_lock(&publisher->lock);
    bool ok = publish_find(publisher, port) || publish_open(publisher, port, e);
    pthread_mutex_unlock(&publisher->lock);
    return ok;
}

void publish_withdraw(struct publisher *publisher, uint16_t port)
{
    pthread_mutex_lock(&publisher->lock);
    struct published *entry = publish_find(publisher, port);
    if (entry) {
        LL_DELETE(publisher->ports, entry);
        /* shutdown frees the port at once. Only the network thread may close the sockets. */
        for (size_t i = 0; i < FAMILY_COUNT && entry->socks[i] >= 0; i++)
            shutdown(entry->socks[i], SHUT_RD);
        mailbox_post(publisher->outbounds->mailbox, published_free, entry);
    }
    pthread_mutex_unlock(&publisher->lock);
}

bool publish_has(struct publisher *publisher, uint16_t port)
{
    pthread_mutex_lock(&publisher->lock);
    bool found = publish_find(publisher, port);
    pthread_mutex_unlock(&publisher->lock);
    return found;
}

void publish_note_listen(struct publisher *publisher, int sock)
{
    struct stat st;
    int family = sock_get(sock, SOL_SOCKET, SO_DOMAIN);
    if ((family != AF_INET && family != AF_INET6) || fstat(sock, &st) < 0)
        return;
    pthread_mutex_lock(&publisher->lock);
    uint64_t *listens = publisher->listens;
    memmove(listens + 1, listens, (LISTENS_KEPT - 1) * sizeof *listens);
    listens[0] = st.st_ino;
    pthread_mutex_unlock(&publisher->lock);
}

static size_t publish_add_row(const struct publisher *publisher, struct port_state *rows,
                              size_t count, uint16_t port, bool listening)
{
    for (size_t i = 0; i < count; i++)
        if (rows[i].number == port)
            return count;
    rows[count] = (struct port_state){port, listening, publish_find(publisher, port) != NULL};
    return count + 1;
}

size_t publish_list(struct publisher *publisher, struct port_state **rows)
{
    OWNED struct listener *servers = xcalloc(LISTENERS_MAX, sizeof *servers);
    size_t found = listeners_list(publisher->pid, 0, servers, LISTENERS_MAX);
    size_t count = 0;
    *rows = xcalloc(found + PUBLISHED_MAX, sizeof **rows);

    pthread_mutex_lock(&publisher->lock);
    /* The last round adds the listeners that are too old to be in `listens`. */
    for (size_t age = 0; age <= LISTENS_KEPT; age++)
        for (const struct listener *entry = servers; entry < servers + found; entry++)
            if (age == LISTENS_KEPT || entry->inode == publisher->listens[age])
                count = publish_add_row(publisher, *rows, count, addr_port(&entry->address), true);
    for (const struct published *entry = publisher->ports; entry; entry = entry->next)
        count = publish_add_row(publisher, *rows, count, entry->port, false);
    pthread_mutex_unlock(&publisher->lock);
    return count;
}

struct publisher *publish_new(struct outbounds *outbounds)
{
    struct publisher *publisher = xcalloc(1, sizeof *publisher);
    publisher->outbounds = outbounds;
    pthread_mutex_init(&publisher->lock, NULL);
    return publisher;
}

void publish_attach(struct publisher *publisher, pid_t pid, int pidfd)
{
    publisher->pid = pid;
    publisher->pidfd = pidfd;
}

void publish_free(struct publisher *publisher)
{
    struct published *entry, *next;
    LL_FOREACH_SAFE (publisher->ports, entry, next)
        published_free(entry);
    struct pending_dial *pending, *later;
    DL_FOREACH_SAFE (publisher->pending, pending, later)
        pending_end(pending, false);
    while (publisher->pool.count)
        fd_drop(&publisher->pool.socks[--publisher->pool.count]);
    free(publisher);
}
