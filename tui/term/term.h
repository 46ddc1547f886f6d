/* tui/term/term.h - a terminal emulator: bytes in, cells and modes out. No curses and no I/O.
 * Trusts:   nothing that is written to it.
 * Promises: bounded memory, and the same screen however the bytes are split between writes. */
#pragma once

#include "tui/term/cell.h"
#include "util/buf.h"

struct term;

/* What the program asked of the keyboard, the mouse and the window. */
struct term_modes {
    bool app_cursor, app_keypad;
    bool paste, focus;
    bool mouse_sgr, alt_scroll;
    bool alt_screen;
    bool synchronized; /* a frame is half drawn */
    bool cursor_visible;
    int mouse;                  /* 0, 1000, 1002 or 1003 */
    int cursor_shape;           /* DECSCUSR, 0 to 6 */
    int kitty_flags;            /* the top of this screen's stack */
    int modify_other_keys;      /* 0 to 2 */
    char title[TERM_MAX_TITLE]; /* inert */
};

/* What the real terminal is like, for answering queries. */
struct term_host {
    uint32_t fg, bg; /* COLOUR_RGB, or 0 when unknown: the query then gets no answer */
    bool kitty_keyboard;
};

/* Either may be NULL. */
struct term_hooks {
    void *arg;
    void (*reply)(void *arg, const char *bytes, size_t count);
    void (*bell)(void *arg);
};

/* Sizes are clamped to the limits above. */
struct term *term_new(int rows, int cols, const struct term_hooks *hooks);
void term_free(struct term *t);
void term_write(struct term *t, const char *bytes, size_t count);
void term_resize(struct term *t, int rows, int cols);
void term_set_host(struct term *t, const struct term_host *host);

int term_rows(const struct term *t);
int term_cols(const struct term *t);
struct term_pos term_cursor(const struct term *t);
const struct term_modes *term_modes(const struct term *t);

/* How many rows the scrollback holds, and how many have ever entered it. */
int term_history(const struct term *t);
int64_t term_scrolled(const struct term *t);
/* Row 0 is the top of the screen and -1 the newest of the scrollback. Out of range is blank.
 * Valid until the next write or resize. */
const struct row *term_row(const struct term *t, int index);
/* A cell's combining characters, ending in 0. */
const uint32_t *term_marks(const struct term *t, const struct cell *cell);

/* Append one row as UTF-8, without trailing blanks. */
void term_add_text(const struct term *t, const struct row *row, struct buf *out);
/* Append the scrollback and the screen as lines, with wrapped rows joined. `styled` adds SGR. */
void term_add_transcript(const struct term *t, bool styled, struct buf *out);
/* Append output that makes a new terminal of this size show the same, now and after more output.
 * False, and nothing, in the middle of a sequence or with a wrap pending: try again later. */
bool term_add_snapshot(struct term *t, struct buf *out);
