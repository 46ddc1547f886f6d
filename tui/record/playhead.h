/* tui/record/playhead.h - a position in a recording, with an emulator that shows the screen as it
 * was at that position. No curses. */
#pragma once

#include "tui/record/recording.h"
#include "tui/term/term.h"

/* Start from {0} with `recording` set, and call playhead_seek first. */
struct playhead {
    const struct recording *recording;
    struct term *term;
    int64_t time_ms;
    int64_t last_ms;    /* of the last record played */
    int64_t offset;     /* of the first record that has not been played */
    struct record next; /* that record, unless `ended` */
    bool ended;
    int64_t played; /* bytes given to the emulator, by which tests measure the cost of a seek */
};

/* Play one record. */
void playhead_step(struct playhead *p);
/* Move to just after the last record that lies beyond neither `time_ms` nor `offset`. Playing
 * starts from the nearest keyframe, unless the present position is nearer. */
void playhead_seek(struct playhead *p, int64_t time_ms, int64_t offset);
void playhead_free(struct playhead *p);
