/* When to draw, and what goes where. Nothing here wakes up while the screen is at rest. */
#include <event2/event.h>

#include "tui/live/ui.h"
#include "tui/tty/tty.h"

enum {
    FRAME_MS = 17,
    ECHO_FRAMES = 4,   /* after a key, this many do not wait their turn */
    MAX_HOLD_MS = 150, /* for an agent that is in the middle of a synchronized update */
    FLASH_MS = 5000
};

static void schedule(struct tui *tui)
{
    if (!tui->hung_up && !tui->away && !evtimer_pending(tui->events[EVENT_FRAME], NULL))
        ui_after(tui, EVENT_FRAME, MAX(0, tui->drawn_ms + FRAME_MS - clock_steady_ms()));
}

void frame_request(struct tui *tui)
{
    tui->patchable = false;
    schedule(tui);
}

void frame_expect_echo(struct tui *tui)
{
    tui->echo_frames = ECHO_FRAMES;
}

void frame_output(struct tui *tui)
{
    if (!tui->echo_frames) {
        schedule(tui);
        return;
    }
    if (!term_modes(tui->term)->synchronized)
        tui->echo_frames--;
    frame_due(tui);
}

void frame_flash(struct tui *tui, const char *inert)
{
    free(tui->flash);
    tui->flash = xstrdup(inert);
    tui->flash_until_ms = clock_steady_ms() + FLASH_MS;
    frame_request(tui);
}

static void draw_summary(const struct tui *tui, int row)
{
    int cols = canvas_cols();
    OWNED_BUF right = {0};
    if (tui->queue.count)
        buf_printf(&right, "%zu waiting  ", tui->queue.count);
    if (cols >= 60)
        ports_add_summary(tui, &right);
    if (cols >= 60 || !tui->queue.count)
        buf_printf(&right, "net: %s  ", tui->network);
    buf_printf(&right, "%s ? help", tui->prefix_name);
    int start = MAX(1, cols - canvas_width(buf_str(&right)) - 1);
    int col = canvas_text(row, 1, start - 2, STYLE_BAR, "agentsup") + 2;
    int room = start - col - 2;
    if (canvas_width(tui->workspace) > room && room > 4) {
        col = canvas_text(row, col, 1, STYLE_BAR, "…");
        room--;
    }
    if (room > 3)
        canvas_text(row, col, room, STYLE_BAR, canvas_tail(tui->workspace, room));
    canvas_text(row, start, cols, STYLE_BAR, buf_str(&right));
}

static void draw_hint(const struct tui *tui, int row)
{
    int end = canvas_text(row, 1, canvas_cols(), STYLE_BAR, tui->view->hint);
    if (tui->view != &view_scrollback && tui->view != &view_glance)
        return;
    OWNED char *position = scrollback_position(tui);
    int start = canvas_cols() - canvas_width(position) - 1;
    if (start > end)
        canvas_text(row, start, canvas_cols(), STYLE_BAR, position);
}

static void draw_status(const struct tui *tui, int row, int64_t now, struct term_pos *cursor)
{
    canvas_fill(row, STYLE_BAR, " ");
    if (tui->armed) {
        int col = canvas_text(row, 1, canvas_cols(), STYLE_ALERT, tui->prefix_name);
        canvas_text(row, col, canvas_cols(), STYLE_BAR, " then a key: ? help, Esc back");
    } else if (tui->view == &view_search) {
        scrollback_draw_prompt(tui, row, cursor);
    } else if (now < tui->flash_until_ms) {
        int col = canvas_cols() >= 60 ? canvas_text(row, 1, 10, STYLE_BAR, "agentsup  ") : 1;
        canvas_text(row, col, canvas_cols(), STYLE_BAR, tui->flash);
    } else if (tui->view) {
        draw_hint(tui, row);
    } else {
        draw_summary(tui, row);
    }
}

/* Under a pane the agent slides up: as far as its last text needs, but never past its cursor. */
static int agent_shift(const struct term *t, int height)
{
    int cursor = term_cursor(t).row, last = term_rows(t) - 1;
    while (last > cursor && term_row(t, last)->used == 0)
        last--;
    int shift = MAX(0, last + 1 - height);
    return term_modes(t)->cursor_visible ? MIN(shift, cursor) : shift;
}

static void mirror_modes(const struct tui *tui)
{
    struct term_modes modes = *term_modes(tui->term);
    mouse_choose_modes(tui, &modes);
    tty_mirror(&modes);
}

static void draw(struct tui *tui, int64_t now)
{
    int status_row = canvas_rows() - 1;
    struct term_pos cursor = {-1, 0};
    mirror_modes(tui);
    bool patch = tui->patchable && canvas_begin_patch();
    if (!patch)
        canvas_begin();
    int height = pane_draw(tui, status_row, &cursor);
    tui->link_joined &= height == tui->agent_height && canvas_cols() == tui->drawn_cols;
    tui->drawn_cols = canvas_cols();
    tui->agent_height = height;
    tui->agent_shift = agent_shift(tui->term, height);
    if (!tui->view || !tui->view->draw)
        canvas_term(tui->term, tui->agent_shift, height);
    else if (height > 0)
        tui->view->draw(tui, height);
    if (!tui->view && term_modes(tui->term)->cursor_visible && height > 0) {
        cursor = term_cursor(tui->term);
        cursor.row -= tui->agent_shift;
    }
    if (!patch)
        draw_status(tui, status_row, now, &cursor);
    canvas_end(cursor.row >= 0 ? &cursor : NULL);
    if (tui->view == &view_links)
        links_join_rows(tui);
    if (tui->bell)
        tty_send("\a");
    tui->bell = false;
    tui->patchable = !tui->view && height == status_row && now >= tui->flash_until_ms;
}

/* The agent may hold back its own frames for a moment, but none that has our rows to show. */
static bool is_held(struct tui *tui, int64_t now)
{
    if (!term_modes(tui->term)->synchronized) {
        tui->held_since_ms = 0;
        return false;
    }
    if (!tui->held_since_ms)
        tui->held_since_ms = now;
    bool ours = tui->queue.count || tui->queue.shown_id || tui->view || tui->armed;
    return !ours && now < tui->held_since_ms + MAX_HOLD_MS;
}

void frame_due(struct tui *tui)
{
    int64_t now = clock_steady_ms();
    if (tui->hung_up || tui->away)
        return;
    if (is_held(tui, now)) {
        ui_after(tui, EVENT_TICK, tui->held_since_ms + MAX_HOLD_MS - now + 1);
        return;
    }
    draw(tui, now);
    event_del(tui->events[EVENT_FRAME]);
    tui->held_since_ms = 0;
    tui->drawn_ms = clock_steady_ms();

    const struct question *question = queue_current(&tui->queue);
    if (question)
        ui_after(tui, EVENT_TICK, 1001 - (now - question->opened_ms) % 1000);
    else if (now < tui->flash_until_ms)
        ui_after(tui, EVENT_TICK, tui->flash_until_ms - now + 1);
    else if (!tui->view && now < tui->selecting_until_ms)
        ui_after(tui, EVENT_TICK, tui->selecting_until_ms - now + 1);
    else
        event_del(tui->events[EVENT_TICK]);
}
