/* libvterm never sees the program's text. It gets a stand-in of the right width for each
 * character, and put_glyph takes the real cell from a queue.
 *
 * That is slow for the bulk of output, so a run of text borrows the cursor. Text short of the last
 * column, CR, LF, tabs and erasing to the end of the line then act on the grid at once. Anything
 * else hands the cursor back. Writes of one byte never borrow it: the tests compare with those. */
#include <stdarg.h>
#include <stdio.h>
#include <vterm.h>

#include "tui/term/state.h"

enum {
    BATCH = 1024,
    LONGEST_SEQUENCE = 32
};

static const char narrow_stand_in = 'x';
static const char wide_stand_in[3] = {'\xe4', '\xb8', '\x80'};

struct engine {
    VTerm *vt;
    VTermState *state;
    char bytes[BATCH];
    size_t length;
    struct queued {
        struct cell cell;
        bool follows_text; /* nothing moved the cursor since the character before */
    } queue[BATCH];
    size_t queued, taken;
    bool after_text;
    VTermPos last_glyph;
    bool filled_row;     /* the last glyph did */
    bool deleting_lines; /* what leaves at the top is not history */
    bool borrowed;       /* nothing is queued, no wrap is pending, and the cursor is here: */
    VTermPos cursor;
};

static int put_glyph(VTermGlyphInfo *info, VTermPos pos, void *arg)
{
    (void)info;
    struct term *t = arg;
    struct engine *en = t->engine;
    struct grid *g = &t->screen->grid;
    if (en->taken == en->queued)
        return 1;
    const struct queued *next = &en->queue[en->taken++];
    int width = next->cell.part == CELL_WIDE ? 2 : 1;
    if (pos.row < 0 || pos.row >= g->rows || pos.col < 0 || pos.col + width > g->cols)
        return 1;
    if (pos.col == 0 && pos.row > 0 && next->follows_text)
        g->row[pos.row - 1]->wrapped = true;
    row_put(g->row[pos.row], pos.col, next->cell);
    en->last_glyph = pos;
    en->filled_row = pos.col + width == g->cols;
    return 1;
}

static bool clip(VTermRect *rect, const struct grid *g)
{
    rect->start_row = MAX(rect->start_row, 0);
    rect->start_col = MAX(rect->start_col, 0);
    rect->end_row = MIN(rect->end_row, g->rows);
    rect->end_col = MIN(rect->end_col, g->cols);
    return rect->start_row < rect->end_row && rect->start_col < rect->end_col;
}

static int scroll_rect(VTermRect rect, int up, int left, void *arg)
{
    struct term *t = arg;
    struct grid *g = &t->screen->grid;
    if (!clip(&rect, g))
        return 1;
    bool keep = rect.start_row == 0 && t->screen == &t->primary && !t->engine->deleting_lines;
    if (up)
        grid_scroll(g, rect.start_row, rect.end_row, up, t->pen.bg, keep ? &t->history : NULL);
    for (int row = rect.start_row; left && row < rect.end_row; row++)
        row_shift(g->row[row], rect.start_col, rect.end_col, left, t->pen.bg);
    return 1;
}

static int erase_rect(VTermRect rect, int selective, void *arg)
{
    (void)selective;
    struct term *t = arg;
    struct grid *g = &t->screen->grid;
    if (!clip(&rect, g))
        return 1;
    for (int row = rect.start_row; row < rect.end_row; row++)
        row_erase(g->row[row], rect.start_col, rect.end_col, t->pen.bg);
    return 1;
}

#if VTERM_VERSION_MAJOR > 0 || VTERM_VERSION_MINOR >= 3
/* These versions leave it to this callback to give their tables of lines the new height. */
static int resize_lines(int rows, int cols, VTermStateFields *fields, void *arg)
{
    (void)cols;
    (void)arg;
    for (size_t i = 0; i < COUNT(fields->lineinfos); i++) {
        free(fields->lineinfos[i]);
        fields->lineinfos[i] = xcalloc((size_t)rows, sizeof(VTermLineInfo));
    }
    return 1;
}
#else
#define resize_lines NULL
#endif

void adapter_new(struct term *t)
{
    static const VTermStateCallbacks callbacks = {.putglyph = put_glyph,
                                                  .scrollrect = scroll_rect,
                                                  .erase = erase_rect,
                                                  .resize = resize_lines};
    VTERM_CHECK_VERSION;
    struct engine *en = t->engine = xcalloc(1, sizeof *en);
    en->vt = vterm_new(term_rows(t), term_cols(t));
    vterm_set_utf8(en->vt, 1);
    en->state = vterm_obtain_state(en->vt);
    vterm_state_set_callbacks(en->state, &callbacks, t);
}

void adapter_free(struct term *t)
{
    vterm_free(t->engine->vt);
    free(t->engine);
}

void adapter_flush(struct term *t)
{
    struct engine *en = t->engine;
    if (en->length)
        vterm_input_write(en->vt, en->bytes, en->length);
    en->length = en->queued = en->taken = 0;
}

static void borrow_cursor(struct term *t)
{
    struct engine *en = t->engine;
    if (t->insert || t->origin)
        return;
    adapter_flush(t);
    vterm_state_get_cursorpos(en->state, &en->cursor);
    const struct grid *g = &t->screen->grid;
    /* libvterm does not tell of a pending wrap, which leaves the cursor on a row's last glyph. */
    en->borrowed = en->cursor.row >= 0 && en->cursor.row < g->rows && en->cursor.col >= 0 &&
                   en->cursor.col < g->cols - 2;
}

static void add_number(struct engine *en, int number, char after)
{
    int unit = 1;
    while (unit * 10 <= number)
        unit *= 10;
    for (; unit; unit /= 10)
        en->bytes[en->length++] = (char)('0' + number / unit % 10);
    en->bytes[en->length++] = after;
}

static void return_cursor(struct engine *en)
{
    en->borrowed = false;
    en->bytes[en->length++] = '\033';
    en->bytes[en->length++] = '[';
    add_number(en, en->cursor.row + 1, ';');
    add_number(en, en->cursor.col + 1, 'H');
}

static struct engine *with_room(struct term *t)
{
    if (t->engine->borrowed)
        return_cursor(t->engine);
    else if (t->engine->length + LONGEST_SEQUENCE > BATCH)
        adapter_flush(t);
    return t->engine;
}

static struct row *cursor_row(const struct term *t)
{
    return t->screen->grid.row[t->engine->cursor.row];
}

/* After text of `width` columns was put at the borrowed cursor, the last glyph `last` wide. */
static void advance(struct engine *en, int width, int last)
{
    en->cursor.col += width;
    en->last_glyph = (VTermPos){en->cursor.row, en->cursor.col - last};
    en->filled_row = false;
    en->after_text = true;
}

static struct cell pen_cell(const struct pen *pen, uint32_t code, int width)
{
    return (struct cell){.code = code,
                         .fg = pen->fg,
                         .bg = pen->bg,
                         .attrs = pen->attrs,
                         .part = width == 2 ? CELL_WIDE : CELL_NARROW};
}

void adapter_glyph(struct term *t, uint32_t code, int width)
{
    struct engine *en = t->engine;
    struct cell cell = pen_cell(&t->pen, code, width);
    width = width == 2 ? 2 : 1;
    if (en->borrowed && en->cursor.col + width < t->screen->grid.cols) {
        row_put(cursor_row(t), en->cursor.col, cell);
        advance(en, width, width);
        return;
    }
    with_room(t);
    en->queue[en->queued++] = (struct queued){.cell = cell, .follows_text = en->after_text};
    en->after_text = true;
    if (width == 2) {
        memcpy(en->bytes + en->length, wide_stand_in, sizeof wide_stand_in);
        en->length += sizeof wide_stand_in;
    } else {
        en->bytes[en->length++] = narrow_stand_in;
    }
}

void adapter_text(struct term *t, const char *text, size_t count)
{
    struct engine *en = t->engine;
    for (const char *end = text + count; text < end;) {
        if (!en->borrowed && end - text > 1)
            borrow_cursor(t);
        int room = en->borrowed ? t->screen->grid.cols - 1 - en->cursor.col : 0;
        int length = (int)MIN(end - text, room);
        if (length) {
            row_put_ascii(cursor_row(t), en->cursor.col, text, length, &t->pen);
            advance(en, length, 1);
            text += length;
            continue;
        }
        /* Enough to fill the row and wrap, or all if there is no next row to wrap to. */
        for (int i = 0; text < end && (i < 2 || !t->autowrap); i++)
            adapter_glyph(t, (unsigned char)*text++, 1);
    }
}

static void feed_line(struct term *t)
{
    VTermPos *cursor = &t->engine->cursor;
    const struct grid *g = &t->screen->grid;
    int bottom = g->rows - t->bottom_margin;
    if (cursor->row + 1 == bottom)
        scroll_rect((VTermRect){t->top_margin, bottom, 0, g->cols}, 1, 0, t);
    else if (cursor->row + 1 < g->rows)
        cursor->row++;
}

static int next_tab(const struct term *t, int col)
{
    int last = t->screen->grid.cols - 1;
    do
        col++;
    while (col < last && t->tab_toggled[col] == (col % TAB_WIDTH == 0));
    return MIN(col, last);
}

void adapter_control(struct term *t, char control)
{
    struct engine *en = t->engine;
    if (en->borrowed && control == '\r') {
        en->cursor.col = 0;
    } else if (en->borrowed && control == '\n' && !t->newline) {
        feed_line(t);
    } else if (en->borrowed && control == '\t') {
        en->cursor.col = next_tab(t, en->cursor.col);
    } else {
        with_room(t);
        en->bytes[en->length++] = control;
    }
    en->after_text = false;
}

void adapter_erase_line_end(struct term *t)
{
    struct engine *en = t->engine;
    if (en->borrowed)
        row_erase(cursor_row(t), en->cursor.col, t->screen->grid.cols, t->pen.bg);
    else
        adapter_send(t, "\033[K");
    en->after_text = false;
}

void adapter_send(struct term *t, const char *format, ...)
{
    struct engine *en = with_room(t);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(en->bytes + en->length, LONGEST_SEQUENCE, format, args);
    va_end(args);
    if (length > 0 && length < LONGEST_SEQUENCE)
        en->length += (size_t)length;
    en->after_text = false;
}

void adapter_delete_lines(struct term *t, int count)
{
    adapter_flush(t);
    t->engine->deleting_lines = true;
    adapter_send(t, "\033[%dM", count);
    adapter_flush(t);
    t->engine->deleting_lines = false;
}

void adapter_move(struct term *t, struct term_pos pos)
{
    int row = pos.row - (t->origin ? t->top_margin : 0);
    adapter_send(t, "\033[%d;%dH", MAX(row, 0) + 1, pos.col + 1);
}

void adapter_resize(struct term *t, int rows, int cols)
{
    adapter_send(t, "\033[r\033[H");
    adapter_flush(t);
    t->top_margin = t->bottom_margin = 0;
    vterm_set_size(t->engine->vt, rows, cols);
}

void adapter_reset(struct term *t)
{
    adapter_flush(t);
    t->engine->after_text = t->engine->borrowed = false;
    vterm_state_reset(t->engine->state, 1);
}

struct term_pos term_cursor(const struct term *t)
{
    VTermPos pos = t->engine->cursor;
    if (!t->engine->borrowed)
        vterm_state_get_cursorpos(t->engine->state, &pos);
    return (struct term_pos){MAX(0, MIN(pos.row, term_rows(t) - 1)),
                             MAX(0, MIN(pos.col, term_cols(t) - 1))};
}

bool adapter_wrap_pending(struct term *t)
{
    if (!t->engine->after_text || !t->autowrap)
        return false;
    adapter_flush(t);
    return t->engine->filled_row;
}

struct cell *adapter_previous_cell(struct term *t)
{
    adapter_flush(t);
    struct term_pos pos = term_cursor(t);
    struct row *row = t->screen->grid.row[pos.row];
    int col = t->engine->after_text ? t->engine->last_glyph.col : pos.col - 1;
    if (col < 0 || col >= row->used)
        return NULL;
    row->edits++;
    return &row->cells[col > 0 && row->cells[col].part == CELL_TAIL ? col - 1 : col];
}
