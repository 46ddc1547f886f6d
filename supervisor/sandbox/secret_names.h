/* supervisor/sandbox/secret_names.h - warn of files in the workspace whose names suggest a
 * secret. This is advice: nothing is hidden unless the user adds the `hide` line. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* On a project's first run, a notice that names such files, which the caller frees. Otherwise, or
 * if there are none, NULL. */
char *secret_names_notice(const struct project *project, const struct sandbox *sandbox);
/* Add the relative paths of such files. It looks at a few thousand names, nearest first. */
void secret_names_search(int workspace, struct strv *found);
