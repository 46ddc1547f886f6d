/* Opening, closing, and the events that drive the screen. */
#include <event2/event.h>
#include <poll.h>
#include <signal.h>

#include "tui/live/ui.h"
#include "tui/tty/tty.h"
#include "util/fd.h"

enum {
    PROBE_WAIT_MS = 250,
    FOREGROUND_POLL_MS = 100,
    MAX_NOTICES = 50
};

void ui_after(struct tui *tui, enum ui_event event, int64_t ms)
{
    event_add(tui->events[event], &(struct timeval){ms / 1000, ms % 1000 * 1000});
}

void ui_hang_up(struct tui *tui)
{
    tui->hung_up = true;
    agent_throttle(tui);
    if (!tui->closing)
        tui->hooks.hung_up(tui->hooks.arg);
}

/* The agent's output waits until we know enough to answer its queries. */
void ui_probe_done(struct tui *tui)
{
    tui->probing = false;
    event_del(tui->events[EVENT_PROBE_TIMEOUT]);
    event_add(tui->events[EVENT_AGENT_OUTPUT], NULL);
}

static void resize(struct tui *tui)
{
    struct winsize size;
    struct err e;
    if (tui->away || !tty_agent_size(&size, &e))
        return;
    term_resize(tui->term, size.ws_row, size.ws_col);
    recorder_resize(tui->recorder, size.ws_row, size.ws_col);
    canvas_resize(size.ws_row + 1, size.ws_col);
    ioctl(tui->pty, TIOCSWINSZ, &size);
    frame_request(tui);
}

/* After a very short run the replies are still on their way, and would be typed at the shell. */
static void await_probe(struct tui *tui)
{
    int64_t until = clock_steady_ms() + PROBE_WAIT_MS;
    struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};
    while (tui->probing && !tui->hung_up && !tty_in_background() && clock_steady_ms() < until &&
           poll(&keyboard, 1, PROBE_WAIT_MS) > 0)
        input_read(tui);
}

void tui_suspend(struct tui *tui)
{
    if (tui->away || tui->hung_up)
        return;
    await_probe(tui);
    agent_drain(tui);
    tty_leave();
    tui->away = true;
    tui->armed = false;
    agent_throttle(tui);
}

void tui_resume(struct tui *tui)
{
    if (tui->hung_up)
        return;
    if (!tui->away && tty_was_taken()) /* SIGSTOP gave no warning */
        tui_suspend(tui);
    if (tui->away && tty_in_background()) {
        /* A shell sends no signal when it brings a running job to the foreground. */
        ui_after(tui, EVENT_FOREGROUND, FOREGROUND_POLL_MS);
        return;
    }
    if (!tui->away)
        return;
    tui->away = false;
    tty_enter();
    agent_throttle(tui);
    resize(tui);
}

static void flush_keys(struct tui *tui)
{
    keys_flush(&tui->keys);
    agent_write_queued(tui);
}

#define CALLBACK(function)                                                                         \
    static void on_##function(evutil_socket_t fd, short what, void *tui)                           \
    {                                                                                              \
        (void)fd;                                                                                  \
        (void)what;                                                                                \
        function(tui);                                                                             \
    }
CALLBACK(input_read)
CALLBACK(flush_keys)
CALLBACK(agent_read)
CALLBACK(agent_write_queued)
CALLBACK(ui_probe_done)
CALLBACK(frame_due)
CALLBACK(frame_request)
CALLBACK(resize)
CALLBACK(tui_resume)

static void create_events(struct tui *tui, struct event_base *loop)
{
    const struct {
        int fd;
        short what;
        event_callback_fn callback;
    } table[EVENT_COUNT] = {
        [EVENT_KEYBOARD] = {STDIN_FILENO, EV_READ | EV_PERSIST, on_input_read},
        [EVENT_KEY_TIMEOUT] = {-1, 0, on_flush_keys},
        [EVENT_AGENT_OUTPUT] = {tui->pty, EV_READ | EV_PERSIST, on_agent_read},
        [EVENT_AGENT_READY] = {tui->pty, EV_WRITE, on_agent_write_queued},
        [EVENT_PROBE_TIMEOUT] = {-1, 0, on_ui_probe_done},
        [EVENT_FRAME] = {-1, 0, on_frame_due},
        [EVENT_TICK] = {-1, 0, on_frame_request},
        [EVENT_RESIZE] = {SIGWINCH, EV_SIGNAL | EV_PERSIST, on_resize},
        [EVENT_FOREGROUND] = {-1, 0, on_tui_resume},
    };
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        tui->events[i] = event_new(loop, table[i].fd, table[i].what, table[i].callback, tui);
        if (!tui->events[i])
            abort();
    }
    event_add(tui->events[EVENT_KEYBOARD], NULL);
    event_add(tui->events[EVENT_RESIZE], NULL);
}

static void ring(void *arg)
{
    struct tui *tui = arg;
    tui->bell = true;
}

struct tui *tui_open(const struct tui_config *config, struct err *e)
{
    struct winsize size;
    if (evutil_make_socket_nonblocking(config->pty) < 0) {
        err_format(e, errno, "set up the agent's terminal");
        return NULL;
    }
    if (!tty_agent_size(&size, e) || !tty_open(e))
        return NULL;
    canvas_init();

    struct tui *tui = xcalloc(1, sizeof *tui);
    *tui = (struct tui){
        .hooks = config->hooks,
        .pty = config->pty,
        .recorder = config->recorder,
        .workspace = text_escaped(config->workspace),
        .network = text_escaped(config->network),
        .term = term_new(size.ws_row, size.ws_col, &(struct term_hooks){tui, agent_reply, ring}),
        .keys = {.emit = input_route, .arg = tui},
        .probing = true,
    };
    input_set_prefix(tui, config->prefix);
    create_events(tui, config->loop);
    tty_probe();
    ui_after(tui, EVENT_PROBE_TIMEOUT, PROBE_WAIT_MS);
    resize(tui);
    return tui;
}

void tui_close(struct tui *tui)
{
    if (!tui)
        return;
    tui->closing = true;
    await_probe(tui);
    agent_drain(tui);
    OWNED_BUF transcript = {0};
    term_add_transcript(tui->term, canvas_has_colour(), &transcript);
    tty_close();
    tty_send(buf_str(&transcript));
    for (size_t i = 0; i < tui->notices.count; i++)
        say("%s", tui->notices.items[i]);

    for (size_t i = 0; i < EVENT_COUNT; i++)
        event_free(tui->events[i]);
    term_free(tui->term);
    queue_clear(&tui->queue);
    decisions_clear(tui);
    buf_free(&tui->to_agent);
    buf_free(&tui->message);
    strv_free(&tui->links);
    strv_free(&tui->notices);
    free(tui->flash);
    free(tui->ports);
    free(tui->workspace);
    free(tui->network);
    free(tui);
}

void tui_question_opened(struct tui *tui, const struct question *question)
{
    recorder_mark(tui->recorder, RECORD_ASKED, question, NULL);
    queue_add(&tui->queue, question);
    tui->bell = true;
    agent_throttle(tui);
    frame_request(tui);
}

void tui_question_reworded(struct tui *tui, const struct question *question)
{
    recorder_mark(tui->recorder, RECORD_REWORDED, question, NULL);
    if (question == queue_current(&tui->queue))
        frame_request(tui);
}

void tui_question_closed(struct tui *tui, const struct question *question,
                         const struct answer *answer)
{
    recorder_mark(tui->recorder, RECORD_ANSWERED, question, answer);
    bool shown = question->id == tui->queue.shown_id;
    if (shown && answer && answer->result == DECISION_WITHDRAWN)
        frame_flash(tui, "Question withdrawn: its command has ended");
    else if (shown && answer && answer->by == BY_TIMEOUT)
        frame_flash(tui, "Denied: the question timed out");
    queue_remove(&tui->queue, question->id);
    if (tui->view == &view_details && (shown || !tui->queue.count))
        view_open(tui, NULL);
    frame_request(tui);
}

void tui_notice(struct tui *tui, const char *text)
{
    OWNED char *inert = text_escaped(text);
    frame_flash(tui, inert);
    if (tui->notices.count < MAX_NOTICES && !strv_has(&tui->notices, inert))
        strv_add(&tui->notices, inert);
}
