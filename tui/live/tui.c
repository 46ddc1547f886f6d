/* tui/live/tui.c - connect the user's terminal to the screen: open, suspend, resize and close it,
 * and read its input. keyboard.c and mouse.c decide who gets the input, and frame.c draws. */
#include "tui/live/tui.h"

#include <poll.h>
#include <signal.h>

#include "tui/live/frame.h"
#include "tui/live/keyboard.h"
#include "tui/live/mouse.h"
#include "tui/live/paste.h"
#include "tui/live/views/views.h"
#include "tui/tty/tty.h"
#include "util/fd.h"
#include "util/os/loop.h"

enum {
    PROBE_WAIT_MS = 250,    /* for the terminal to answer our queries */
    ESCAPE_WAIT_MS = 10,    /* after a lone ESC, for the rest of a sequence */
    SEQUENCE_WAIT_MS = 100, /* for the rest of a sequence that has clearly begun */
    FOREGROUND_POLL_MS = 100,
    NOTICES_MAX = 50
};

struct tui {
    struct tui_config config;
    struct event *input, *resized;
    /* probe_timeout is pending while the terminal has yet to answer the queries of tty_probe. */
    struct event *key_timeout, *probe_timeout, *foreground_poll;
    struct screen screen;
    struct frame frame;
    struct strv notices; /* escaped; printed again on exit */

    struct keys keys;
    struct keyboard keyboard;
    struct paste paste;
    struct buf to_agent; /* the agent's share of one read, which is sent in one piece */
    bool agent_full;     /* the pty's queue of input has reached its limit */

    struct term_host host; /* what the terminal has said about itself */
    bool suspended;        /* the shell has the terminal */
    bool has_colour, hung_up, closing;
};

/* Start or stop reading and drawing. Reading also stops while the agent's input queue is full,
 * unless a question is open: the agent may read nothing more until that is answered. */
static void update_io(struct tui *tui)
{
    tui->frame.paused = tui->hung_up || tui->suspended;
    if (tui->frame.paused || (tui->agent_full && !tui->screen.queue.count))
        event_del(tui->input);
    else
        event_add(tui->input, NULL);
}

/* ---- Input ---- */

static void end_probe(struct tui *tui)
{
    event_del(tui->probe_timeout);
    if (!tui->config.runs)
        tui->config.pty.set_host(tui->config.pty.arg, &tui->host);
}

static void add_for_agent(struct tui *tui, const char *bytes, size_t count)
{
    bool asking = tui->screen.queue.count > 0;
    if (asking && count == 1 && bytes[0] == '\032' && tui->config.stop_typed.call) /* Ctrl-Z */
        tui->config.stop_typed.call(tui->config.stop_typed.arg);
    if (asking && tui->agent_full)
        screen_flash(&tui->screen, "Input dropped: the agent has 8 MiB still to read");
    else
        buf_add(&tui->to_agent, bytes, count);
}

static void route_keyboard(struct tui *tui, const struct input *in)
{
    struct screen *s = &tui->screen;
    bool for_agent = keyboard_route(&tui->keyboard, s, in);
    if (s->runs && for_agent && in->type == INPUT_KEY && !in->release)
        s->runs->key(s->runs->arg, s, in->key);
    if (s->runs)
        return;
    if (s->work && (in->type == INPUT_PASTE || in->type == INPUT_PASTE_MARKER) &&
        paste_take(&tui->paste, s, in))
        for_agent = false;
    if (s->for_agent.len || for_agent)
        frame_expect_echo(&tui->frame);
    if (s->for_agent.len)
        add_for_agent(tui, s->for_agent.data, s->for_agent.len);
    buf_truncate(&s->for_agent, 0);
    if (for_agent)
        add_for_agent(tui, in->bytes, in->count);
    if (for_agent && in->type == INPUT_KEY && in->key == KEYS_ENTER && !in->release) {
        timeline_note((struct moment){.kind = MOMENT_ENTER});
        if (!s->queue.count)
            written_dismiss(s);
    }
}

static void route_input(void *arg, const struct input *in)
{
    struct tui *tui = arg;
    if (in->type == INPUT_REPLY) {
        /* A reply that comes after the timeout is still passed on. */
        if (tty_take_reply(in->bytes, in->count, &tui->host) ||
            !evtimer_pending(tui->probe_timeout, NULL))
            end_probe(tui);
    } else if (tui->closing || (in->type == INPUT_MOUSE && tui->config.runs)) {
        return;
    } else if (in->type == INPUT_MOUSE) {
        OWNED_BUF report = {0};
        mouse_route(&tui->screen, in, &report);
        if (report.len)
            add_for_agent(tui, report.data, report.len);
    } else {
        route_keyboard(tui, in);
    }
}

/* Carry out what the routing of input has left to do. */
static void finish_input(struct tui *tui)
{
    if (tui->to_agent.len)
        tui->config.pty.send(tui->config.pty.arg, tui->to_agent.data, tui->to_agent.len);
    buf_truncate(&tui->to_agent, 0);
    if (tui->screen.changed)
        frame_request(&tui->frame);
    update_io(tui);
}

static void read_input(struct tui *tui)
{
    static char bytes[16384]; /* the hardening flags would zero a stack buffer for every key */
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (count <= 0) {
        tui->hung_up = true;
        screen_show(&tui->screen, NULL); /* a view may be holding the agent */
        update_io(tui);
        if (!tui->closing)
            tui->config.hung_up.call(tui->config.hung_up.arg);
        return;
    }
    keys_feed(&tui->keys, bytes, (size_t)count);
    if (tui->keys.length)
        loop_arm(tui->key_timeout, tui->keys.length == 1 ? ESCAPE_WAIT_MS : SEQUENCE_WAIT_MS);
    else
        event_del(tui->key_timeout);
    finish_input(tui);
}

static void flush_keys(struct tui *tui)
{
    keys_flush(&tui->keys);
    finish_input(tui);
}

/* Before the terminal is given back, read the replies to our queries. After a very short run they
 * are still on their way, and the shell would take them for typing. */
static void await_probe(struct tui *tui)
{
    int64_t until = clock_steady_ms() + PROBE_WAIT_MS;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (evtimer_pending(tui->probe_timeout, NULL) && !tui->hung_up && !tty_in_background() &&
           clock_steady_ms() < until && poll(&input, 1, PROBE_WAIT_MS) > 0)
        read_input(tui);
}

/* ---- News from the pty ---- */

static bool on_output(void *arg)
{
    struct tui *tui = arg;
    if (!tui->frame.paused)
        requests_serve(&tui->screen, tui->config.clipboard);
    if (tui->screen.changed)
        frame_request(&tui->frame);
    return frame_output(&tui->frame);
}

static void on_input_full(void *arg, bool full)
{
    struct tui *tui = arg;
    tui->agent_full = full;
    update_io(tui);
}

/* ---- The user's terminal ---- */

static void resize(struct tui *tui)
{
    struct winsize size;
    if (tui->suspended || !tty_agent_size(&size, &(struct err){0}))
        return;
    if (!tui->config.runs)
        tui->config.pty.resize(tui->config.pty.arg, &size);
    canvas_resize(size.ws_row + 1, size.ws_col);
    frame_request(&tui->frame);
}

void tui_suspend(struct tui *tui)
{
    if (tui->suspended || tui->hung_up)
        return;
    await_probe(tui);
    tty_leave();
    tui->suspended = true;
    tui->screen.after_prefix = false; /* the first key after `fg` must not complete a command */
    update_io(tui);
}

void tui_resume(struct tui *tui)
{
    if (tui->hung_up)
        return;
    if (!tui->suspended && tty_was_taken()) /* SIGSTOP stopped us with no chance to suspend */
        tui_suspend(tui);
    if (!tui->suspended)
        return;
    if (tty_in_background()) {
        /* A shell sends no signal when it brings a running job to the foreground, so poll. */
        loop_arm(tui->foreground_poll, FOREGROUND_POLL_MS);
        return;
    }
    tui->suspended = false;
    tty_enter();
    update_io(tui);
    resize(tui);
}

LOOP_CALLBACK(read_input)
LOOP_CALLBACK(flush_keys)
LOOP_CALLBACK(end_probe)
LOOP_CALLBACK(resize)
LOOP_CALLBACK(tui_resume)

struct tui *tui_open(const struct tui_config *config, struct err *e)
{
    if (!tty_open(e))
        return NULL;

    struct tui *tui = xcalloc(1, sizeof *tui);
    *tui = (struct tui){
        .config = *config,
        .screen = {&tui->config.hooks, config->work.arg ? &tui->config.work : NULL, config->runs,
                   config->workspace, .term = config->pty.term},
        .keys = {.emit = route_input, .arg = tui},
        .has_colour = canvas_init(),
    };
    keyboard_set_prefix(&tui->keyboard, &tui->screen, config->prefix);
    frame_init(&tui->frame, config->loop, &tui->screen, config->workspace, config->network);
    tui->input = loop_event(config->loop, STDIN_FILENO, EV_READ | EV_PERSIST, on_read_input, tui);
    tui->resized = loop_event(config->loop, SIGWINCH, EV_SIGNAL | EV_PERSIST, on_resize, tui);
    tui->key_timeout = loop_event(config->loop, -1, 0, on_flush_keys, tui);
    tui->probe_timeout = loop_event(config->loop, -1, 0, on_end_probe, tui);
    tui->foreground_poll = loop_event(config->loop, -1, 0, on_tui_resume, tui);
    event_add(tui->input, NULL);
    event_add(tui->resized, NULL);
    if (!config->runs)
        *config->pty.watcher = (struct pty_watcher){tui, on_output, on_input_full};
    tty_probe();
    loop_arm(tui->probe_timeout, PROBE_WAIT_MS);
    resize(tui);
    if (config->has_ports)
        ports_load(&tui->screen);
    return tui;
}

void tui_close(struct tui *tui)
{
    tui->closing = true;
    OWNED_BUF transcript = {0};
    if (!tui->config.runs) {
        *tui->config.pty.watcher = (struct pty_watcher){0};
        term_add_transcript(tui->screen.term, tui->has_colour, &transcript);
    }
    await_probe(tui);
    screen_show(&tui->screen, NULL);
    tty_close();
    tty_send(buf_str(&transcript));
    for (size_t i = 0; i < tui->notices.count; i++)
        say("%s", tui->notices.items[i]);

    event_free(tui->input);
    event_free(tui->resized);
    event_free(tui->key_timeout);
    event_free(tui->probe_timeout);
    event_free(tui->foreground_poll);
    frame_free(&tui->frame);
    queue_clear(&tui->screen.queue);
    free(tui->screen.flash);
    while (written_note())
        written_dismiss(&tui->screen);
    timeline_clear();
    changes_set(NULL);
    buf_free(&tui->screen.for_agent);
    buf_free(&tui->paste.text);
    buf_free(&tui->to_agent);
    strv_free(&tui->notices);
    free(tui);
}

/* ---- News from the session ---- */

void tui_redraw(struct tui *tui)
{
    frame_request(&tui->frame);
}

void tui_question_opened(struct tui *tui, const struct question *question)
{
    queue_add(&tui->screen.queue, question);
    timeline_note((struct moment){0, MOMENT_ASKED, question->ticket,
                                  question->wording.summary ? question->wording.summary
                                                            : question->subject.target});
    tui->frame.bell = true;
    update_io(tui);
    frame_request(&tui->frame);
}

void tui_question_reworded(struct tui *tui, const struct question *question)
{
    if (question == queue_current(&tui->screen.queue))
        frame_request(&tui->frame);
}

void tui_question_closed(struct tui *tui, const struct question *question,
                         const struct answer *answer)
{
    struct screen *s = &tui->screen;
    bool shown = question->id == s->queue.shown_id;
    if (shown && answer && answer->result == DECISION_WITHDRAWN)
        screen_flash(s, "Question withdrawn: its command has ended");
    else if (shown && answer && answer->by == BY_TIMEOUT)
        screen_flash(s, "Denied: the question timed out");
    if (answer)
        timeline_note_answer(question->ticket, answer->result);
    queue_remove(&s->queue, question->id);
    if (s->view && s->view->closes_with_question && (shown || !s->queue.count))
        screen_show(s, NULL);
    frame_request(&tui->frame);
}

void tui_flash(struct tui *tui, const char *text)
{
    screen_flash(&tui->screen, text);
    frame_request(&tui->frame);
}

void tui_notice(struct tui *tui, const char *text)
{
    tui_flash(tui, text);
    if (tui->notices.count < NOTICES_MAX && !strv_has(&tui->notices, tui->screen.flash))
        strv_add(&tui->notices, tui->screen.flash);
}

void tui_show_decisions(struct tui *tui, const struct recent_decision *decisions, size_t count)
{
    decisions_set(decisions, count);
    frame_request(&tui->frame);
}

void tui_show_changes(struct tui *tui, struct changes *changes)
{
    changes_set(changes);
    timeline_refresh();
    frame_request(&tui->frame);
}

void tui_show_running(struct tui *tui, const struct moments *running)
{
    timeline_set_running(running);
    if (tui->screen.view)
        frame_request(&tui->frame);
}

void tui_show_diff(struct tui *tui, const char *diff)
{
    diff_set(diff);
    frame_request(&tui->frame);
}

void tui_show_plan(struct tui *tui, const char *plan, bool has_work)
{
    going_back_set_plan(plan, has_work);
    frame_request(&tui->frame);
}

void tui_show_written(struct tui *tui, const char *path, uint64_t ticket, const char *diff)
{
    written_add(&tui->screen, path, ticket, diff);
    frame_request(&tui->frame);
}
