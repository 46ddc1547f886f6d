/* supervisor/undo/changes/rewind.h - undo a journal's entries on a past_tree, newest first. */
#pragma once

#include "supervisor/undo/changes/past_tree.h"
#include "supervisor/undo/changes/undo_plan.h"

/* A name that was changed from outside is taken no further back and gets a `skip`, unless the
 * filter says `force`. This fills in what some entries leave to the next. */
void rewind_tree(struct past_tree *tree, struct journal_entries *entries,
                 const struct undo_filter *filter);
