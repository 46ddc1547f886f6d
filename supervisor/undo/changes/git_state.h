/* supervisor/undo/changes/git_state.h - choose which of git's changes to its own folder are undone.
 * Refs, logs and the index are put back as the files that they are, so git is never run and any
 * format of them will do.
 * Promises: no object is removed, and git's state is put back whole or not at all. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* Clear `by_git` on the changes to undo, and set plan->leaves_refs. Without filter->git, those are
 * only the ones that bring back a dropped stash entry: its work would otherwise be nowhere once the
 * files that came out of it are undone. `ended_ms` is the time of the journal's last entry. */
void git_state_choose(struct undo_plan *plan, const struct undo_filter *filter, uint64_t ended_ms);
