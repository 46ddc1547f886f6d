#include "supervisor/net/relay/dial.h"

#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

enum {
    HEAD_START_MS = 250
};

struct attempt {
    struct dial *dial;
    union addr address;
    struct event *event;
    int sock;
};

struct dial {
    struct event *timer;
    dial_fn *done;
    void *arg;
    int error;
    size_t count, begun, open; /* attempts: in all, started so far, and still under way */
    struct attempt attempts[];
};

static void attempt_close(struct attempt *attempt)
{
    loop_drop(&attempt->event);
    fd_drop(&attempt->sock);
}

static void finish(struct dial *dial, int sock, int error)
{
    dial_fn *done = dial->done;
    void *arg = dial->arg;
    dial_cancel(dial);
    done(arg, sock, error);
}

/* Close an attempt that failed with errno, and keep the most useful error. ECONNREFUSED says more
 * than "no route" from a family that the host lacks. */
static void attempt_fail(struct attempt *attempt)
{
    if (attempt->dial->error != ECONNREFUSED)
        attempt->dial->error = errno == EAFNOSUPPORT ? ENETUNREACH : errno;
    attempt_close(attempt);
}

static void advance(struct dial *dial);

static void on_ready(int sock, short what, void *arg)
{
    (void)what;
    struct attempt *attempt = arg;
    struct dial *dial = attempt->dial;
    /* Peek to learn whether the connect worked. A server that accepts, speaks and resets at once
     * was still reached, and reading SO_ERROR would take its reset away from the relay. */
    char byte;
    if (recv(sock, &byte, 1, MSG_PEEK) >= 0 || errno == EAGAIN) {
        finish(dial, fd_take(&attempt->sock), 0);
        return;
    }
    attempt_fail(attempt);
    dial->open--;
    advance(dial);
}

static bool attempt_begin(struct attempt *attempt)
{
    const union addr *to = &attempt->address;
    attempt->sock = sock_open(to->any.sa_family, SOCK_STREAM, 0);
    if (attempt->sock < 0 ||
        (connect(attempt->sock, &to->any, addr_length(to)) < 0 && errno != EINPROGRESS))
        return false;
    struct event_base *base = event_get_base(attempt->dial->timer);
    attempt->event = loop_event(base, attempt->sock, EV_WRITE, on_ready, attempt);
    return event_add(attempt->event, NULL) == 0;
}

/* Start the next attempt that can be started. Fail if none is left and none is under way. */
static void advance(struct dial *dial)
{
    while (dial->begun < dial->count) {
        struct attempt *attempt = &dial->attempts[dial->begun++];
        if (attempt_begin(attempt)) {
            dial->open++;
            loop_arm(dial->timer, HEAD_START_MS);
            return;
        }
        attempt_fail(attempt);
    }
    if (dial->open == 0)
        finish(dial, -1, dial->error);
}

LOOP_CALLBACK(advance)

struct dial *dial_start(struct event_base *base, const union addr *addresses, size_t count,
                        uint16_t port, dial_fn *done, void *arg)
{
    struct dial *dial = xcalloc(1, sizeof *dial + count * sizeof dial->attempts[0]);
    dial->timer = loop_event(base, -1, 0, on_advance, dial);
    dial->done = done;
    dial->arg = arg;
    dial->error = EHOSTUNREACH;
    dial->count = count;
    for (size_t i = 0; i < count; i++) {
        dial->attempts[i] = (struct attempt){.dial = dial, .address = addresses[i], .sock = -1};
        addr_set_port(&dial->attempts[i].address, port);
    }
    event_active(dial->timer, EV_TIMEOUT, 0);
    return dial;
}

void dial_cancel(struct dial *dial)
{
    for (size_t i = 0; i < dial->begun; i++)
        attempt_close(&dial->attempts[i]);
    loop_drop(&dial->timer);
    free(dial);
}
