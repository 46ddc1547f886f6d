/* supervisor/gate/judge/ask/question_count.h - find out on a worker what an open question puts at
 * risk. The question opens at once, and is reworded as the figures come in. */
#pragma once

#include "supervisor/gate/judge/ask/review.h"

struct question_count;

/* To count the files that a delete covers, and those that git cannot give back. */
struct question_count *question_count_files(struct review *review, const struct strv *scope);
/* To ask what this git command would lose. The question keeps its `summary`. */
struct question_count *question_count_git(struct review *review, const struct strv *argv,
                                          const char *summary);
/* For a count that was never started, or NULL. */
void question_count_free(struct question_count *count);

/* A started count frees itself. *slot points to it until then, or until it is cancelled. */
void question_count_start(struct question_count *count, ticket_t ticket,
                          struct question_count **slot);
void question_count_cancel(struct question_count **slot);
