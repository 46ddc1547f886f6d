/* tui/record/recorder.h - record what a run shows: output, resizes, questions and answers.
 * Runs in:  the caller's one thread, which never waits for the disk before recorder_finish.
 * Promises: a value given to recorder_add_secret is masked wherever it appears verbatim.
 * Failure:  the recording stops, `notice` is called once, and the run goes on.
 * Caller:   the recorder may be NULL, and then nothing is recorded. */
#pragma once

#include "policy/types/decision.h"
#include "tui/record/format.h"
#include "util/err.h"

struct recorder;
struct term;

struct recorder_config {
    const char *folder;
    int rows, cols;
    int64_t cap; /* bytes; at most RECORD_MAX_FILE */
    int64_t (*clock_ms)(void);
    void (*notice)(void *arg, const char *text);
    void *arg;
};

struct recorder *recorder_start(const struct recorder_config *config, struct err *e);
/* Call this before any output is recorded. */
void recorder_add_secret(struct recorder *r, const char *value, size_t length);
/* Call this just after writing the same bytes to `t`, from which keyframes are taken. */
void recorder_output(struct recorder *r, struct term *t, const char *bytes, size_t count);
void recorder_resize(struct recorder *r, int rows, int cols);
/* Record that a question was asked, reworded or answered. `answer` is NULL unless the type is
 * RECORD_ANSWERED. */
void recorder_mark(struct recorder *r, enum record_type type, const struct question *question,
                   const struct answer *answer);
void recorder_finish(struct recorder *r);
