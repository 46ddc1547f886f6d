#include "supervisor/net/socket/listeners.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>

#include "util/fd.h"

struct listeners {
    pthread_mutex_t lock; /* threads share the sockets, and the offsets of the /proc files */
    const int *inside_fds;
    int host_diag; /* a sock_diag socket of the host, or -1 */
    bool diag_tried, diag_works;
};

/* Ask sock_diag for the listener that would take a packet to `address`. The kernel queues its reply
 * before send returns, so the recv need not wait. */
static bool diag_has(int diag, const union addr *address)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        .header = {.nlmsg_len = sizeof request,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = (uint8_t)address->any.sa_family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = 1U << TCP_LISTEN,
                 .id = {.idiag_sport = htons(addr_port(address)),
                        .idiag_if = 1, /* the index of loopback in every namespace */
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    if (address->any.sa_family == AF_INET)
        request.body.id.idiag_src[0] = address->v4.sin_addr.s_addr;
    else
        memcpy(request.body.id.idiag_src, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);

    struct nlmsghdr reply;
    return send(diag, &request, sizeof request, 0) == sizeof request &&
           recv(diag, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
           reply.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

/* Parse a row of /proc/net/tcp or tcp6, where an address is 32-bit words in hexadecimal. Returns
 * false if the row is not a listener's. */
static bool parse_row(const char *row, struct listener *out)
{
    char host[33], port[5], state[3], inode[21];
    if (sscanf(row, "%*s %32[0-9A-F]:%4s %*s %2s %*s %*s %*s %*s %*s %20s", host, port, state,
               inode) != 4 ||
        strtoul(state, NULL, 16) != TCP_LISTEN)
        return false;
    uint32_t words[4] = {0};
    for (size_t i = 0; i < strlen(host) / 8; i++) {
        char word[9] = {0};
        memcpy(word, host + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    union addr raw = addr_v4(ntohl(words[0]), 0);
    if (strlen(host) > 8) {
        raw = addr_loopback(AF_INET6, 0);
        memcpy(&raw.v6.sin6_addr, words, sizeof words);
    }
    addr_set_port(&raw, (uint16_t)strtoul(port, NULL, 16));
    *out = (struct listener){addr_from(&raw), strtoull(inode, NULL, 10)};
    return true;
}

/* Read the next listener of a table, skipping the heading. The kernel prints the listeners first,
 * so the many rows that follow them are never read. */
static bool next_listener(FILE *rows, struct listener *out)
{
    char row[256];
    while (fgets(row, sizeof row, rows))
        if (!strstr(row, "local_address"))
            return parse_row(row, out);
    return false;
}

/* Whether a listener on `bound` takes a connect to `address`. /proc does not say whether a listener
 * on :: takes IPv4 too, but most do. */
static bool covers(const union addr *bound, const union addr *address)
{
    if (addr_port(bound) != addr_port(address))
        return false;
    if (addr_is(bound, ADDR_UNSPECIFIED))
        return bound->any.sa_family == AF_INET6 || address->any.sa_family == AF_INET;
    return addr_same_host(bound, address);
}

static bool table_has(int table, const union addr *address)
{
    OWNED_FD copy = lseek(table, 0, SEEK_SET) == 0 ? fcntl(table, F_DUPFD_CLOEXEC, 0) : -1;
    FILE *rows = copy >= 0 ? fdopen(copy, "r") : NULL;
    if (!rows)
        return false;
    fd_take(&copy);

    struct listener listener;
    bool found = false;
    while (!found && next_listener(rows, &listener))
        found = covers(&listener.address, address);
    fclose(rows);
    return found;
}

/* A kernel without tcp_diag answers as if nothing listened. To tell the two apart, ask once about
 * our own DNS server, which is known to listen. */
static bool diag_works(struct listeners *listeners)
{
    union addr dns_server = addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT);
    if (!listeners->diag_tried)
        listeners->diag_works = diag_has(listeners->inside_fds[INSIDE_SOCK_DIAG], &dns_server);
    listeners->diag_tried = true;
    return listeners->diag_works;
}

struct listeners *listeners_new(const int *inside_fds)
{
    struct listeners *listeners = xcalloc(1, sizeof *listeners);
    pthread_mutex_init(&listeners->lock, NULL);
    listeners->inside_fds = inside_fds;
    listeners->host_diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    return listeners;
}

void listeners_free(struct listeners *listeners)
{
    fd_drop(&listeners->host_diag);
    free(listeners);
}

bool listeners_inside(struct listeners *listeners, const union addr *address)
{
    const int *inside_fds = listeners->inside_fds;
    pthread_mutex_lock(&listeners->lock);
    bool found = diag_works(listeners) ? diag_has(inside_fds[INSIDE_SOCK_DIAG], address)
                                       : table_has(inside_fds[INSIDE_PROC_TCP4], address) ||
                                             table_has(inside_fds[INSIDE_PROC_TCP6], address);
    pthread_mutex_unlock(&listeners->lock);
    return found;
}

bool listeners_on_host(struct listeners *listeners, const union addr *address)
{
    pthread_mutex_lock(&listeners->lock);
    bool by_diag = listeners->host_diag >= 0 && diag_works(listeners);
    bool found = by_diag && diag_has(listeners->host_diag, address);
    pthread_mutex_unlock(&listeners->lock);
    if (by_diag)
        return found;

    OWNED_FD table4 = open("/proc/thread-self/net/tcp", O_RDONLY | O_CLOEXEC);
    OWNED_FD table6 = open("/proc/thread-self/net/tcp6", O_RDONLY | O_CLOEXEC);
    return table_has(table4, address) || table_has(table6, address);
}

static bool is_ours(const union addr *address)
{
    union addr dns_server = addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT);
    return addr_port(address) == JOIN_PORT || addr_port(address) == SECRET_PORT ||
           (addr_port(address) == DNS_SERVER_PORT && addr_same_host(address, &dns_server));
}

size_t listeners_list(pid_t pid, uint16_t port, struct listener *out, size_t max)
{
    static const char *const tables[] = {"tcp", "tcp6"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(tables) && count < max; i++) {
        OWNED char *path = xasprintf("/proc/%d/net/%s", pid, tables[i]);
        FILE *rows = fopen(path, "re");
        if (!rows)
            continue;
        for (struct listener next; count < max && next_listener(rows, &next);)
            if (!is_ours(&next.address) && (!port || addr_port(&next.address) == port))
                out[count++] = next;
        fclose(rows);
    }
    return count;
}
