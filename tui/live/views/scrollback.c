/* tui/live/views/scrollback.c - the views of the scrollback: browsing it, searching it, and
 * scrolling it with the wheel.
 * Rows are numbered from the first that the agent ever printed, so a number keeps its meaning while
 * more output arrives. A match may continue from a wrapped row into the next. */
#include <wchar.h>
#include <wctype.h>

#include "tui/live/views/views.h"

struct cell_pos {
    int64_t row;
    int col;
};

static int64_t top; /* the first row in sight */

static struct search {
    uint32_t text[100]; /* the characters to find */
    size_t length;
    int64_t origin; /* `top` when the search began */
    struct cell_pos match;
    bool found;
} search;

/* ---- Rows ---- */

static int64_t oldest_row(const struct term *t)
{
    return term_scrolled(t) - term_history(t);
}

/* One past the newest row. */
static int64_t end_row(const struct term *t)
{
    return term_scrolled(t) + term_rows(t);
}

/* The first row in sight when the agent is shown. */
static int64_t live_top(const struct screen *s)
{
    return term_scrolled(s->term) + s->first_row;
}

static const struct row *row_at(const struct term *t, int64_t row)
{
    return term_row(t, (int)(row - term_scrolled(t)));
}

static void clamp_top(const struct screen *s)
{
    top = MAX(oldest_row(s->term), MIN(top, end_row(s->term) - s->rows));
}

/* ---- Matching ---- */

/* Read the character at *at and step past it. Returns 0 at the end of the line. */
static uint32_t take_character(const struct term *t, struct cell_pos *at)
{
    const struct row *row = row_at(t, at->row);
    if (at->col >= row->used || row->cells[at->col].part == CELL_TAIL)
        return 0;
    const struct cell *cell = &row->cells[at->col];
    at->col += cell->part == CELL_WIDE ? 2 : 1;
    if (at->col >= row->used && row->wrapped)
        *at = (struct cell_pos){at->row + 1, 0};
    return cell->code ? cell->code : ' ';
}

/* A lower-case letter in the search also matches its capital. */
static bool matches_at(const struct term *t, struct cell_pos at)
{
    for (size_t i = 0; i < search.length; i++) {
        uint32_t code = take_character(t, &at);
        if (code != search.text[i] && towlower(code) != search.text[i])
            return false;
    }
    return search.length > 0;
}

/* Find the nearest match before (step -1) or after (step 1) a cell, and scroll it into sight. */
static bool seek_match(const struct screen *s, struct cell_pos from, int step)
{
    const struct term *t = s->term;
    for (int64_t row = MAX(from.row, oldest_row(t)); row >= oldest_row(t) && row < end_row(t);
         row += step) {
        int used = row_at(t, row)->used;
        int col = row == from.row ? from.col + step : step > 0 ? 0 : used - 1;
        for (col = step < 0 ? MIN(col, used - 1) : col; col >= 0 && col < used; col += step) {
            if (!matches_at(t, (struct cell_pos){row, col}))
                continue;
            search.match = (struct cell_pos){row, col};
            if (row < top || row >= top + s->rows)
                top = row - s->rows / 2;
            return true;
        }
    }
    return false;
}

/* ---- What the three views share ---- */

static void highlight_match(const struct screen *s, struct cell_pos at)
{
    bool current = at.row == search.match.row && at.col == search.match.col;
    for (size_t i = 0; i < search.length && at.row < top + s->rows; i++) {
        struct cell_pos cell = at;
        OWNED char *text = xasprintf("%lc", (wint_t)take_character(s->term, &at));
        canvas_text((int)(cell.row - top), cell.col, 2, current ? STYLE_ALERT : STYLE_BAR, text);
    }
}

static void draw(const struct screen *s)
{
    clamp_top(s);
    canvas_term(s->term, (int)(top - term_scrolled(s->term)), s->rows, 0);
    for (int64_t row = top; search.length && row < top + s->rows; row++)
        for (int col = 0; col < row_at(s->term, row)->used; col++)
            if (matches_at(s->term, (struct cell_pos){row, col}))
                highlight_match(s, (struct cell_pos){row, col});
}

/* How far back the view is, and how far it can go, as in "12/340". */
static char *position(const struct screen *s)
{
    return xasprintf("%d/%d", (int)MAX(0, live_top(s) - top),
                     (int)(live_top(s) - oldest_row(s->term)));
}

static void scroll_by_key(struct screen *s, uint32_t key)
{
    clamp_top(s);
    int offset = (int)(top - oldest_row(s->term));
    screen_navigate(s, key, s->rows, &offset);
    top = oldest_row(s->term) + offset;
}

/* Going from one of the three views to another keeps the place. */
static void open_view(struct screen *s, const struct view *view)
{
    if (!s->view || s->view->draw != draw)
        top = live_top(s);
    search = (struct search){.origin = top};
    s->flash_until_ms = 0;
    screen_show(s, view);
}

/* ---- Browsing ---- */

static void browse_key(struct screen *s, uint32_t key)
{
    s->flash_until_ms = 0;
    if (key == '/' || key == '?')
        scrollback_open_search(s);
    else if (key != 'n' && key != 'N')
        scroll_by_key(s, key);
    else if (!search.found)
        screen_flash(s, "Search with / first");
    else if (!seek_match(s, search.match, key == 'n' ? -1 : 1))
        screen_flash(s, key == 'n' ? "No older match" : "No newer match");
}

static const struct view browse_view = {"q close  ↑↓ scroll  / find  n N next", browse_key,
                                        .draw = draw, .position = position};

void scrollback_open(struct screen *s)
{
    if (s->view == &browse_view)
        screen_show(s, NULL);
    else
        open_view(s, &browse_view);
}

/* ---- Scrolling with the wheel ---- */

/* Escape only closes the view, because it would interrupt the agent. While the terminal has the
 * mouse for selecting, it sends the wheel as arrow keys. */
static bool wheel_wants_key(const struct screen *s, uint32_t key)
{
    return key == KEYS_ESCAPE || key == KEYS_PAGE_UP || key == KEYS_PAGE_DOWN ||
           (s->selecting_until_ms && (key == KEYS_UP || key == KEYS_DOWN));
}

static void wheel_key(struct screen *s, uint32_t key)
{
    scroll_by_key(s, key);
    /* Reaching the bottom closes the view, except while the wheel arrives as arrow keys: the rest
     * of those would be typed at the agent. */
    if (top >= live_top(s) && !s->selecting_until_ms)
        screen_show(s, NULL);
}

static const struct view wheel_view = {"Scrolled back; type to return", wheel_key, .draw = draw,
                                       .position = position, .wants_key = wheel_wants_key};

void scrollback_open_by_wheel(struct screen *s)
{
    open_view(s, &wheel_view);
}

/* ---- Typing a search ---- */

/* Search upwards from the bottom of what was in sight at first, and then from the newest row. */
static void search_again(const struct screen *s)
{
    struct cell_pos newest = {end_row(s->term) - 1, TERM_MAX_SIZE};
    struct cell_pos bottom = {MIN(search.origin + s->rows - 1, newest.row), TERM_MAX_SIZE};
    top = search.origin;
    search.found = search.length && (seek_match(s, bottom, -1) || seek_match(s, newest, -1));
}

static void search_append(uint32_t code)
{
    if (code >= ' ' && code < KEYS_UP && iswprint(code) && search.length < COUNT(search.text))
        search.text[search.length++] = code;
}

static void search_paste(struct screen *s, const char *bytes, size_t count)
{
    size_t before = search.length;
    for (size_t i = 0; i < count;) {
        uint32_t code = 0;
        size_t length = text_decode(bytes + i, count - i, &code);
        search_append(length ? code : 0);
        i += length ? length : 1;
    }
    if (search.length != before)
        search_again(s);
}

static void search_key(struct screen *s, uint32_t key)
{
    if (key >= KEYS_UP && key <= KEYS_PAGE_DOWN) {
        scroll_by_key(s, key);
        return;
    }
    if (screen_key_cancels(key) || key == (KEYS_CTRL | 'u'))
        search.length = 0;
    else if (key == KEYS_BACKSPACE)
        search.length -= search.length > 0;
    else
        search_append(key);
    if (key != KEYS_ENTER)
        search_again(s);
    if (screen_key_cancels(key) || key == KEYS_ENTER)
        screen_show(s, &browse_view);
}

static int search_draw_status(int row)
{
    static const char missing[] = "  no match";
    OWNED_BUF text = {0};
    for (size_t i = 0; i < search.length; i++)
        buf_printf(&text, "%lc", (wint_t)search.text[i]);
    int col = canvas_text(row, 1, canvas_cols(), STYLE_BAR, "Find: ");
    int room = canvas_cols() - col - (int)sizeof missing;
    col = canvas_text(row, col, room, STYLE_BAR, canvas_tail(buf_str(&text), room));
    if (search.length && !search.found)
        canvas_text(row, col, canvas_cols(), STYLE_BAR, missing);
    return col;
}

static const struct view search_view = {"", search_key, search_paste, .draw = draw,
                                        .draw_status = search_draw_status};

void scrollback_open_search(struct screen *s)
{
    open_view(s, &search_view);
}
