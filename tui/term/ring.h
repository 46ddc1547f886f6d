/* tui/term/ring.h - the scrollback: a ring of the last TERM_HISTORY rows that scrolled off the
 * screen, packed to save memory. */
#pragma once

#include "tui/term/cell.h"

/* Start from {0}. */
struct ring {
    struct slot *slots;
    unsigned char *scratch; /* room for the longest packed row */
    int count;
    int64_t total; /* rows ever pushed, less rows popped */
};

/* Add a copy of the row. A full ring loses its oldest. */
void ring_push(struct ring *ring, const struct row *row);
/* Remove the newest row, which must exist. The caller frees it. */
struct row *ring_pop(struct ring *ring);
/* The row of that age, from 1 (the newest) to `count`. It is valid until the ring changes. */
const struct row *ring_row(const struct ring *ring, int age);
/* A copy of the row, which the caller frees. Unlike ring_row this caches nothing, which suits one
 * pass over many rows. */
struct row *ring_copy(const struct ring *ring, int age);
void ring_clear(struct ring *ring);
