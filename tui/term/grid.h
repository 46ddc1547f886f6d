/* tui/term/grid.h - rows of cells.
 * Scrolling moves pointers, never cells. Callers pass positions that are in range. */
#pragma once

#include "tui/term/ring.h"

struct grid {
    struct row **row;
    int rows, cols;
};

/* Returns the row, or a new one for NULL, with room for `cols` cells and no text beyond them. */
struct row *row_fit(struct row *row, int cols);
void row_put(struct row *row, int col, const struct cell *cell);
/* Blank [from, to) with the background colour. */
void row_erase(struct row *row, int from, int to, uint32_t bg);
/* Move [from, to) left by `left` columns, or right if that is negative. */
void row_shift(struct row *row, int from, int to, int left, uint32_t bg);

/* Move rows [top, bottom) up, or down if `up` is negative. Rows that leave go to `ring`, if any. */
void grid_scroll(struct grid *g, int top, int bottom, int up, uint32_t bg, struct ring *ring);
/* Also sets up a zeroed grid. Keeps *cursor_row on its text, and on the screen. */
void grid_resize(struct grid *g, int rows, int cols, int *cursor_row, struct ring *ring);
/* Wrap the ring and the grid anew. The grid may come out taller: follow with grid_resize. */
void grid_reflow(struct grid *g, int cols, struct term_pos *cursor, struct ring *ring);
void grid_free(struct grid *g);
