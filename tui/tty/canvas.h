/* tui/tty/canvas.h - draw a frame with curses, between tty_open and tty_close.
 * Text must be inert already. Whatever falls outside the screen is left out. */
#pragma once

#include "tui/term/term.h"
#include "util/strv.h"

/* Our own looks. Each reads on light and dark backgrounds, and without colour. */
enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_DANGER,
    STYLE_BAR,
    STYLE_ALERT
};

void canvas_init(void);
bool canvas_has_colour(void);
void canvas_resize(int rows, int cols);
int canvas_rows(void);
int canvas_cols(void);

/* Begin a frame with a blank screen. */
void canvas_begin(void);
/* Begin one with the last frame, for canvas_term alone to change. It must be given the same rows
 * of a terminal that was not resized, with nothing drawn over them. If false, use canvas_begin. */
bool canvas_begin_patch(void);
/* Rows of the emulator from `first` on, at the top of the screen. */
void canvas_term(const struct term *t, int first, int count);
/* The same without the first `left` columns. */
void canvas_term_from(const struct term *t, int first, int count, int left);
void canvas_fill(int row, enum style style, const char *character);
/* At most `width` columns, ending in an ellipsis if cut. Returns the column after it. */
int canvas_text(int row, int col, int width, enum style style, const char *text);
/* Send the frame. NULL hides the cursor. */
void canvas_end(const struct term_pos *cursor);

int canvas_width(const char *text);
/* The longest end of the text that fits. */
const char *canvas_tail(const char *text, int width);
/* Append the text as lines of at most `width` columns, broken at spaces where possible. */
void canvas_wrap(struct strv *lines, const char *text, int width);
