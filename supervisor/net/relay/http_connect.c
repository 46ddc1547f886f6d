#include "supervisor/net/relay/http_connect.h"

#include <fnmatch.h>
#include <sys/socket.h>

#include "util/buf.h"
#include "util/fd.h"

enum {
    REPLY_MAX = 16384
};

struct http_connect {
    int sock;
    struct event *event; /* edge-triggered */
    struct buf unsent, reply;
    http_connect_fn *done;
    void *arg;
};

static void finish(struct http_connect *tunnel, int status)
{
    http_connect_fn *done = tunnel->done;
    void *arg = tunnel->arg;
    int sock = fd_take(&tunnel->sock);
    http_connect_cancel(tunnel);
    done(arg, sock, status);
}

static int status_of(const char *reply)
{
    if (fnmatch("HTTP/1.[01] [1-5][0-9][0-9][ \r\n]*", reply, 0) != 0)
        return 0;
    return (int)strtol(reply + strlen("HTTP/1.1 "), NULL, 10);
}

/* A byte at a time, so as to take none of the server's. A reply is a line or two. */
static void read_reply(struct http_connect *tunnel)
{
    while (tunnel->reply.len < REPLY_MAX) {
        char byte;
        ssize_t got = recv(tunnel->sock, &byte, 1, 0);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            break;
        if (byte != '\r')
            buf_putc(&tunnel->reply, byte);
        if (byte == '\n' && ends_with(buf_str(&tunnel->reply), "\n\n")) {
            finish(tunnel, status_of(buf_str(&tunnel->reply)));
            return;
        }
    }
    finish(tunnel, 0);
}

static void on_ready(int sock, short what, void *arg)
{
    (void)what;
    struct http_connect *tunnel = arg;
    if (tunnel->unsent.len > 0) {
        /* A failure shows in the reading. */
        ssize_t sent = send(sock, tunnel->unsent.data, tunnel->unsent.len, MSG_NOSIGNAL);
        if (sent > 0)
            buf_consume(&tunnel->unsent, (size_t)sent);
    }
    read_reply(tunnel);
}

struct http_connect *http_connect_start(struct event_base *base, int sock, const char *request,
                                        http_connect_fn *done, void *arg)
{
    struct http_connect *tunnel = xcalloc(1, sizeof *tunnel);
    *tunnel = (struct http_connect){.sock = sock, .done = done, .arg = arg};
    buf_puts(&tunnel->unsent, request);
    tunnel->event =
        loop_event(base, sock, EV_READ | EV_WRITE | EV_PERSIST | EV_ET, on_ready, tunnel);
    event_add(tunnel->event, NULL);
    return tunnel;
}

void http_connect_cancel(struct http_connect *tunnel)
{
    loop_drop(&tunnel->event);
    fd_drop(&tunnel->sock);
    buf_free(&tunnel->unsent);
    buf_free(&tunnel->reply);
    free(tunnel);
}
