/* supervisor/undo/changes/restore.h - carry a plan out, as a session with a journal of its own.
 * Promises: whatever is replaced is kept first, so an undo can be undone; no symlink is followed;
 *           and the plan stays until it is carried out, so an undo that fails or is killed can go
 *           on. */
#pragma once

#include "supervisor/undo/changes/plan_file.h"

/* Carry the folder's plan out, `again` after an earlier attempt. A path that cannot be put back is
 * reported, counted in *left, and does not stop the rest. False, with the plan still there, after a
 * fault that may pass, such as a full disk. */
MUST_USE bool restore_run(int folder, bool again, size_t *left, struct err *e);
