#include "supervisor/net/relay/http_connect.h"

#include <fnmatch.h>
#include <sys/socket.h>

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

static void finish(struct http_connect *http, int status)
{
    http_connect_fn *done = http->done;
    void *arg = http->arg;
    int sock = fd_take(&http->sock);
    http_connect_cancel(http);
    done(arg, sock, status);
}

static int status_of(const char *reply)
{
    if (fnmatch("HTTP/1.[01] [1-5][0-9][0-9][ \r\n]*", reply, 0) != 0)
        return 0;
    return (int)strtol(reply + strlen("HTTP/1.1 "), NULL, 10);
}

/* Read one byte at a time, so as to take none that belong to the server. A reply is only a line or
 * two. */
static void read_reply(struct http_connect *http)
{
    while (http->reply.len < REPLY_MAX) {
        char byte;
        ssize_t got = recv(http->sock, &byte, 1, 0);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            break;
        if (byte != '\r')
            buf_putc(&http->reply, byte);
        if (byte == '\n' && ends_with(buf_str(&http->reply), "\n\n")) {
            finish(http, status_of(buf_str(&http->reply)));
            return;
        }
    }
    finish(http, 0);
}

static void on_ready(int sock, short what, void *arg)
{
    (void)what;
    struct http_connect *http = arg;
    if (http->unsent.len > 0) {
        /* If the send fails, read_reply sees the failure too. */
        ssize_t sent = send(sock, http->unsent.data, http->unsent.len, MSG_NOSIGNAL);
        if (sent > 0)
            buf_consume(&http->unsent, (size_t)sent);
    }
    read_reply(http);
}

struct http_connect *http_connect_start(struct event_base *base, int sock, const char *request,
                                        http_connect_fn *done, void *arg)
{
    struct http_connect *http = xcalloc(1, sizeof *http);
    *http = (struct http_connect){.sock = sock, .done = done, .arg = arg};
    buf_puts(&http->unsent, request);
    http->event = loop_event(base, sock, EV_READ | EV_WRITE | EV_PERSIST | EV_ET, on_ready, http);
    event_add(http->event, NULL);
    return http;
}

void http_connect_cancel(struct http_connect *http)
{
    loop_drop(&http->event);
    fd_drop(&http->sock);
    buf_free(&http->unsent);
    buf_free(&http->reply);
    free(http);
}
