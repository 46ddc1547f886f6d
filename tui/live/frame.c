#include "tui/live/frame.h"

#include "tui/live/commands.h"
#include "tui/live/mouse.h"
#include "tui/live/views/views.h"
#include "tui/tty/tty.h"
#include "util/os/loop.h"

enum {
    FRAME_MS = 17,
    ECHO_FRAMES = 4,   /* after a key, this many frames are drawn at once */
    HOLD_MS_MAX = 150, /* the longest wait for an agent to finish a synchronized update */
    WIDE_COLS = 60     /* a narrower status line leaves things out */
};

/* ---- The status line ---- */

static void draw_summary(const struct frame *f, int row)
{
    int cols = canvas_cols();
    size_t waiting = f->screen->queue.count;
    OWNED_BUF right = {0};
    if (waiting)
        buf_printf(&right, "%zu waiting  ", waiting);
    if (cols >= WIDE_COLS) {
        changes_add_summary(&right);
        ports_add_summary(&right);
    }
    if (f->screen->work && (cols >= WIDE_COLS || !waiting))
        buf_printf(&right, "net: %s  ", f->network);
    buf_printf(&right, "%s ? help", f->screen->prefix_name);
    int start = MAX(1, cols - canvas_width(buf_str(&right)) - 1);
    int col =
        canvas_text(row, 1, start - 2, STYLE_BAR, f->screen->work ? "agentsup" : "agentsup shell") +
        2;
    int room = start - col - 2;
    if (canvas_width(f->workspace) > room && room > 4) {
        col = canvas_text(row, col, 1, STYLE_BAR, "…");
        room--;
    }
    if (room > 3)
        canvas_text(row, col, room, STYLE_BAR, canvas_tail(f->workspace, room));
    canvas_text(row, start, cols, STYLE_BAR, buf_str(&right));
}

static void draw_hint(const struct screen *s, int row)
{
    int end = canvas_text(row, 1, canvas_cols(), STYLE_BAR, s->view->hint);
    if (!s->view->position)
        return;
    OWNED char *position = s->view->position(s);
    int start = canvas_cols() - canvas_width(position) - 1;
    if (start > end)
        canvas_text(row, start, canvas_cols(), STYLE_BAR, position);
}

static void draw_status(const struct frame *f, int row, int64_t now, struct term_pos *cursor)
{
    const struct screen *s = f->screen;
    int cols = canvas_cols();
    canvas_fill(row, STYLE_BAR, " ");
    if (s->after_prefix) {
        int col = canvas_text(row, 1, cols, STYLE_ALERT, s->prefix_name);
        canvas_text(row, col, cols, STYLE_BAR, " then a key: ? help, Esc back");
    } else if (s->view && s->view->draw_status) {
        *cursor = (struct term_pos){row, s->view->draw_status(row)};
    } else if (now < s->flash_until_ms) {
        int col = cols >= WIDE_COLS ? canvas_text(row, 1, 10, STYLE_BAR, "agentsup  ") : 1;
        canvas_text(row, col, cols, STYLE_BAR, s->flash);
    } else if (s->view) {
        draw_hint(s, row);
    } else if (s->runs) {
        OWNED char *hint = xasprintf("%s  %s ? help", s->runs->hint, s->prefix_name);
        canvas_text(row, 1, cols, STYLE_BAR, hint);
    } else {
        draw_summary(f, row);
    }
}

/* ---- A frame ---- */

/* Draw the pane, and note which of the agent's rows fit above it. The agent is never resized for
 * the pane. Its text slides up instead, but not so far that its cursor goes out of sight. */
static void draw_pane(struct screen *s, int bottom, struct term_pos *cursor)
{
    OWNED char *keys = s->queue.count ? commands_summary(s, canvas_cols() - PANE_MARGIN) : NULL;
    struct pane_layout layout = {.bottom = bottom,
                                 .below_view = screen_is_covered(s),
                                 .keys = keys,
                                 .prompt = s->view ? s->view->prompt : NULL};
    s->rows = pane_draw(&s->queue, &layout, cursor);
    const struct pane_note *note = s->view ? s->view->note : written_note();
    if (note && s->rows == bottom)
        s->rows = pane_draw_note(note, &layout);
    s->first_row = pager_first_row(s->term, s->rows);
    if (term_modes(s->term)->cursor_visible)
        s->first_row = MIN(s->first_row, term_cursor(s->term).row);
}

static void draw(struct frame *f, int64_t now)
{
    struct screen *s = f->screen;
    int status_row = canvas_rows() - 1;
    struct term_pos cursor = {-1, 0};
    struct term_modes modes = *term_modes(s->term);
    if (!s->runs)
        mouse_choose_modes(s, &modes);
    if (s->queue.count)
        tty_mark_waiting(&modes);
    tty_mirror(&modes);
    bool patch = f->patchable && canvas_begin_patch();
    if (!patch)
        canvas_begin();
    draw_pane(s, s->runs ? s->runs->draw(s->runs->arg, s, status_row) : status_row, &cursor);
    if (!screen_is_covered(s))
        canvas_term(s->term, s->first_row, s->rows, s->first_col);
    else if (s->rows > 0)
        s->view->draw(s);
    if (!s->view && !s->runs && modes.cursor_visible && s->rows > 0) {
        cursor = term_cursor(s->term);
        cursor.row -= s->first_row;
    }
    if (!patch)
        draw_status(f, status_row, now, &cursor);
    canvas_end(cursor.row >= 0 ? &cursor : NULL);
    if (s->view && s->view->after_frame)
        s->view->after_frame(s);
    if (f->bell || f->bells != modes.bells)
        tty_send("\a");
    f->bell = false;
    f->bells = modes.bells;
    f->patchable = !s->view && s->rows == status_row && now >= s->flash_until_ms;
}

/* ---- When to draw ---- */

/* Whether to wait for the agent to finish a synchronized update (mode 2026). The wait is short, and
 * there is none while agentsup has something of its own to show or to take away. */
static bool is_held(struct frame *f, int64_t now)
{
    const struct screen *s = f->screen;
    if (!term_modes(s->term)->synchronized) {
        f->held_since_ms = 0;
        return false;
    }
    if (!f->held_since_ms)
        f->held_since_ms = now;
    bool ours = s->queue.count || s->queue.shown_id || s->view || s->after_prefix;
    return !ours && now < f->held_since_ms + HOLD_MS_MAX;
}

/* Wake up when a question's age changes, a flash ends or the mouse is to be taken back. */
static void schedule_tick(struct frame *f, int64_t now)
{
    const struct screen *s = f->screen;
    const struct question *question = queue_current(&s->queue);
    if (question)
        loop_arm(f->tick, 1001 - (now - question->opened_ms) % 1000);
    else if (now < s->flash_until_ms)
        loop_arm(f->tick, s->flash_until_ms - now + 1);
    else if (!s->view && now < s->selecting_until_ms)
        loop_arm(f->tick, s->selecting_until_ms - now + 1);
    else
        event_del(f->tick);
}

static void draw_now(struct frame *f)
{
    int64_t now = clock_steady_ms();
    if (f->paused)
        return;
    if (is_held(f, now)) {
        loop_arm(f->tick, f->held_since_ms + HOLD_MS_MAX - now + 1);
        return;
    }
    draw(f, now);
    event_del(f->due);
    f->held_since_ms = 0;
    f->drawn_ms = clock_steady_ms();
    schedule_tick(f, now);
}

static void schedule(struct frame *f)
{
    if (!f->paused && !evtimer_pending(f->due, NULL))
        loop_arm(f->due, MAX(0, f->drawn_ms + FRAME_MS - clock_steady_ms()));
}

void frame_request(struct frame *f)
{
    f->screen->changed = false;
    f->patchable = false;
    schedule(f);
}

void frame_expect_echo(struct frame *f)
{
    f->echo_frames = ECHO_FRAMES;
}

bool frame_output(struct frame *f)
{
    if (!f->echo_frames) {
        schedule(f);
        return false;
    }
    if (!term_modes(f->screen->term)->synchronized)
        f->echo_frames--;
    draw_now(f);
    return true;
}

LOOP_CALLBACK(draw_now)
LOOP_CALLBACK(frame_request)

void frame_init(struct frame *f, struct event_base *loop, struct screen *screen,
                const char *workspace, const char *network)
{
    *f = (struct frame){.screen = screen,
                        .workspace = text_escaped(workspace),
                        .network = text_escaped(network),
                        .due = loop_event(loop, -1, 0, on_draw_now, f),
                        .tick = loop_event(loop, -1, 0, on_frame_request, f)};
}

void frame_free(struct frame *f)
{
    event_free(f->due);
    event_free(f->tick);
    free(f->workspace);
    free(f->network);
}
