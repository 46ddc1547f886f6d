/* supervisor/gate/judge/ask/question_count.h - find out on a worker what an open question puts at
 * risk. The question opens at once, and is reworded as the figures come in. */
#pragma once

#include "supervisor/gate/judge/ask/coverage.h"
#include "supervisor/gate/judge/ask/review.h"

struct question_count;

enum count_kind {
    COUNT_NOTHING,
    COUNT_DELETED_FILES, /* those in the scope, and those of them that git cannot give back */
    COUNT_GIT_LOSS, /* what the git command that is being started, or else the caller, would lose */
};

/* The count frees itself. *slot points to it until then, or until it is cancelled. */
void question_count_start(struct review *review, enum count_kind kind,
                          const struct coverage *coverage, const char *summary, ticket_t ticket,
                          struct question_count **slot);
void question_count_cancel(struct question_count **slot);
