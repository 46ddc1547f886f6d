/* supervisor/undo/changes/restore.h - carry out a plan file. No other part of undo changes the
 * person's files.
 * Runs in:  `agentsup undo`, on the host, with the user's rights and no sandbox.
 * Trusts:   the plan file and its copies, but nothing in the workspace.
 * Promises: no symlink is followed, so the agent cannot redirect a write. Whatever is replaced is
 *           first kept and entered in the undo's own journal, so that an undo can be undone. The
 *           plan file stays until it is carried out, so that an undo that fails or is killed can
 *           be resumed. */
#pragma once

#include "supervisor/undo/changes/plan_file.h"

/* Carry out the plan in `folder`. Pass `resuming` if it has been attempted before. A path that can
 * never be put back is reported on stderr, is added to *left, and does not stop the others. After
 * an error that may be temporary, such as a full disk, the result is false and the plan stays. */
MUST_USE bool restore_run(int folder, bool resuming, size_t *left, struct err *e);
