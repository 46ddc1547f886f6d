/* tui/term/term.c - create, resize and query the emulator, and hand each token of output to its
 * handler. */
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "tui/term/state.h"

static void resize_grids(struct term *t, int rows, int cols, struct term_pos *cursor)
{
    bool alternate = t->screen == &t->alternate;
    struct term_pos *primary = alternate ? &t->primary.saved.pos : cursor;
    if (term_rows(t) && cols != term_cols(t))
        grid_reflow(&t->primary.grid, cols, primary, &t->history);
    grid_resize(&t->primary.grid, rows, cols, &primary->row, &t->history);
    grid_resize(&t->alternate.grid, rows, cols, alternate ? &cursor->row : &(int){0}, NULL);
}

struct term *term_new(int rows, int cols, term_reply_fn *reply, void *arg)
{
    struct term *t = xcalloc(1, sizeof *t);
    t->reply = reply;
    t->reply_arg = arg;
    t->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    t->screen = &t->primary;
    resize_grids(t, term_clamp_size(rows), term_clamp_size(cols), &(struct term_pos){0});
    adapter_new(t);
    modes_reset(t);
    adapter_flush(t);
    return t;
}

void term_free(struct term *t)
{
    if (!t)
        return;
    adapter_free(t);
    requests_free(&t->requests);
    grid_free(&t->primary.grid);
    grid_free(&t->alternate.grid);
    ring_clear(&t->history);
    if (t->locale)
        freelocale(t->locale);
    free(t);
}

void term_resize(struct term *t, int rows, int cols)
{
    rows = term_clamp_size(rows);
    cols = term_clamp_size(cols);
    if (rows == term_rows(t) && cols == term_cols(t))
        return;
    struct term_pos cursor = term_cursor(t);
    adapter_resize(t, rows, cols);
    memset(t->tab_toggled + cols, 0, (size_t)(TERM_MAX_SIZE - cols) * sizeof(bool));
    resize_grids(t, rows, cols, &cursor);
    adapter_move(t, cursor);
    adapter_flush(t);
}

const uint32_t *term_marks(const struct term *t, const struct cell *cell)
{
    static const struct mark_set none;
    return cell->marks ? t->mark_sets[cell->marks - 1].codes : none.codes;
}

/* Add a combining character to the cell before the cursor. Cells with the same marks share an entry
 * of t->mark_sets. The mark is dropped if the cell or that table is full. */
static void add_mark(struct term *t, uint32_t code)
{
    struct cell *cell = adapter_previous_cell(t);
    if (!cell)
        return;
    struct mark_set set;
    memcpy(set.codes, term_marks(t, cell), sizeof set.codes);
    size_t length = 0;
    while (set.codes[length])
        length++;
    if (length == CELL_MAX_MARKS)
        return;
    set.codes[length] = code;

    int i = 0;
    while (i < t->mark_set_count && memcmp(&t->mark_sets[i], &set, sizeof set) != 0)
        i++;
    if (i == MAX_MARK_SETS)
        return;
    if (i == t->mark_set_count)
        t->mark_sets[t->mark_set_count++] = set;
    cell->marks = (uint16_t)(i + 1);
}

void term_print(struct term *t, uint32_t code)
{
    static const wchar_t line_drawing[] = L"◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
    if (t->charsets.line_drawing[t->charsets.active] && code >= '`' && code <= '~')
        code = (uint32_t)line_drawing[code - '`'];
    int width = code < 0x7f ? 1 : wcwidth((wchar_t)code);
    if (width == 0) {
        add_mark(t, code);
        return;
    }
    /* With autowrap off a wide character that does not fit is dropped. libvterm would wrap it. */
    if (width == 2 && !t->autowrap && term_cursor(t).col + width > term_cols(t))
        return;
    /* curses cannot draw a character that libc does not know. */
    t->last_code = width < 0 ? 0xfffd : code;
    adapter_glyph(t, t->last_code, width);
    if (t->label && t->label->len < TERM_MAX_LABEL)
        transcript_add_utf8(t->label, t->last_code);
}

void term_reply(struct term *t, const char *format, ...)
{
    char text[64];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (t->reply)
        t->reply(t->reply_arg, text, strlen(text));
}

/* Print the printable ASCII that `bytes` begins with, and return its length. */
static size_t print_run(struct term *t, const char *bytes, size_t count)
{
    size_t length = parser_plain_length(&t->parser, bytes, count);
    if (!length)
        return 0;
    adapter_text(t, bytes, length);
    if (t->label && t->label->len < TERM_MAX_LABEL)
        buf_add(t->label, bytes, MIN(length, TERM_MAX_LABEL - t->label->len));
    t->last_code = (unsigned char)bytes[length - 1];
    return length;
}

void term_write(struct term *t, const char *bytes, size_t count)
{
    locale_t previous = uselocale(t->locale);
    for (const char *end = bytes + count; bytes < end;) {
        if (!t->charsets.line_drawing[t->charsets.active])
            bytes += print_run(t, bytes, (size_t)(end - bytes));
        enum token token = parser_next(&t->parser, &bytes, end);
        if (token == TOKEN_TEXT)
            term_print(t, t->parser.code);
        else if (token == TOKEN_CSI)
            sequence_csi(t);
        else if (token == TOKEN_CONTROL)
            sequence_control(t);
        else if (token == TOKEN_ESCAPE)
            sequence_escape(t);
        else if (token == TOKEN_OSC)
            sequence_osc(t);
    }
    adapter_flush(t);
    uselocale(previous);
}

void term_set_host(struct term *t, const struct term_host *host)
{
    t->host = *host;
}

int term_rows(const struct term *t)
{
    return t->primary.grid.rows;
}

int term_cols(const struct term *t)
{
    return t->primary.grid.cols;
}

const struct term_modes *term_modes(const struct term *t)
{
    return &t->modes;
}

int term_history(const struct term *t)
{
    return t->history.count;
}

int64_t term_scrolled(const struct term *t)
{
    return t->history.total;
}

const struct row *term_row(const struct term *t, int index)
{
    static const struct row blank;
    if (index < -t->history.count || index >= term_rows(t))
        return &blank;
    return index < 0 ? ring_row(&t->history, -index) : t->screen->grid.row[index];
}
