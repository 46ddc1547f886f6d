#include "tui/term/grid.h"

struct row *row_fit(struct row *row, int cols)
{
    if (!row || row->cap < cols) {
        bool fresh = !row;
        row = xreallocarray(row, 1, sizeof *row + (size_t)cols * sizeof(struct cell));
        if (fresh)
            *row = (struct row){0};
        row->cap = cols;
    }
    if (row->used > cols)
        row_erase(row, cols, row->used, 0);
    return row;
}

static void row_extend(struct row *row, int to)
{
    if (to <= row->used)
        return;
    memset(row->cells + row->used, 0, (size_t)(to - row->used) * sizeof(struct cell));
    row->used = to;
}

/* Call for each edge of an edit, the edge being just left of `col`. This counts the edit, and
 * blanks a wide character that the edge would cut in half. */
static void row_edit_edge(struct row *row, int col)
{
    row->edits++;
    if (col > 0 && col < row->used && row->cells[col].part == CELL_TAIL)
        row->cells[col - 1] = row->cells[col] = (struct cell){.bg = row->cells[col].bg};
}

void row_put(struct row *row, int col, const struct cell *cell)
{
    if (col == row->used && cell->part == CELL_NARROW) { /* nearly all text is appended */
        row->edits++;
        row->cells[row->used++] = *cell;
        return;
    }
    int end = col + (cell->part == CELL_WIDE ? 2 : 1);
    row_edit_edge(row, col);
    row_edit_edge(row, end);
    row_extend(row, col);
    row->used = MAX(row->used, end);
    row->cells[col] = *cell;
    if (cell->part == CELL_WIDE)
        row->cells[col + 1] = (struct cell){.bg = cell->bg, .part = CELL_TAIL};
}

void row_erase(struct row *row, int from, int to, uint32_t bg)
{
    row_edit_edge(row, from);
    row_edit_edge(row, to);
    if (to >= row->used) {
        row->wrapped = false;
        row->used = MIN(row->used, from);
        if (!bg)
            return;
    }
    row_extend(row, to);
    for (int col = from; col < to; col++)
        row->cells[col] = (struct cell){.bg = bg};
}

void row_shift(struct row *row, int from, int to, int left, uint32_t bg)
{
    int distance = MIN(abs(left), to - from);
    int source = left > 0 ? from + distance : from, kept = to - from - distance;
    row_extend(row, to);
    row_edit_edge(row, from);
    row_edit_edge(row, left > 0 ? source : source + kept);
    memmove(row->cells + (left > 0 ? from : from + distance), row->cells + source,
            (size_t)kept * sizeof(struct cell));
    for (int i = 0, gap = left > 0 ? from + kept : from; i < distance; i++)
        row->cells[gap + i] = (struct cell){.bg = bg};
}

/* Move the first `count` of `all` rows to the end, by way of the grid's spare pointers. */
static void rotate(struct grid *g, struct row **rows, size_t all, size_t count)
{
    if (count == 1) { /* every line feed at the bottom comes here, and is quicker without memcpy */
        struct row *first = rows[0];
        memmove(rows, rows + 1, (all - 1) * sizeof(struct row *));
        rows[all - 1] = first;
        return;
    }
    struct row **spare = g->row + g->rows;
    memcpy(spare, rows, count * sizeof(struct row *));
    memmove(rows, rows + count, (all - count) * sizeof(struct row *));
    memcpy(rows + all - count, spare, count * sizeof(struct row *));
}

void grid_scroll(struct grid *g, int top, int bottom, int up, uint32_t bg, struct ring *ring)
{
    int distance = MIN(abs(up), bottom - top), kept = bottom - top - distance;
    struct row **leaving = g->row + (up > 0 ? top : top + kept);
    for (int i = 0; i < distance; i++) {
        if (ring && up > 0)
            ring_push(ring, leaving[i]);
        row_erase(leaving[i], 0, g->cols, bg);
    }
    rotate(g, g->row + top, (size_t)(bottom - top), (size_t)(up > 0 ? distance : kept));
}

void grid_resize(struct grid *g, int rows, int cols, int *cursor_row, struct ring *ring)
{
    /* To shrink, drop blank rows below the cursor first, then rows at the top, then rows at the
     * bottom. */
    int needed = g->rows;
    while (needed > *cursor_row + 1 && g->row[needed - 1]->used == 0)
        needed--;
    int lost = MAX(0, MIN(needed - rows, *cursor_row));
    int regained = ring && needed == g->rows ? MAX(0, MIN(rows - g->rows, ring->count)) : 0;

    struct row **fresh = xcalloc(2 * (size_t)rows, sizeof(struct row *));
    for (int i = regained; i-- > 0;)
        fresh[i] = ring_pop(ring);
    for (int i = 0; i < g->rows; i++) {
        int place = i - lost + regained;
        if (place < 0 && ring)
            ring_push(ring, g->row[i]);
        if (place >= 0 && place < rows)
            fresh[place] = g->row[i];
        else
            free(g->row[i]);
    }
    for (int i = 0; i < rows; i++)
        fresh[i] = row_fit(fresh[i], cols);
    free(g->row);
    *g = (struct grid){.row = fresh, .rows = rows, .cols = cols};
    *cursor_row = MIN(*cursor_row - lost + regained, rows - 1);
}

void grid_free(struct grid *g)
{
    for (int i = 0; i < g->rows; i++)
        free(g->row[i]);
    free(g->row);
}
