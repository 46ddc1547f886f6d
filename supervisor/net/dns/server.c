#include "supervisor/net/dns/server.h"

#include <netinet/tcp.h>
#include <utlist.h>

#include "supervisor/net/dns/answer.h"
#include "supervisor/net/socket/sock.h"
#include "util/fd.h"
#include "util/os/acceptor.h"

enum {
    QUERY_MAX = 1232,
    CLIENTS_MAX = 64,
    CLIENT_IDLE_MS = 10000,
    BATCH = 32, /* datagrams in one turn, so that a flood does not starve the relay */
};

struct client {
    struct dns_server *server;
    struct event *event;
    int fd;
    size_t used;
    uint8_t input[2 + QUERY_MAX]; /* two bytes of length, then the query */
    struct client *prev, *next;
};

struct dns_server {
    struct address_map *map;
    struct event *udp;
    struct acceptor tcp;
    struct client *clients; /* oldest first */
    size_t client_count;
};

static void on_datagram(int fd, short what, void *map)
{
    (void)what;
    for (int i = 0; i < BATCH; i++) {
        uint8_t packet[QUERY_MAX], reply[DNS_REPLY_MAX];
        union addr from;
        socklen_t from_length = sizeof from;
        ssize_t got = recvfrom(fd, packet, sizeof packet, 0, &from.any, &from_length);
        if (got < 0)
            return;
        size_t length = dns_answer(map, packet, (size_t)got, reply);
        if (length > 0)
            sendto(fd, reply, length, 0, &from.any, from_length);
    }
}

static void client_free(struct client *client)
{
    DL_DELETE(client->server->clients, client);
    client->server->client_count--;
    loop_drop(&client->event);
    fd_drop(&client->fd);
    free(client);
}

/* Answer each complete query in the input. Returns false if the client is to be closed, because a
 * query is bad or the client does not read its replies. */
static bool client_answer(struct client *client)
{
    while (client->used >= 2) {
        size_t size = (size_t)client->input[0] << 8 | client->input[1];
        if (size > QUERY_MAX)
            return false;
        if (client->used < 2 + size)
            break;
        uint8_t reply[2 + DNS_REPLY_MAX];
        size_t length = dns_answer(client->server->map, client->input + 2, size, reply + 2);
        reply[0] = (uint8_t)(length >> 8);
        reply[1] = (uint8_t)length;
        if (length == 0 || send(client->fd, reply, 2 + length, MSG_NOSIGNAL) != (ssize_t)length + 2)
            return false;
        client->used -= 2 + size;
        memmove(client->input, client->input + 2 + size, client->used);
    }
    return true;
}

static void on_client(int fd, short what, void *arg)
{
    struct client *client = arg;
    ssize_t got = 0;
    if (what & EV_READ)
        got = recv(fd, client->input + client->used, sizeof client->input - client->used, 0);
    if (got < 0 && errno == EAGAIN)
        return;
    if (got > 0)
        client->used += (size_t)got;
    if (got <= 0 || !client_answer(client))
        client_free(client);
}

static void client_add(void *arg, int fd)
{
    struct dns_server *server = arg;
    if (server->client_count == CLIENTS_MAX)
        client_free(server->clients);
    sock_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);

    struct client *client = xcalloc(1, sizeof *client);
    client->server = server;
    client->fd = fd;
    client->event =
        loop_event(event_get_base(server->udp), fd, EV_READ | EV_PERSIST, on_client, client);
    loop_arm(client->event, CLIENT_IDLE_MS);
    DL_APPEND(server->clients, client);
    server->client_count++;
}

struct dns_server *dns_server_new(struct event_base *base, struct address_map *map, int udp,
                                  int tcp)
{
    struct dns_server *server = xcalloc(1, sizeof *server);
    server->map = map;
    server->udp = loop_event(base, udp, EV_READ | EV_PERSIST, on_datagram, map);
    server->tcp = (struct acceptor){.accepted = client_add, .arg = server};
    sock_set(udp, SOL_SOCKET, SO_RCVBUF, 1 << 20); /* a dropped query costs its client seconds */
    event_add(server->udp, NULL);
    acceptor_start(&server->tcp, base, tcp);
    return server;
}

void dns_server_free(struct dns_server *server)
{
    struct client *client, *next;
    DL_FOREACH_SAFE (server->clients, client, next)
        client_free(client);
    loop_drop(&server->udp);
    acceptor_stop(&server->tcp);
    free(server);
}
