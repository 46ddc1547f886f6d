/* tui/term/term.h - a terminal emulator: bytes in, cells and modes out. No curses and no I/O.
 * Runs in:  the supervisor, outside the sandbox, with the user's rights.
 * Trusts:   nothing that is written to it.
 * Promises: bounded memory, and the same screen however the bytes are split between writes.
 *
 * Output passes through parser.c, then the allow-list in sequences.c, then libvterm
 * (vterm_adapter.c), which calls back to change the grid. The first two are a filter that must
 * stay: a few bytes crash or hang libvterm by itself. sequences.c lists them. */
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
    bool synchronized; /* mode 2026: the program is in the middle of a frame */
    bool cursor_visible;
    unsigned bells;             /* how often the bell has rung; a reset keeps the count */
    int mouse;                  /* the mouse tracking mode: 0, 1000, 1002 or 1003 */
    int cursor_shape;           /* DECSCUSR, 0 to 6 */
    int kitty_flags;            /* the kitty keyboard protocol's flags for this screen */
    int modify_other_keys;      /* xterm's modifyOtherKeys, 0 to 2 */
    char title[TERM_MAX_TITLE]; /* escaped, so safe to show */
};

/* Text that the program gave a link, with OSC 8. */
struct term_link {
    char *url;        /* printable ASCII */
    struct buf label; /* not escaped */
    int64_t row;      /* counted from the first that ever entered the scrollback */
};

/* What the program asked for beyond drawing. It is for the screen to act on, or not. */
struct term_requests {
    unsigned copies, notifications; /* how many it has asked for; the latest of each follows */
    struct buf clipboard; /* UTF-8 with no control character but tab and newline; "" if too long */
    char *notification;   /* escaped */
    int notification_osc; /* the protocol that it chose: 9, 99 or 777 */
    struct term_link links[50]; /* a ring */
    size_t link_count;
};

/* What the user's terminal is like, for answering the program's queries. */
struct term_host {
    uint32_t fg, bg; /* COLOUR_RGB, or 0 when unknown: the query then gets no answer */
    bool kitty_keyboard;
};

typedef void term_reply_fn(void *arg, const char *bytes, size_t count);

/* Here and in term_resize, sizes are clamped with term_clamp_size. `reply`, which may be NULL, gets
 * the answers to the program's queries, to be sent to its input. */
struct term *term_new(int rows, int cols, term_reply_fn *reply, void *arg);
void term_free(struct term *t);
void term_write(struct term *t, const char *bytes, size_t count);
void term_resize(struct term *t, int rows, int cols);
void term_set_host(struct term *t, const struct term_host *host);

int term_rows(const struct term *t);
int term_cols(const struct term *t);
struct term_pos term_cursor(const struct term *t);
const struct term_modes *term_modes(const struct term *t);
const struct term_requests *term_requests(const struct term *t);

/* How many rows the scrollback holds, and how many have ever entered it. */
int term_history(const struct term *t);
int64_t term_scrolled(const struct term *t);
/* Row 0 is the top of the screen, and -1 the newest row of the scrollback. An index out of range
 * gives a blank row. The row is valid until the next write or resize. */
const struct row *term_row(const struct term *t, int index);
/* A cell's combining characters, ending in 0. */
const uint32_t *term_marks(const struct term *t, const struct cell *cell);

/* Append the scrollback and the screen as lines, with wrapped rows joined. `styled` adds SGR. */
void term_add_transcript(const struct term *t, bool styled, struct buf *out);
/* Append output that brings a new terminal of the same size to this one's state, so that the two
 * also agree after further output. In the middle of a sequence, or just after a character that
 * filled its row, this appends nothing and returns false: try again later. */
bool term_add_snapshot(struct term *t, struct buf *out);
/* Append output that draws what is on the screen, and no more, on a new terminal of the same size.
 */
void term_add_picture(const struct term *t, struct buf *out);
