/* supervisor/worktree/confine.h - what agentsup-worktree gives up before it reads a repository.
 * Promises: whoever takes it over can read the git folder, and write refs, their logs and the new
 *           worktree. No hook, config, object or other worktree, no program and no socket. */
#pragma once

#include "util/err.h"

/* Give up capabilities, the terminal and every descriptor but stdout. Die with the parent. */
MUST_USE bool confine_process(struct err *e);
/* `entry` is the new worktree's name in `common`/worktrees. */
MUST_USE bool confine_to(const char *common, const char *entry, const char *folder, struct err *e);
