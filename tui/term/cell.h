/* tui/term/cell.h - the cells and rows that a screen is made of, and the limits on its size. */
#pragma once

#include <sys/param.h> /* MIN and MAX, for every file that works with rows and columns */

#include "util/base.h"

enum {
    TERM_MIN_SIZE = 2, /* rows or columns; with one column, libvterm crashes on a wide character */
    TERM_MAX_SIZE = 1000,
    TERM_HISTORY = 10000, /* rows of scrollback */
    TERM_MAX_TITLE = 256, /* bytes */
    TERM_MAX_LINK = 8192, /* bytes */
    TERM_MAX_LABEL = 200, /* bytes */
    CELL_MAX_MARKS = 4    /* combining characters on one cell */
};

static inline int term_clamp_size(int size)
{
    return MAX(TERM_MIN_SIZE, MIN(size, TERM_MAX_SIZE));
}

struct term_pos {
    int row, col;
};

/* A colour is 0 for the default, or one of these tags over an index or 0xRRGGBB. */
enum {
    COLOUR_INDEXED = 1 << 24,
    COLOUR_RGB = 1 << 25,
    COLOUR_VALUE = 0xffffff
};

enum {
    PEN_BOLD = 1 << 0,
    PEN_FAINT = 1 << 1,
    PEN_ITALIC = 1 << 2,
    PEN_UNDERLINE = 1 << 3,
    PEN_BLINK = 1 << 4,
    PEN_REVERSE = 1 << 5,
    PEN_CONCEAL = 1 << 6,
    PEN_STRIKE = 1 << 7
};

/* The colours and PEN_ attributes that text is drawn with. */
struct pen {
    uint32_t fg, bg;
    uint8_t attrs;
};

enum cell_part {
    CELL_NARROW,
    CELL_WIDE,
    CELL_TAIL /* the right half of the wide cell before it */
};

/* One column of one row. A cell of all zeroes is blank. */
struct cell {
    uint32_t code; /* a printable Unicode character, or 0 for a blank */
    uint32_t fg, bg;
    uint8_t attrs;
    uint8_t part;
    uint16_t marks; /* combining characters: see term_marks */
};

/* A cell as two words, for loops over many cells. Compilers copy and compare a struct cell one
 * field at a time, which is slower. */
struct cell_words {
    uint64_t first, second;
};

_Static_assert(sizeof(struct cell) == sizeof(struct cell_words), "a cell is two words");

static inline struct cell_words cell_words(const struct cell *cell)
{
    struct cell_words words;
    memcpy(&words, cell, sizeof words);
    return words;
}

struct row {
    int used; /* cells from this index on count as blank, and must not be read */
    int cap;
    unsigned edits; /* incremented by anything that may change a cell */
    bool wrapped;   /* the line continues in the next row */
    struct cell cells[];
};
