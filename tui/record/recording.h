/* tui/record/recording.h - read a recording, as far as it had been written when it was opened.
 * Trusts:   no byte of the recording or of its index. Reading ends before the first invalid record.
 * Promises: opening reads only the index and the records from its last entry on. */
#pragma once

#include "tui/record/format.h"
#include "util/err.h"

/* Start from {0}, and free the payload. */
struct record {
    int type;
    int64_t time_ms, next; /* next: the offset of the record after it */
    struct buf payload;
};

struct record_entry {
    int type;
    int64_t time_ms, offset;
};

struct recording {
    int fd;
    int64_t started_ms; /* since the epoch */
    int rows, cols;     /* at the start */
    int64_t end, duration_ms;
    int last_type;
    struct record_entry *entries; /* keyframes and marks, in order */
    size_t count;
};

/* A question or an answer. recording_read_mark escapes the strings, so they are safe to show. */
struct record_mark {
    int64_t id;
    char *heading, *summary, *at_risk, *command;
};

MUST_USE bool recording_open(struct recording *r, const char *state_dir, const char *session_name,
                             struct err *e);
/* The same from descriptors. `fd` is taken over; `index_fd` is borrowed, and may be -1. */
MUST_USE bool recording_load(struct recording *r, int fd, int index_fd, struct err *e);
/* Call this even if opening failed. */
void recording_close(struct recording *r);

/* Read the record at `offset`; the first is at RECORD_FILE_HEADER. Returns false at the end. */
MUST_USE bool recording_read(const struct recording *r, int64_t offset, struct record *record);
/* The size in a resize or keyframe record, within the emulator's limits: the rows if `which` is 0,
 * and the columns if it is 1. */
int record_size(const struct record *record, int which);
MUST_USE bool recording_read_mark(const struct recording *r, int64_t offset,
                                  struct record_mark *mark);
void record_mark_free(struct record_mark *mark);
