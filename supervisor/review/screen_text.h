/* supervisor/review/screen_text.h - put a plan into the text that a screen draws as a diff: see
 * policy/types/changes.h. Each result is escaped, at most 2 MiB, and for the caller to free. */
#pragma once

#include "supervisor/review/diff.h"

/* With `several`, build output is summed up and git's own files are left out. */
char *screen_text_diff(struct git *git, const struct undo_plan *plan, const char *workspace,
                       const char *home, bool several);
/* What carrying the plan out does to each path, and unless that is `done`, which keys widen it. */
char *screen_text_plan(const struct undo_plan *plan, const char *workspace, bool done);
char *screen_text_remark(const char *text);
