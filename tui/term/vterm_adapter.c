/* tui/term/vterm_adapter.c - the only file that calls libvterm.
 * libvterm keeps the cursor, wrapping, margins and tab stops, and calls back here to put a
 * character, erase or scroll. It never sees the program's text, because its widths differ from
 * libc's and it mishandles some UTF-8. For each character it gets a placeholder of the same width,
 * and put_glyph takes the real cell from a queue. */
#include <stdarg.h>
#include <stdio.h>
#include <vterm.h>

#include "tui/term/state.h"

enum {
    BATCH = 1024,
    LONGEST_SEQUENCE = 32,
    SHORTEST_REPEAT = 12 /* for fewer characters, a REP costs more than it saves */
};

_Static_assert((int)TERM_MAX_SIZE <= BATCH, "an empty queue holds a row of cells");

/* The wide placeholder is U+4E00, which libvterm takes to be two columns wide. */
static const char narrow_placeholder = 'x';
static const char wide_placeholder[3] = {'\xe4', '\xb8', '\x80'};

struct adapter {
    VTerm *vt;
    VTermState *state;
    /* The queued input for libvterm. */
    char bytes[BATCH];
    size_t length;
    /* For each placeholder in `bytes`: the real cell, and whether the character came straight after
     * another. One that did and yet lands in column 0 shows that the line wrapped. */
    struct cell cells[BATCH];
    bool follows_text[BATCH];
    size_t queued, taken;
    /* The last thing queued was a character. */
    bool after_text;
    VTermPos last_glyph;
    bool filled_row; /* the last character reached the right edge */
};

/* This callback and the next two check libvterm's positions against the grid before using them. */
static int put_glyph(VTermGlyphInfo *info, VTermPos pos, void *arg)
{
    (void)info;
    struct term *t = arg;
    struct adapter *a = t->adapter;
    struct grid *g = &t->screen->grid;
    if (a->taken == a->queued)
        return 1;
    size_t index = a->taken++;
    const struct cell *cell = &a->cells[index];
    int width = cell->part == CELL_WIDE ? 2 : 1;
    if (pos.row < 0 || pos.row >= g->rows || pos.col < 0 || pos.col + width > g->cols)
        return 1;
    if (pos.col == 0 && pos.row > 0 && a->follows_text[index])
        g->row[pos.row - 1]->wrapped = true;
    row_put(g->row[pos.row], pos.col, cell);
    a->last_glyph = pos;
    a->filled_row = pos.col + width == g->cols;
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

/* A scroll region that starts at the top row feeds the scrollback. Codex writes its history that
 * way. */
static int scroll_rect(VTermRect rect, int up, int left, void *arg)
{
    struct term *t = arg;
    struct grid *g = &t->screen->grid;
    if (!clip(&rect, g))
        return 1;
    bool keep = rect.start_row == 0 && t->screen == &t->primary && !t->deleting_lines;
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
/* From 0.3 on, libvterm relies on this callback to reallocate its tables of lines for the new
 * height. */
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
    struct adapter *a = t->adapter = xcalloc(1, sizeof *a);
    a->vt = vterm_new(term_rows(t), term_cols(t));
    vterm_set_utf8(a->vt, 1);
    a->state = vterm_obtain_state(a->vt);
    vterm_state_set_callbacks(a->state, &callbacks, t);
}

void adapter_free(struct term *t)
{
    vterm_free(t->adapter->vt);
    free(t->adapter);
}

void adapter_flush(const struct term *t)
{
    struct adapter *a = t->adapter;
    if (a->length)
        vterm_input_write(a->vt, a->bytes, a->length);
    a->length = a->queued = a->taken = 0;
}

/* Returns the adapter, with room in its queue for one more character or sequence. */
static struct adapter *with_room(struct term *t)
{
    if (t->adapter->length + LONGEST_SEQUENCE > BATCH || t->adapter->queued == BATCH)
        adapter_flush(t);
    return t->adapter;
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
    struct adapter *a = with_room(t);
    a->follows_text[a->queued] = a->after_text;
    a->cells[a->queued++] = pen_cell(&t->pen, code, width);
    a->after_text = true;
    if (width == 2) {
        memcpy(a->bytes + a->length, wide_placeholder, sizeof wide_placeholder);
        a->length += sizeof wide_placeholder;
    } else {
        a->bytes[a->length++] = narrow_placeholder;
    }
}

/* libvterm looks up the width of every placeholder, which is most of the cost of plain text. This
 * has it repeat the narrow placeholder that was just queued (REP), which skips the lookups. It
 * stops short of the last column, where libvterm's REP wraps wrongly. Returns how much text it
 * took. */
static int repeat_placeholder(struct term *t, const char *text, size_t count)
{
    struct adapter *a = t->adapter;
    int room = term_cols(t) - 2 - term_cursor(t).col; /* this also empties the queue */
    if (room <= 0)
        return 0;
    int length = (int)MIN(count, (size_t)room);
    adapter_send(t, "\033[%db", length);
    const struct cell blank = pen_cell(&t->pen, 0, 1);
    const struct cell_words style = cell_words(&blank);
    for (int i = 0; i < length; i++) {
        memcpy(&a->cells[i], &style, sizeof style);
        a->cells[i].code = (unsigned char)text[i];
        a->follows_text[i] = true;
    }
    a->queued = (size_t)length;
    a->after_text = true;
    return length;
}

void adapter_text(struct term *t, const char *text, size_t count)
{
    for (const char *end = text + count; text < end;) {
        adapter_glyph(t, (unsigned char)*text++, 1);
        if (end - text >= SHORTEST_REPEAT && !t->insert) /* libvterm's REP ignores insert mode */
            text += repeat_placeholder(t, text, (size_t)(end - text));
    }
}

void adapter_control(struct term *t, char control)
{
    struct adapter *a = with_room(t);
    a->bytes[a->length++] = control;
    a->after_text = false;
}

void adapter_send(struct term *t, const char *format, ...)
{
    struct adapter *a = with_room(t);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(a->bytes + a->length, LONGEST_SEQUENCE, format, args);
    va_end(args);
    if (length > 0 && length < LONGEST_SEQUENCE)
        a->length += (size_t)length;
    a->after_text = false;
}

void adapter_move(struct term *t, struct term_pos pos)
{
    int row = pos.row - (t->origin ? t->top_margin : 0);
    adapter_send(t, "\033[%d;%dH", MAX(row, 0) + 1, pos.col + 1);
}

/* The margins and the cursor are reset first, because libvterm makes memory errors when the screen
 * shrinks to above them. */
void adapter_resize(struct term *t, int rows, int cols)
{
    adapter_send(t, "\033[r\033[H");
    adapter_flush(t);
    t->top_margin = t->bottom_margin = 0;
    vterm_set_size(t->adapter->vt, rows, cols);
}

void adapter_reset(struct term *t)
{
    adapter_flush(t);
    t->adapter->after_text = false;
    vterm_state_reset(t->adapter->state, 1);
}

struct term_pos term_cursor(const struct term *t)
{
    VTermPos pos;
    adapter_flush(t);
    vterm_state_get_cursorpos(t->adapter->state, &pos);
    return (struct term_pos){MAX(0, MIN(pos.row, term_rows(t) - 1)),
                             MAX(0, MIN(pos.col, term_cols(t) - 1))};
}

bool adapter_wrap_pending(struct term *t)
{
    if (!t->adapter->after_text || !t->autowrap)
        return false;
    adapter_flush(t);
    return t->adapter->filled_row;
}

struct cell *adapter_previous_cell(struct term *t)
{
    struct term_pos pos = term_cursor(t);
    struct row *row = t->screen->grid.row[pos.row];
    int col = t->adapter->after_text ? t->adapter->last_glyph.col : pos.col - 1;
    if (col < 0 || col >= row->used)
        return NULL;
    row->edits++;
    return &row->cells[col > 0 && row->cells[col].part == CELL_TAIL ? col - 1 : col];
}
