/* tui/term/transcript.c - turn cells back into text.
 * Promises: the text holds only printable characters, newlines and SGR sequences written here. */
#include "tui/term/state.h"

void transcript_add_utf8(struct buf *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_putc(out, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        buf_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static int visible_length(const struct row *row, bool styled)
{
    int length = row->used;
    for (; length > 0; length--) {
        const struct cell *cell = &row->cells[length - 1];
        if (cell->code > ' ' || cell->marks || (styled && (cell->bg || cell->attrs & PEN_REVERSE)))
            break;
    }
    return length;
}

/* A fast path: append the ASCII characters that `cells` begins with, for as long as they share one
 * style. Returns how many it took. */
static int add_ascii(const struct cell *cells, int count, struct buf *out)
{
    char text[32];
    int length = 0;
    for (; length < MIN(count, (int)sizeof text); length++) {
        const struct cell *cell = &cells[length];
        if (cell->code >= 0x80 || cell->marks || cell->fg != cells->fg || cell->bg != cells->bg ||
            cell->attrs != cells->attrs)
            break;
        text[length] = (char)(cell->code ? cell->code : ' ');
    }
    if (length)
        buf_add(out, text, (size_t)length);
    return length;
}

void transcript_add_cells(const struct term *t, const struct cell *cells, int length, bool styled,
                          struct buf *out)
{
    struct pen pen = {0};
    for (const struct cell *cell = cells; cell < cells + length; cell++) {
        if (cell->part == CELL_TAIL)
            continue;
        if (styled && (cell->fg != pen.fg || cell->bg != pen.bg || cell->attrs != pen.attrs)) {
            pen = (struct pen){cell->fg, cell->bg, cell->attrs};
            pen_encode(&pen, out);
        }
        int plain = add_ascii(cell, (int)(cells + length - cell), out);
        if (plain) {
            cell += plain - 1;
            continue;
        }
        transcript_add_utf8(out, cell->code ? cell->code : ' ');
        for (const uint32_t *mark = term_marks(t, cell); *mark; mark++)
            transcript_add_utf8(out, *mark);
    }
    if (pen.fg || pen.bg || pen.attrs)
        pen_encode(&(struct pen){0}, out);
}

static void add_line(const struct term *t, const struct row *row, bool last, bool styled,
                     struct buf *out)
{
    bool joined = row->wrapped && !last;
    transcript_add_cells(t, row->cells, joined ? row->used : visible_length(row, styled), styled,
                         out);
    if (!joined)
        buf_putc(out, '\n');
}

static void add_grid(const struct term *t, const struct grid *g, bool styled, struct buf *out)
{
    int rows = g->rows;
    while (rows > 0 && visible_length(g->row[rows - 1], false) == 0)
        rows--;
    for (int i = 0; i < rows; i++)
        add_line(t, g->row[i], i + 1 == rows, styled, out);
}

void term_add_transcript(const struct term *t, bool styled, struct buf *out)
{
    for (int age = t->history.count; age > 0; age--) {
        OWNED struct row *row = ring_copy(&t->history, age);
        add_line(t, row, false, styled, out);
    }
    add_grid(t, &t->primary.grid, styled, out);
    if (t->screen == &t->alternate)
        add_grid(t, &t->alternate.grid, styled, out);
}
