/* supervisor/undo/changes/outline.h - which files a session added, changed and deleted, going by
 * its journal alone. This serves when the disk no longer shows it: the workspace is gone, or the
 * session has been undone.
 * Promises: less than a plan does. A file that was written counts as changed whatever it came to
 *           hold, and a moved folder is listed without the files in it that were not touched. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* Put the outline in place of the plan's changes below `top`, other than git's own. A change that
 * agrees with it stays, and the rest are skipped as UNDO_OUTLINED. Such a plan is only to show. */
MUST_USE bool outline_apply(struct undo_plan *plan, const struct undo_filter *filter,
                            const char *top, struct err *e);
