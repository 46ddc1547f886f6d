/* tui/record/playhead.h - a place in a recording, and the terminal as it was there. No curses. */
#pragma once

#include "tui/record/recording.h"
#include "tui/term/term.h"

/* Start from {0} with `recording` set, and seek. */
struct playhead {
    const struct recording *recording;
    struct term *term;
    int64_t time_ms;
    int64_t last_ms;    /* of the last record played */
    int64_t offset;     /* of the first record that has not been played */
    struct record next; /* that record, unless `ended` */
    bool ended;
    int64_t played; /* bytes given to the terminal, in all */
};

/* Play one record. */
void playhead_step(struct playhead *p);
/* Go to just after the last record that is past neither limit, from the nearest keyframe. */
void playhead_seek(struct playhead *p, int64_t time_ms, int64_t offset);
void playhead_free(struct playhead *p);
