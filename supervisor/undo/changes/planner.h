/* supervisor/undo/changes/planner.h - make an undo_plan, by rewinding a session's journal on a
 * past_tree and comparing that with the disk. Nothing here changes the disk. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* The plan takes `folder` over. Call undo_plan_free whatever the result. */
MUST_USE bool planner_make(int folder, const struct undo_filter *filter, struct undo_plan *plan,
                           struct err *e);
