/* Both directions of the agent's pty. Neither ever blocks. */
#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

#include "tui/live/ui.h"

enum {
    READ_SIZE = 4096, /* all that a pty gives at once */
    LONGEST_ECHO = 64,
    READ_SLICE_MS = 4,
    MAX_DRAIN_READS = 256,
    MAX_QUEUED = 8 << 20,
    MAX_QUEUED_FOR_REPLY = MAX_QUEUED / 2
};

/* Returns how much was read. The caller records it. */
static size_t read_once(struct tui *tui, char bytes[READ_SIZE])
{
    ssize_t count = read(tui->pty, bytes, READ_SIZE);
    if (count > 0)
        term_write(tui->term, bytes, (size_t)count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        event_del(tui->events[EVENT_AGENT_OUTPUT]);
    return (size_t)MAX(count, 0);
}

/* An echo is drawn before it is recorded, and without asking the pty for more. */
void agent_read(struct tui *tui)
{
    static char bytes[READ_SIZE]; /* on the stack it would be zeroed for every echo */
    int64_t until = clock_steady_ms() + READ_SLICE_MS;
    for (bool more = true; more;) {
        size_t count = read_once(tui, bytes);
        bool echo = tui->echo_frames && count < LONGEST_ECHO;
        more = count && !echo && clock_steady_ms() < until;
        if (!more)
            frame_output(tui);
        if (count)
            recorder_output(tui->recorder, tui->term, bytes, count);
    }
}

void agent_drain(struct tui *tui)
{
    char bytes[READ_SIZE];
    size_t count = 0;
    for (int i = 0; i < MAX_DRAIN_READS && (count = read_once(tui, bytes)); i++)
        recorder_output(tui->recorder, tui->term, bytes, count);
}

static size_t queued(const struct tui *tui)
{
    return tui->to_agent.len - tui->sent;
}

/* An open question keeps the keyboard alive: the agent may not read until it is answered. */
void agent_throttle(struct tui *tui)
{
    if (tui->hung_up || tui->away || (queued(tui) >= MAX_QUEUED && !tui->queue.count))
        event_del(tui->events[EVENT_KEYBOARD]);
    else
        event_add(tui->events[EVENT_KEYBOARD], NULL);
}

void agent_write_queued(struct tui *tui)
{
    if (!queued(tui))
        return;
    ssize_t count = write(tui->pty, tui->to_agent.data + tui->sent, queued(tui));
    if (count >= 0)
        tui->sent += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR)
        tui->sent = tui->to_agent.len; /* nobody is left to read it */
    if (tui->sent >= queued(tui)) {
        buf_consume(&tui->to_agent, tui->sent);
        tui->sent = 0;
    }
    if (queued(tui))
        event_add(tui->events[EVENT_AGENT_READY], NULL);
    agent_throttle(tui);
}

void agent_send(struct tui *tui, const char *bytes, size_t count)
{
    if (tui->queue.count && count == 1 && bytes[0] == '\032' && tui->hooks.stop_typed)
        tui->hooks.stop_typed(tui->hooks.arg);
    if (queued(tui) >= MAX_QUEUED && tui->queue.count)
        frame_flash(tui, "Input dropped: the agent has 8 MiB still to read");
    else
        buf_add(&tui->to_agent, bytes, count);
}

void agent_reply(void *arg, const char *bytes, size_t count)
{
    struct tui *tui = arg;
    if (queued(tui) >= MAX_QUEUED_FOR_REPLY)
        return;
    buf_add(&tui->to_agent, bytes, count);
    event_add(tui->events[EVENT_AGENT_READY], NULL);
}
