/* supervisor/undo/restore/resume.h - find out how far an interrupted undo got, and which of its
 * paths the person has changed since. */
#pragma once

#include "supervisor/undo/journal.h"

enum resume_status {
    RESUME_TODO,
    RESUME_DONE,    /* the content is back, though perhaps not yet the mode */
    RESUME_CHANGED, /* the path was changed from outside after the plan was made */
    RESUME_FAILED,  /* the present attempt has failed on the path */
};

/* Fill in a status for each entry of the plan file. `journal` is the undo's own journal in
 * `folder`, open for appending. If the interruption left its end unfinished, that is mended. */
MUST_USE bool resume_find_status(int folder, int journal, const struct journal_entries *plan,
                                 enum resume_status *status, struct err *e);
