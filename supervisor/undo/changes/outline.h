/* supervisor/undo/changes/outline.h - which files a session added, changed and deleted, going by
 * its journal alone. This serves when the workspace is gone, and there is no disk to compare with.
 * Promises: less than a plan does. A file that was written counts as changed whatever it came to
 *           hold, and a moved folder is listed without the files in it that were not touched. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* `was` and `is` say whether the path existed at the session's start and end. One of them holds. */
typedef void outline_fn(void *arg, const char *path, bool was, bool is);

/* List the paths in order, leaving out git's own files. `folder` may be -1. */
MUST_USE bool outline_list(int folder, outline_fn *each, void *arg, struct err *e);
