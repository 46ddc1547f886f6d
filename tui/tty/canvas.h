/* tui/tty/canvas.h - draw a frame with curses, between tty_open and tty_close.
 * Anything that falls outside the screen is left out.
 * Caller:   escape untrusted text first (util/text.h). */
#pragma once

#include "tui/term/term.h"
#include "util/strv.h"

/* The styles of agentsup's own text. Each is legible on light and dark backgrounds, and without
 * colour. */
enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_DANGER,
    STYLE_BAR,
    STYLE_ALERT,
    STYLE_FAINT,
    STYLE_ADDED,
    STYLE_REMOVED,
    STYLE_ACCENT
};

/* Call this after tty_open. Returns whether the terminal has colours. */
bool canvas_init(void);
void canvas_resize(int rows, int cols);
int canvas_rows(void);
int canvas_cols(void);

/* Begin a frame with a blank screen. */
void canvas_begin(void);
/* Begin a frame that keeps the previous one, which is quicker. Only canvas_term may then draw, and
 * only the same rows of the same emulator, not resized and with nothing drawn over them. If this
 * returns false, use canvas_begin instead. */
bool canvas_begin_patch(void);
/* Draw `count` rows of the emulator, from its row `first` and its column `left` on, at the top of
 * the screen. */
void canvas_term(const struct term *t, int first, int count, int left);
void canvas_fill(int row, enum style style, const char *character);
/* Draw text in at most `width` columns, ending in an ellipsis if it was cut. Returns the column
 * after the text. */
int canvas_text(int row, int col, int width, enum style style, const char *text);
/* Fill a row with the style, and draw text from its second column on. Returns the column after the
 * text. */
int canvas_bar(int row, enum style style, const char *text);
/* Send the frame. NULL hides the cursor. */
void canvas_end(const struct term_pos *cursor);

int canvas_width(const char *text);
/* The longest suffix of the text that fits in `width` columns. */
const char *canvas_tail(const char *text, int width);
/* Append the text as lines of at most `width` columns, broken at spaces where possible. */
void canvas_wrap(struct strv *lines, const char *text, int width);
