/* supervisor/undo/restore/plan_file.h - an undo's plan on the disk, with all the content that the
 * undo is to put back.
 * The plan lies in the undo's own undo folder, as OP_WANTED entries in the journal's format. While
 * it is there the undo is unfinished, and the folder may hold the only copy of a file. */
#pragma once

#include "supervisor/log/prune.h"
#include "supervisor/undo/changes/undo_plan.h"

#define PLAN_FILE_NAME PRUNE_UNDO_PLAN /* for journal_read; `prune` looks for it too */

/* Write the plan's undoable changes to a new session's folder. Failure leaves nothing there. */
MUST_USE bool plan_file_write(int folder, const struct undo_plan *plan, struct err *e);
bool plan_file_exists(int folder);
/* Remove the plan and its copies, which marks the undo as finished. */
MUST_USE bool plan_file_drop(int folder, struct err *e);
