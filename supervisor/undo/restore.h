/* supervisor/undo/restore.h - carry a plan out, as a session with a journal of its own.
 * Promises: whatever is replaced is kept first, so an undo can be undone; no symlink is followed;
 *           and the plan is on disk before the first change, so an interrupted undo can go on. */
#pragma once

#include "supervisor/undo/rewind.h"

/* Put the steps that are not skipped, and their content, in a new session's undo folder. */
MUST_USE bool restore_prepare(int folder, const struct steps *steps, struct err *e);
bool restore_is_unfinished(int folder);
/* Carry the folder's plan out. A path that fails is reported, counted, and does not stop the rest.
 */
MUST_USE bool restore_run(int folder, size_t *failures, struct err *e);
