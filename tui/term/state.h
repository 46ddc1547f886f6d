/* tui/term/state.h - the inside of the emulator, shared by the files of this folder. */
#pragma once

#include <locale.h>

#include "tui/term/grid.h"
#include "tui/term/parser.h"
#include "tui/term/term.h"

enum {
    KITTY_STACK_DEPTH = 16,
    MAX_MARK_SETS = 2048,
    TAB_WIDTH = 8
};

struct charsets {
    bool line_drawing[2]; /* G0 and G1 */
    int active;
};

/* What DECSC saves and DECRC restores. */
struct saved_cursor {
    struct term_pos pos;
    struct pen pen;
    struct charsets charsets;
    bool origin;
};

/* The state that the primary and the alternate screen each keep separately. */
struct term_screen {
    struct grid grid;
    struct saved_cursor saved;
    uint8_t kitty[KITTY_STACK_DEPTH];
    int kitty_top;
};

/* The combining characters of a cell, ending in 0. */
struct mark_set {
    uint32_t codes[CELL_MAX_MARKS + 1];
};

struct term {
    term_reply_fn *reply;
    void *reply_arg;
    struct term_host host;
    struct term_modes modes;
    struct term_requests requests;
    struct buf *label; /* of the link that is being printed, or NULL */
    struct parser parser;
    struct adapter *adapter;
    locale_t locale; /* C.UTF-8, for wcwidth */

    struct term_screen primary, alternate, *screen;
    struct ring history;
    struct pen pen;
    struct charsets charsets;
    bool origin, autowrap; /* DEC private modes 6 and 7 */
    bool deleting_lines;   /* rows that leave at the top are deleted, not kept as scrollback */
    int top_margin, bottom_margin; /* rows above and below the scroll region */
    uint32_t last_code;            /* the last character printed, which REP repeats; or 0 */

    /* libvterm implements these but has no way to read them back, so snapshots need a copy. */
    bool insert, newline;
    /* where tab stops differ from the default, which is one every TAB_WIDTH columns */
    bool tab_toggled[TERM_MAX_SIZE];

    int mark_set_count;
    struct mark_set mark_sets[MAX_MARK_SETS];
};

/* vterm_adapter.c. Text and sequences for libvterm are queued: call adapter_flush before reading
 * the grid or switching screens. term_cursor flushes by itself. */
void adapter_new(struct term *t);
void adapter_free(struct term *t);
void adapter_glyph(struct term *t, uint32_t code, int width);
/* Quicker than adapter_glyph, for a run of printable ASCII. */
void adapter_text(struct term *t, const char *text, size_t count);
void adapter_control(struct term *t, char control);
/* Queue a sequence unchecked. `format` must be a constant, and every number bounded: never pass on
 * the program's own bytes. */
void adapter_send(struct term *t, const char *format, ...) PRINTF_LIKE(2, 3);
void adapter_flush(const struct term *t);
void adapter_move(struct term *t, struct term_pos pos);
void adapter_resize(struct term *t, int rows, int cols);
void adapter_reset(struct term *t);
/* Whether the last character filled its row, so that the next one starts another. */
bool adapter_wrap_pending(struct term *t);
/* The cell that a combining character would join, or NULL. */
struct cell *adapter_previous_cell(struct term *t);

/* term.c */
void term_print(struct term *t, uint32_t code);
void term_reply(struct term *t, const char *format, ...) PRINTF_LIKE(2, 3);

/* sequences.c: each acts on the token in t->parser, if the token is on the allow-list. */
void sequence_control(struct term *t);
void sequence_escape(struct term *t);
void sequence_csi(struct term *t);
void sequence_osc(struct term *t);

/* requests.c */
void requests_note(struct term *t); /* for an OSC token */
void requests_free(struct term_requests *requests);

/* modes.c */
void modes_set_private(struct term *t);
void modes_report_private(struct term *t);
void modes_kitty(struct term *t);
void modes_save_cursor(struct term *t);
void modes_restore_cursor(struct term *t);
void modes_soft_reset(struct term *t);
void modes_reset(struct term *t);

/* transcript.c */
void transcript_add_utf8(struct buf *out, uint32_t code);
/* Append the cells as UTF-8, with SGR sequences if `styled`. The text assumes the default pen at
 * its start, and returns to it at its end. */
void transcript_add_cells(const struct term *t, const struct cell *cells, int length, bool styled,
                          struct buf *out);

/* pen.c */
void pen_apply(struct pen *pen, const struct parser *sgr);
void pen_encode(const struct pen *pen, struct buf *out);
