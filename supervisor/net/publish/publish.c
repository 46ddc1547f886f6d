#include "supervisor/net/publish/publish.h"

#include <pthread.h>
#include <sys/stat.h>
#include <utlist.h>

#include "supervisor/net/publish/inbound.h"
#include "supervisor/net/socket/sock.h"
#include "util/fd.h"
#include "util/os/acceptor.h"

enum {
    PUBLISHED_MAX = 64,
    LISTENERS_MAX = 1024,
    LISTENS_KEPT = 256,
    FAMILY_COUNT = 2,
};

struct published {
    struct publisher *publisher;
    uint16_t port;
    int socks[FAMILY_COUNT];                 /* -1 for a family that the host lacks */
    struct acceptor acceptors[FAMILY_COUNT]; /* used on the network thread only */
    struct published *next;
};

struct publisher {
    struct inbound inbound;
    struct mailbox *mailbox;

    pthread_mutex_t lock; /* guards the members below */
    struct published *ports;
    uint64_t listens[LISTENS_KEPT]; /* inodes of the latest sockets to listen, newest first */
};

/* ---- On the network thread ---- */

static void published_accept(void *arg, int outer)
{
    struct published *entry = arg;
    inbound_begin(&entry->publisher->inbound, outer, entry->port);
}

static void published_watch(void *arg)
{
    struct published *entry = arg;
    for (size_t i = 0; i < FAMILY_COUNT && entry->socks[i] >= 0; i++) {
        entry->acceptors[i] = (struct acceptor){.accepted = published_accept, .arg = entry};
        acceptor_start(&entry->acceptors[i], entry->publisher->inbound.outbounds->base,
                       entry->socks[i]);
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
    if (port == JOIN_PORT)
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
    mailbox_post(publisher->mailbox, published_watch, entry);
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
        mailbox_post(publisher->mailbox, published_free, entry);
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

static size_t publish_add_row(const struct publisher *publisher, struct publish_row *rows,
                              size_t count, uint16_t port, bool listening)
{
    for (size_t i = 0; i < count; i++)
        if (rows[i].port == port)
            return count;
    rows[count] = (struct publish_row){port, listening, publish_find(publisher, port) != NULL};
    return count + 1;
}

size_t publish_list(struct publisher *publisher, struct publish_row **rows)
{
    OWNED struct listener *servers = xcalloc(LISTENERS_MAX, sizeof *servers);
    size_t found = listeners_list(publisher->inbound.pid, 0, servers, LISTENERS_MAX);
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

struct publisher *publish_new(struct outbounds *outbounds, struct mailbox *mailbox)
{
    struct publisher *publisher = xcalloc(1, sizeof *publisher);
    publisher->inbound.outbounds = outbounds;
    publisher->mailbox = mailbox;
    pthread_mutex_init(&publisher->lock, NULL);
    return publisher;
}

void publish_attach(struct publisher *publisher, pid_t pid, int pidfd)
{
    publisher->inbound.pid = pid;
    publisher->inbound.pidfd = pidfd;
}

void publish_free(struct publisher *publisher)
{
    struct published *entry, *next;
    LL_FOREACH_SAFE (publisher->ports, entry, next)
        published_free(entry);
    inbound_clear(&publisher->inbound);
    free(publisher);
}
