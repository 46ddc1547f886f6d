/* tui/pane/queue.h - the open questions, and which of them a key may answer. No I/O and no clock.
 * Promises: an aim names only a question that had been drawn, and says if it had only just taken
 *           the place of another. */
#pragma once

#include "policy/types/decision.h"

enum {
    QUEUE_GUARD_MS = 500
};

/* Start from {0}. */
struct queue {
    const struct question **items; /* oldest first; borrowed */
    size_t count, current;
    int64_t shown_id;       /* in the last frame, or 0 */
    int64_t wary_until_ms;  /* a question drawn before then replaces one that went away */
    int64_t guard_until_ms; /* the shown one cannot be answered before then */
    bool expected;          /* the person caused the next change themselves */
};

struct queue_aim {
    int64_t id; /* or 0 */
    bool too_soon;
};

void queue_add(struct queue *q, const struct question *question);
void queue_remove(struct queue *q, int64_t id);
void queue_clear(struct queue *q);
const struct question *queue_find(const struct queue *q, int64_t id);
const struct question *queue_current(const struct queue *q);
void queue_next(struct queue *q);
/* The person is answering this one from the keyboard. */
void queue_answering(struct queue *q, int64_t id);
/* A frame was drawn with this question in it, or with none. */
void queue_drawn(struct queue *q, const struct question *question, int64_t now_ms);
struct queue_aim queue_aim(const struct queue *q, int64_t now_ms);
