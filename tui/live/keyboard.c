/* Who gets each piece of input: a command, the open view, or the agent. */
#include <ctype.h>
#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <unistd.h>

#include "tui/live/ui.h"
#include "tui/tty/tty.h"

enum {
    ESCAPE_WAIT_MS = 10,
    SEQUENCE_WAIT_MS = 100
};

void input_set_prefix(struct tui *tui, char key)
{
    int code = key ? key : '\\';
    const char name[] = {(char)toupper(code), '\0'};
    tui->prefix = KEYS_CTRL | (uint32_t)code;
    snprintf(tui->prefix_name, sizeof tui->prefix_name, "Ctrl-%s", code == ' ' ? "Space" : name);
}

void input_read(struct tui *tui)
{
    static char bytes[16384]; /* on the stack it would be zeroed for every key */
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            ui_hang_up(tui);
        return;
    }
    keys_feed(&tui->keys, bytes, (size_t)count);
    if (keys_waiting(&tui->keys))
        ui_after(tui, EVENT_KEY_TIMEOUT, tui->keys.length == 1 ? ESCAPE_WAIT_MS : SEQUENCE_WAIT_MS);
    else
        event_del(tui->events[EVENT_KEY_TIMEOUT]);
    agent_write_queued(tui);
}

static void pass_on(struct tui *tui, const struct input *in)
{
    frame_expect_echo(tui);
    agent_send(tui, in->bytes, in->count);
}

static bool unswallow(struct tui *tui, uint32_t physical)
{
    bool found = false;
    for (size_t i = 0; physical && i < COUNT(tui->swallowed); i++) {
        if (tui->swallowed[i] == physical) {
            tui->swallowed[i] = 0;
            found = true;
        }
    }
    return found;
}

static void take_key(struct tui *tui, const struct input *in)
{
    tui->swallowed[tui->next_swallowed++ % COUNT(tui->swallowed)] =
        in->physical ? in->physical : in->key;
    frame_request(tui);
    if (in->repeat && (tui->armed || in->key == tui->prefix))
        return;
    if (tui->armed) {
        tui->armed = false;
        if (in->key != tui->prefix) {
            command_run(tui, in->key);
            return;
        }
        unswallow(tui, in->physical);
        pass_on(tui, in);
    } else if (in->key == tui->prefix) {
        /* A half-made answer must not outlive its aim. */
        if (tui->view == &view_rule || tui->view == &view_message)
            view_open(tui, NULL);
        tui->armed = true;
        tui->aim = queue_aim(&tui->queue, clock_steady_ms());
    } else {
        tui->view->key(tui, in->key);
    }
}

/* Typing brings the agent back into sight, as it does in a terminal. */
static void return_to_agent(struct tui *tui)
{
    if (tui->view == &view_glance || (!tui->view && tui->selecting_until_ms))
        view_open(tui, NULL);
}

static void route_key(struct tui *tui, const struct input *in)
{
    if (!in->release && in->key != KEYS_MODIFIER && !tui->armed && in->key != tui->prefix &&
        !scrollback_glance_takes(tui, in->key))
        return_to_agent(tui);
    if (in->release || in->key == KEYS_MODIFIER) {
        if (!unswallow(tui, in->physical))
            pass_on(tui, in);
    } else if (tui->armed || tui->view || in->key == tui->prefix) {
        take_key(tui, in);
    } else {
        unswallow(tui, in->physical ? in->physical : in->key);
        pass_on(tui, in);
    }
}

static void route_paste(struct tui *tui, const struct input *in)
{
    return_to_agent(tui);
    if (tui->armed || tui->view) {
        tui->armed = false;
        frame_request(tui);
    }
    if (tui->view == &view_message && in->type == INPUT_PASTE)
        prompt_paste(tui, in->bytes, in->count);
    else if (tui->view == &view_search && in->type == INPUT_PASTE)
        scrollback_paste(tui, in->bytes, in->count);
    else if (!tui->view && (in->type == INPUT_PASTE || term_modes(tui->term)->paste))
        pass_on(tui, in);
}

static void route_focus(struct tui *tui, const struct input *in)
{
    if (term_modes(tui->term)->focus)
        pass_on(tui, in);
}

static void route_reply(struct tui *tui, const struct input *in)
{
    bool last = tty_take_reply(in->bytes, in->count, &tui->host);
    term_set_host(tui->term, &tui->host);
    if (last)
        ui_probe_done(tui);
}

void input_route(void *arg, const struct input *input)
{
    static void (*const routes[])(struct tui *, const struct input *) = {
        [INPUT_KEY] = route_key,
        [INPUT_PASTE] = route_paste,
        [INPUT_PASTE_MARKER] = route_paste,
        [INPUT_MOUSE] = mouse_route,
        [INPUT_FOCUS] = route_focus,
        [INPUT_REPLY] = route_reply,
    };
    struct tui *tui = arg;
    if (!tui->closing || input->type == INPUT_REPLY)
        routes[input->type](tui, input);
}
