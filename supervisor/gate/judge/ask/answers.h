/* supervisor/gate/judge/ask/answers.h - the answers that are in force.
 * An answer that was not remembered as a rule holds until the process that asked has ended, or
 * until it has gone unused for its coverage's idle time. */
#pragma once

#include "supervisor/gate/judge/ask/coverage.h"
#include "supervisor/gate/judge/ask/log_batch.h"

/* Calls this close together come from one loop, and not from a model that has thought again. */
#define LOOP_MS 2000

struct held_answer {
    struct coverage *coverage;
    struct log_row row;
    char *denial;    /* the line for a denied caller's stderr */
    pid_t told;      /* the process that last got that line */
    bool unattended; /* denied without the person, as the same request would be again */

    struct judge *judge;
    struct watch watch; /* on the holder */
    struct held_answer *prev, *next;
};

/* Puts an answer in force, taking over its coverage and its denial. */
void answers_add(struct judge *judge, struct held_answer answer);
/* The answer to the latest question that the caller holds and that `covers` accepts, or NULL. */
struct held_answer *answers_find(const struct review *review, covers_fn *covers, const void *arg);
/* Counts the call in the answer's row of the log, and tells a denied caller why. */
MUST_USE enum judgement answer_apply(struct held_answer *answer, struct review *review);

/* If a new question comes from the same loop as a recent answer, that answer's coverage. */
const struct coverage *answers_find_loop(const struct judge *judge, const struct coverage *next);
/* Files of the person's have moved. This ends the approvals of deletes that did not know of them.
 */
void answers_note_move(struct judge *judge, const char *from, const char *to);
/* Bounds the number and the size of unattended denials, keeping the newest. */
void answers_trim(struct judge *judge);
void answers_report(struct judge *judge);
void answers_free(struct judge *judge);
