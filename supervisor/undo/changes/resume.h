/* supervisor/undo/changes/resume.h - how far an earlier attempt at a plan got, and what the person has
 * changed since. */
#pragma once

#include "supervisor/undo/journal.h"

enum progress {
    PROGRESS_DUE,
    PROGRESS_DONE,    /* its content is back */
    PROGRESS_CHANGED, /* from outside, after the plan was made */
    PROGRESS_FAILED,  /* in this attempt */
};

/* Fill in one for each entry of the plan. `journal` is the undo's own, open for appending. */
MUST_USE bool progress_find(int folder, int journal, const struct journal_entries *plan,
                            enum progress *progress, struct err *e);
