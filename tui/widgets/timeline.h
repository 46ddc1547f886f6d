/* tui/widgets/timeline.h - a run's steps with their files, and the questions and other moments
 * between them, as a list with the oldest first.
 * Trusts:   no string. Each is escaped before it is drawn. */
#pragma once

#include "policy/types/changes.h"
#include "tui/widgets/pager.h"

/* A row with no member set is the start of the run. */
struct timeline_row {
    const struct step *step;
    const char *path;            /* one of the step's files */
    size_t more;                 /* how many of them are not listed */
    const struct moment *moment; /* `step` is set too if the question was about it */
};

/* Start from {workspace}. */
struct timeline {
    const char *workspace;
    struct timeline_row *rows;
    int count;
    unsigned numbered; /* steps */
    struct pager_list list;
};

/* The rows point into the arguments, so build them anew whenever one changes. */
void timeline_build(struct timeline *timeline, const struct steps *steps,
                    const struct moments *moments, const struct moments *running);
void timeline_select_last_step(struct timeline *timeline);
/* Draw a title in row 0, and `page` rows below it. */
void timeline_draw(struct timeline *timeline, int page);
/* The step or the file that is selected, or step 0 for the start. False for any other row. */
bool timeline_choice(struct timeline *timeline, struct change_choice *choice);
/* A title for the diff of what is selected, escaped. The caller frees it. */
char *timeline_title(const struct timeline *timeline);
void timeline_free(struct timeline *timeline);
