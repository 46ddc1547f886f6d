/* supervisor/undo/changes/plan_file.h - an undo's plan on disk, with the content that it puts back. While
 * it is there the undo is unfinished, and it may hold the only copy of a file. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* Fails if a path has changed since the steps were worked out. */
MUST_USE bool undo_plan_still_holds(const struct steps *steps, struct err *e);
/* Put the steps that are not skipped in a new session's undo folder. Failure leaves nothing. */
MUST_USE bool undo_plan_write(int folder, const struct steps *steps, struct err *e);
MUST_USE bool undo_plan_read(int folder, struct journal_entries *plan, struct err *e);
bool undo_plan_exists(int folder);
MUST_USE bool undo_plan_drop(int folder, struct err *e);
