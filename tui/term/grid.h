/* tui/term/grid.h - the rows of one screen, and the edits that can be made to them.
 * Scrolling moves row pointers, never cells.
 * Caller:   pass only positions that are in range; they are not checked here. */
#pragma once

#include "tui/term/ring.h"

struct grid {
    struct row **row; /* grid_resize leaves as many spare pointers after these, for scrolling */
    int rows, cols;
};

/* Give the row room for `cols` cells, and erase any text beyond them. NULL gives a new row. As with
 * realloc, the row may move. */
struct row *row_fit(struct row *row, int cols);
void row_put(struct row *row, int col, const struct cell *cell);
/* Blank [from, to) with the background colour. */
void row_erase(struct row *row, int from, int to, uint32_t bg);
/* Move [from, to) left by `left` columns, or right if that is negative. */
void row_shift(struct row *row, int from, int to, int left, uint32_t bg);

/* Move rows [top, bottom) up, or down if `up` is negative. Rows that leave go to `ring`, if any. */
void grid_scroll(struct grid *g, int top, int bottom, int up, uint32_t bg, struct ring *ring);
/* Change the size without rewrapping, or set up a zeroed grid. Rows move to and from `ring`, if
 * there is one. *cursor_row follows its text and stays on the screen. */
void grid_resize(struct grid *g, int rows, int cols, int *cursor_row, struct ring *ring);
/* Rewrap the ring and the grid to `cols` columns. The grid may come out with any number of rows, so
 * call grid_resize next. */
void grid_reflow(struct grid *g, int cols, struct term_pos *cursor, struct ring *ring);
void grid_free(struct grid *g);
