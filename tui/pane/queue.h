/* tui/pane/queue.h - the open questions, and which one of them a key may answer.
 * It does no I/O and reads no clock.
 * Promises: an answer goes to the question that the person was looking at. The prefix key pins the
 *           question in the last frame, and later changes to the queue never move the pin.
 *           A question that has just replaced another cannot be answered for QUEUE_GUARD_MS,
 *           because the keys may have been meant for the old one. */
#pragma once

#include "policy/types/decision.h"

enum {
    QUEUE_GUARD_MS = 500
};

/* The question that was on screen when the prefix key was pressed. */
struct queue_pin {
    int64_t id;    /* 0 if there was none */
    bool too_soon; /* it had only just replaced another */
};

/* Start from {0}. */
struct queue {
    const struct question **items; /* oldest first; borrowed */
    size_t count;
    size_t current;   /* the index of the question that the pane is to show */
    bool set_aside;   /* the person is looking at something else, so the pane shows none */
    int64_t shown_id; /* the question in the last frame, or 0 */
    struct queue_pin pin;

    int64_t replace_until_ms; /* a question first drawn before this time counts as a replacement */
    int64_t guard_until_ms;   /* the shown question cannot be answered before this time */
    bool change_expected;     /* the person asked for the next change, so it needs no guard */
};

void queue_add(struct queue *q, const struct question *question);
void queue_remove(struct queue *q, int64_t id);
void queue_clear(struct queue *q);
/* The question that the pane is to show, or NULL. */
const struct question *queue_current(const struct queue *q);
/* The person asked to see the next question. */
void queue_next(struct queue *q);
/* The person asked to see this question, or with 0 none until another opens. */
void queue_choose(struct queue *q, int64_t id);
/* The open question with this id, or NULL. */
const struct question *queue_find(const struct queue *q, int64_t id);
/* Call this for every frame, with the question in it or NULL. */
void queue_drawn(struct queue *q, const struct question *question, int64_t now_ms);

/* The prefix key was pressed: pin the question that is on screen. */
struct queue_pin queue_pin(struct queue *q, int64_t now_ms);
/* The pinned question, or NULL if there is none or it has closed. */
const struct question *queue_pinned(const struct queue *q);
/* Why the pinned question cannot be answered, in words for the person, or NULL if it can be. */
const char *queue_refusal(const struct queue *q);
/* The person is answering this question from the keyboard. */
void queue_answering(struct queue *q, int64_t id);
