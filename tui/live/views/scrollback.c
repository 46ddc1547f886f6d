/* The scrollback, and searching it. A match may run on over a wrapped row's end. */
#include <wchar.h>
#include <wctype.h>

#include "tui/live/ui.h"

static int64_t oldest_row(const struct tui *tui)
{
    return term_scrolled(tui->term) - term_history(tui->term);
}

static int64_t end_row(const struct tui *tui)
{
    return term_scrolled(tui->term) + term_rows(tui->term);
}

static int64_t live_top(const struct tui *tui)
{
    return term_scrolled(tui->term) + tui->agent_shift;
}

static const struct row *row_at(const struct tui *tui, int64_t row)
{
    return term_row(tui->term, (int)(row - term_scrolled(tui->term)));
}

static void clamp_top(struct tui *tui)
{
    tui->scroll_top = MAX(oldest_row(tui), MIN(tui->scroll_top, end_row(tui) - tui->page));
}

/* Read the character at a spot and step past it. 0 at the end of the line. */
static uint32_t take_character(const struct tui *tui, struct spot *at)
{
    const struct row *row = row_at(tui, at->row);
    if (at->col >= row->used || row->cells[at->col].part == CELL_TAIL)
        return 0;
    const struct cell *cell = &row->cells[at->col];
    at->col += cell->part == CELL_WIDE ? 2 : 1;
    if (at->col >= row->used && row->wrapped)
        *at = (struct spot){at->row + 1, 0};
    return cell->code ? cell->code : ' ';
}

/* A small letter also matches its capital. */
static bool matches_at(const struct tui *tui, struct spot at)
{
    for (size_t i = 0; i < tui->search.length; i++) {
        uint32_t code = take_character(tui, &at), wanted = tui->search.codes[i];
        if (code != wanted && towlower(code) != wanted)
            return false;
    }
    return tui->search.length > 0;
}

/* Bring the nearest match before (-1) or after (1) a spot into sight. */
static bool seek_match(struct tui *tui, struct spot from, int step)
{
    for (int64_t row = MAX(from.row, oldest_row(tui)); row >= oldest_row(tui) && row < end_row(tui);
         row += step) {
        int used = row_at(tui, row)->used;
        int col = row == from.row ? from.col + step : step > 0 ? 0 : used - 1;
        for (col = step < 0 ? MIN(col, used - 1) : col; col >= 0 && col < used; col += step) {
            if (!matches_at(tui, (struct spot){row, col}))
                continue;
            tui->search.match = (struct spot){row, col};
            if (row < tui->scroll_top || row >= tui->scroll_top + tui->page)
                tui->scroll_top = row - tui->page / 2;
            return true;
        }
    }
    return false;
}

static struct spot last_spot(const struct tui *tui)
{
    return (struct spot){end_row(tui) - 1, TERM_MAX_SIZE};
}

static void add_code(struct buf *out, uint32_t code)
{
    buf_printf(out, "%lc", (wint_t)code);
}

static void mark_match(const struct tui *tui, struct spot at, int height)
{
    bool current = at.row == tui->search.match.row && at.col == tui->search.match.col;
    for (size_t i = 0; i < tui->search.length && at.row < tui->scroll_top + height; i++) {
        struct spot cell = at;
        OWNED_BUF text = {0};
        add_code(&text, take_character(tui, &at));
        canvas_text((int)(cell.row - tui->scroll_top), cell.col, 2,
                    current ? STYLE_ALERT : STYLE_BAR, buf_str(&text));
    }
}

static void draw_scrollback(struct tui *tui, int height)
{
    tui->page = height;
    clamp_top(tui);
    canvas_term(tui->term, (int)(tui->scroll_top - term_scrolled(tui->term)), height);
    for (int64_t row = tui->scroll_top; tui->search.length && row < tui->scroll_top + height; row++)
        for (int col = 0; col < row_at(tui, row)->used; col++)
            if (matches_at(tui, (struct spot){row, col}))
                mark_match(tui, (struct spot){row, col}, height);
}

void scrollback_open(struct tui *tui, const struct view *view)
{
    if (!tui->view || tui->view->draw != draw_scrollback)
        tui->scroll_top = live_top(tui);
    tui->page = tui->agent_height;
    tui->search = (struct search){.origin = tui->scroll_top};
    tui->flash_until_ms = 0;
    view_open(tui, view);
}

char *scrollback_position(const struct tui *tui)
{
    return xasprintf("%d/%d", (int)MAX(0, live_top(tui) - tui->scroll_top),
                     (int)(live_top(tui) - oldest_row(tui)));
}

static void scroll_by_key(struct tui *tui, uint32_t key)
{
    clamp_top(tui);
    int position = (int)(tui->scroll_top - oldest_row(tui));
    view_navigate(tui, key, &position);
    tui->scroll_top = oldest_row(tui) + position;
}

static void scrollback_key(struct tui *tui, uint32_t key)
{
    tui->flash_until_ms = 0;
    if (key == '/' || key == '?')
        scrollback_open(tui, &view_search);
    else if (key != 'n' && key != 'N')
        scroll_by_key(tui, key);
    else if (!tui->search.found)
        frame_flash(tui, "Search with / first");
    else if (!seek_match(tui, tui->search.match, key == 'n' ? -1 : 1))
        frame_flash(tui, key == 'n' ? "No older match" : "No newer match");
}

const struct view view_scrollback = {"q close  ↑↓ scroll  / find  n N next", draw_scrollback,
                                     scrollback_key};

bool scrollback_glance_takes(const struct tui *tui, uint32_t key)
{
    /* Escape would interrupt the agent. While text is selected the wheel arrives as arrows. */
    return tui->view == &view_glance &&
           (key == KEYS_ESCAPE || key == KEYS_PAGE_UP || key == KEYS_PAGE_DOWN ||
            (tui->selecting_until_ms && (key == KEYS_UP || key == KEYS_DOWN)));
}

static void glance_key(struct tui *tui, uint32_t key)
{
    scroll_by_key(tui, key);
    /* Not while selecting: the rest of the wheel's arrows would be typed at the agent. */
    if (tui->scroll_top >= live_top(tui) && !tui->selecting_until_ms)
        view_open(tui, NULL);
}

const struct view view_glance = {"Scrolled back; type to return", draw_scrollback, glance_key};

/* Upwards from the bottom of what was in sight, then from the end. */
static void search_again(struct tui *tui)
{
    struct search *search = &tui->search;
    struct spot bottom = {MIN(search->origin + tui->page, end_row(tui)) - 1, TERM_MAX_SIZE};
    tui->scroll_top = search->origin;
    search->found =
        search->length && (seek_match(tui, bottom, -1) || seek_match(tui, last_spot(tui), -1));
}

static void search_append(struct search *search, uint32_t code)
{
    if (code >= ' ' && code < KEYS_UP && iswprint(code) && search->length < COUNT(search->codes))
        search->codes[search->length++] = code;
}

void scrollback_paste(struct tui *tui, const char *bytes, size_t count)
{
    size_t before = tui->search.length;
    for (size_t i = 0; i < count;) {
        uint32_t code = 0;
        size_t length = text_decode(bytes + i, count - i, &code);
        search_append(&tui->search, length ? code : 0);
        i += length ? length : 1;
    }
    if (tui->search.length != before)
        search_again(tui);
}

static void search_key(struct tui *tui, uint32_t key)
{
    struct search *search = &tui->search;
    bool cancel = key == KEYS_ESCAPE || key == (KEYS_CTRL | 'c');
    if (key >= KEYS_UP && key <= KEYS_PAGE_DOWN) {
        scroll_by_key(tui, key);
        return;
    }
    if (cancel || key == (KEYS_CTRL | 'u'))
        search->length = 0;
    else if (key == KEYS_BACKSPACE)
        search->length -= search->length > 0;
    else
        search_append(search, key);
    if (key != KEYS_ENTER)
        search_again(tui);
    if (cancel || key == KEYS_ENTER)
        view_open(tui, &view_scrollback);
}

const struct view view_search = {"Find: ", draw_scrollback, search_key};

void scrollback_draw_prompt(const struct tui *tui, int row, struct term_pos *cursor)
{
    static const char missing[] = "  no match";
    OWNED_BUF text = {0};
    for (size_t i = 0; i < tui->search.length; i++)
        add_code(&text, tui->search.codes[i]);
    int col = canvas_text(row, 1, canvas_cols(), STYLE_BAR, view_search.hint);
    int room = canvas_cols() - col - (int)sizeof missing;
    col = canvas_text(row, col, room, STYLE_BAR, canvas_tail(buf_str(&text), room));
    *cursor = (struct term_pos){row, col};
    if (tui->search.length && !tui->search.found)
        canvas_text(row, col, canvas_cols(), STYLE_BAR, missing);
}
