/* tui/term/ring.h - the last TERM_HISTORY rows that scrolled away, packed. */
#pragma once

#include "tui/term/cell.h"

/* Start from {0}. */
struct ring {
    struct slot *slots;
    unsigned char *scratch; /* room for the longest packed row */
    int count;
    int64_t total; /* rows pushed less rows taken back */
};

/* Keeps a copy. */
void ring_push(struct ring *ring, const struct row *row);
/* The caller frees it. */
struct row *ring_pop(struct ring *ring);
/* 1 is the newest. Valid until the ring changes. */
const struct row *ring_row(const struct ring *ring, int age);
/* The same as a copy, which the caller frees. For one pass over many rows. */
struct row *ring_copy(const struct ring *ring, int age);
void ring_clear(struct ring *ring);
