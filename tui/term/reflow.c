/* tui/term/reflow.c - wrap lines again for a new width, so that a narrower window loses no text. */

#include "tui/term/grid.h"

struct rewrapped {
    struct row **rows;
    int count, cap, cols;
    bool line_continues; /* the next row to be added continues the last one's line */
};

static struct row *append(struct rewrapped *f, struct row *row)
{
    if (f->count == f->cap) {
        f->cap = f->cap * 2 + 64;
        f->rows = xreallocarray(f->rows, (size_t)f->cap, sizeof(struct row *));
    }
    return f->rows[f->count++] = row;
}

/* The row's length without the spaces that end its line, which must not wrap into rows of their
 * own. */
static int text_length(const struct row *row)
{
    int length = row->used;
    while (!row->wrapped && length > 0 && row->cells[length - 1].code <= ' ' &&
           row->cells[length - 1].part == CELL_NARROW)
        length--;
    return length;
}

/* Add the text of `row` to `f`, which takes the row over. Returns the new position of the row's
 * column `col`; pass -1 if none is wanted. */
static struct term_pos rewrap_row(struct rewrapped *f, struct row *row, int col)
{
    if (!f->line_continues && !row->wrapped && row->used <= f->cols && col < f->cols) {
        append(f, row);
        return (struct term_pos){f->count - 1, col};
    }
    struct row *out = f->line_continues ? f->rows[f->count - 1] : append(f, row_fit(NULL, f->cols));
    struct term_pos place = {0};
    int length = text_length(row);
    for (int i = 0; i < length; i++) {
        const struct cell *cell = &row->cells[i];
        if (cell->part == CELL_TAIL)
            continue;
        if (out->used + (cell->part == CELL_WIDE) >= f->cols) {
            out->wrapped = true;
            out = append(f, row_fit(NULL, f->cols));
        }
        if (i <= col)
            place = (struct term_pos){f->count - 1, out->used};
        row_put(out, out->used, cell);
    }
    if (col >= length && out->used == f->cols) { /* the cursor follows a full row */
        out->wrapped = true;
        out = append(f, row_fit(NULL, f->cols));
    }
    if (col >= length)
        place = (struct term_pos){f->count - 1, MIN(out->used + col - length, f->cols - 1)};
    f->line_continues = row->wrapped;
    free(row);
    return place;
}

void grid_reflow(struct grid *g, int cols, struct term_pos *cursor, struct ring *ring)
{
    int history = ring->count;
    OWNED struct row **old = xcalloc((size_t)history + 1, sizeof(struct row *));
    for (int i = history; i-- > 0;)
        old[i] = ring_pop(ring);
    struct rewrapped f = {.cols = cols};
    for (int i = 0; i < history; i++)
        rewrap_row(&f, old[i], -1);

    int top = f.count - f.line_continues; /* the screen still starts at the same text */
    int cursor_row = MIN(cursor->row, g->rows - 1);
    for (int i = 0; i < g->rows; i++) {
        struct term_pos place = rewrap_row(&f, g->row[i], i == cursor_row ? cursor->col : -1);
        if (i == cursor_row)
            *cursor = (struct term_pos){place.row - top, place.col};
    }
    for (int i = 0; i < top; i++) {
        ring_push(ring, f.rows[i]);
        free(f.rows[i]);
    }
    free(g->row);
    *g = (struct grid){.row = f.rows, .rows = f.count - top, .cols = cols};
    for (int i = 0; i < g->rows; i++)
        g->row[i] = f.rows[top + i];
}
