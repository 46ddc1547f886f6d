/* supervisor/tuning/check_files.h - the part of `agentsup check` that looks at files.
 * The gate learns about a file inside the sandbox, in supervisor/gate/judge. This module learns the
 * same things on the host, so a change there may need one here. */
#pragma once

#include "supervisor/tuning/check.h"

/* Check a delete, overwrite or write of each path. `paths` ends in NULL. A relative path starts at
 * the current folder, and ~/ at the home folder. Deleting a folder is deleting all that it holds.
 */
MUST_USE bool check_files(struct check *check, char *const *paths, struct err *e);
