/* supervisor/undo/changes/steps.h - find the steps in a journal. A journal with no marks, as an
 * undo or an older release writes it, is one step. */
#pragma once

#include "policy/types/changes.h"
#include "supervisor/undo/journal.h"

/* List the steps that changed files, and without a number those that only moved git's refs. */
void steps_list(const struct journal_entries *entries, struct steps *steps);
/* NULL, with an error that says which steps there are. */
const struct step *steps_find(const struct steps *steps, unsigned number, struct err *e);
