/* The agent's output. The byte 0xff and the two after it stand for a resize.
 * One terminal gets the text between resizes whole, another byte by byte; they must agree. */
#include "tests/fuzz/fuzz.h"

#include "tui/term/term.h"

enum {
    RESIZE = 0xff
};

static void record_reply(void *log, const char *bytes, size_t count)
{
    buf_add(log, bytes, count);
}

static struct term *start(struct buf *log)
{
    struct term *t = term_new(6, 12, record_reply, log);
    term_set_host(t, &(struct term_host){COLOUR_RGB | 0xffffff, COLOUR_RGB, true});
    return t;
}

/* Mostly small, where the edges are near. */
static int size_from(uint8_t byte)
{
    return byte == 0xff ? TERM_MAX_SIZE + 1 : byte % 48;
}

static bool is_printable(uint32_t code)
{
    return code >= ' ' && (code < 0x7f || code >= 0xa0) && code <= 0x10ffff;
}

static void check_cell(const struct term *t, const struct row *row, int col)
{
    const struct cell *cell = &row->cells[col];
    assert(!cell->code || is_printable(cell->code));
    if (cell->part == CELL_WIDE)
        assert(col + 1 < row->used && cell[1].part == CELL_TAIL);
    if (cell->part == CELL_TAIL)
        assert(col > 0 && cell[-1].part == CELL_WIDE);
    for (const uint32_t *mark = term_marks(t, cell); *mark; mark++)
        assert(is_printable(*mark));
}

static void compare_rows(const struct term *a, const struct term *b, int index)
{
    const struct row *x = term_row(a, index), *y = term_row(b, index);
    assert(x->used <= term_cols(a) && x->used == y->used && x->wrapped == y->wrapped);
    assert(memcmp(x->cells, y->cells, (size_t)x->used * sizeof x->cells[0]) == 0);
    for (int col = 0; col < x->used; col++)
        check_cell(a, x, col);
}

static void compare(const struct term *a, const struct term *b)
{
    assert(term_history(a) == term_history(b) && term_history(a) <= TERM_HISTORY);
    assert(term_cursor(a).row == term_cursor(b).row && term_cursor(a).col == term_cursor(b).col);
    for (int index = -term_history(a); index < term_rows(a); index++)
        compare_rows(a, b, index);
}

static void describe(const struct term *t, struct buf *log)
{
    const struct term_modes *m = term_modes(t);
    for (const char *at = m->title; *at; at++)
        assert((unsigned char)*at >= ' ' && *at != 0x7f);
    buf_printf(log, "%d%d%d%d%d%d%d%d%d %d %d %d %d %u %s", m->app_cursor, m->app_keypad, m->paste,
               m->focus, m->mouse_sgr, m->alt_scroll, m->alt_screen, m->synchronized,
               m->cursor_visible, m->mouse, m->cursor_shape, m->kitty_flags, m->modify_other_keys,
               m->bells, m->title);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_BUF whole_log = {0};
    OWNED_BUF split_log = {0};
    struct term *whole = start(&whole_log), *split = start(&split_log);
    for (size_t at = 0; at < size; at += 3) {
        const uint8_t *resize = memchr(data + at, RESIZE, size - at);
        size_t end = resize ? (size_t)(resize - data) : size;
        term_write(whole, (const char *)data + at, end - at);
        for (; at < end; at++)
            term_write(split, (const char *)data + at, 1);
        compare(whole, split);
        if (at + 2 < size) {
            term_resize(whole, size_from(data[at + 1]), size_from(data[at + 2]));
            term_resize(split, size_from(data[at + 1]), size_from(data[at + 2]));
        }
    }
    compare(whole, split);
    describe(whole, &whole_log);
    describe(split, &split_log);
    assert(fuzz_same(&whole_log, &split_log));
    term_add_transcript(whole, true, &whole_log);
    term_free(whole);
    term_free(split);
    return 0;
}
