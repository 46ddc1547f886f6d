#include "util/os/acceptor.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    ACCEPTS_AT_ONCE = 16, /* then the loop's other events have a turn */
    RETRY_MS = 100,
};

static void on_retry(int fd, short what, void *readable)
{
    (void)fd, (void)what;
    event_add(readable, NULL);
}

static void on_readable(int listener, short what, void *arg)
{
    (void)what;
    struct acceptor *acceptor = arg;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int sock =
            acceptor->full ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (sock < 0) {
            if (acceptor->full || (errno != EAGAIN && errno != ECONNABORTED)) {
                event_del(acceptor->readable);
                loop_arm(acceptor->retry, RETRY_MS);
            }
            return;
        }
        acceptor->accepted(acceptor->arg, sock);
    }
}

bool acceptor_start(struct acceptor *acceptor, struct event_base *base, int listener)
{
    acceptor->readable = loop_event(base, listener, EV_READ | EV_PERSIST, on_readable, acceptor);
    acceptor->retry = loop_event(base, -1, 0, on_retry, acceptor->readable);
    return event_add(acceptor->readable, NULL) == 0;
}

void acceptor_stop(struct acceptor *acceptor)
{
    loop_drop(&acceptor->retry);
    loop_drop(&acceptor->readable);
}
