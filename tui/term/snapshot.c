/* tui/term/snapshot.c - write the emulator's state as output that brings a new emulator to the same
 * state. A recording stores such snapshots as keyframes. */
#include "tui/term/state.h"

enum {
    /* rows of scrollback to include, since a later resize can bring them back into view */
    SNAPSHOT_HISTORY = 100
};

static const struct row *row_of(const struct term *t, const struct grid *g, int index)
{
    return index < 0 ? ring_row(&t->history, -index) : g->row[index];
}

/* Whether printing `next` straight after `row` would wrap exactly between the two. */
static bool wraps_into(const struct row *row, const struct row *next, int cols)
{
    return row->wrapped && next->used > 0 &&
           row->used + (next->cells[0].part == CELL_WIDE ? 2 : 1) > cols;
}

static void add_rows(const struct term *t, const struct grid *g, int first, struct buf *out)
{
    for (int i = first; i < g->rows; i++) {
        const struct row *row = row_of(t, g, i);
        bool last = i + 1 == g->rows;
        transcript_add_cells(t, row->cells, MIN(row->used, g->cols), true, out);
        if (!last && wraps_into(row, row_of(t, g, i + 1), g->cols))
            continue;
        if (row->used < g->cols)
            buf_puts(out, "\033[K");
        if (!last)
            buf_puts(out, "\r\n");
    }
}

static void add_move(int row, int col, struct buf *out)
{
    buf_printf(out, "\033[%d;%dH", MAX(row, 0) + 1, col + 1);
}

/* REP repeats the character that was printed last, so find that character on the screen and print
 * it again in place. */
static void add_last_character(const struct term *t, struct buf *out)
{
    const struct grid *g = &t->screen->grid;
    for (int y = 0; t->last_code && y < g->rows; y++) {
        for (int x = 0; x < g->row[y]->used; x++) {
            if (g->row[y]->cells[x].code == t->last_code) {
                add_move(y, x, out);
                transcript_add_cells(t, &g->row[y]->cells[x], 1, true, out);
                return;
            }
        }
    }
}

static void add_cursor(const struct saved_cursor *cursor, int top_margin, struct buf *out)
{
    const struct charsets *sets = &cursor->charsets;
    buf_printf(out, "\033[?6%c\033(%c\033)%c%c", cursor->origin ? 'h' : 'l',
               sets->line_drawing[0] ? '0' : 'B', sets->line_drawing[1] ? '0' : 'B',
               sets->active ? '\016' : '\017');
    pen_encode(&cursor->pen, out);
    add_move(cursor->pos.row - (cursor->origin ? top_margin : 0), cursor->pos.col, out);
}

/* Save the screen's saved cursor with DECSC, then return to the top left with the default pen. */
static void add_saved_cursor(const struct term_screen *screen, struct buf *out)
{
    add_cursor(&screen->saved, 0, out);
    buf_puts(out, "\0337");
    add_cursor(&(struct saved_cursor){0}, 0, out);
}

static void add_screens(const struct term *t, struct buf *out)
{
    add_rows(t, &t->primary.grid, -MIN(t->history.count, SNAPSHOT_HISTORY), out);
    add_saved_cursor(&t->primary, out);
    buf_puts(out, "\033[?47h");
    add_saved_cursor(&t->alternate, out);
    if (t->screen == &t->alternate)
        add_rows(t, &t->alternate.grid, 0, out);
    else
        buf_puts(out, "\033[?47l");
}

static void add_tabs(const struct term *t, struct buf *out)
{
    for (int col = 0; col < term_cols(t); col++) {
        if (t->tab_toggled[col]) {
            add_move(0, col, out);
            buf_puts(out, col % TAB_WIDTH ? "\033H" : "\033[g");
        }
    }
}

bool term_add_snapshot(struct term *t, struct buf *out)
{
    if (t->parser.state != PARSER_GROUND || adapter_wrap_pending(t))
        return false;
    add_screens(t, out);
    add_last_character(t, out);
    add_tabs(t, out);
    buf_printf(out, "\033[%d;%dr", t->top_margin + 1, term_rows(t) - t->bottom_margin);
    buf_printf(out, "\033[?7%c\033[?25%c\033[4%c\033[20%c", t->autowrap ? 'h' : 'l',
               t->modes.cursor_visible ? 'h' : 'l', t->insert ? 'h' : 'l', t->newline ? 'h' : 'l');
    add_cursor(&(struct saved_cursor){term_cursor(t), t->pen, t->charsets, t->origin},
               t->top_margin, out);
    return true;
}

void term_add_picture(const struct term *t, struct buf *out)
{
    add_rows(t, &t->screen->grid, 0, out);
    add_move(term_cursor(t).row, term_cursor(t).col, out);
}
