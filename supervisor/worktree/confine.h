/* supervisor/worktree/confine.h - what agentsup-worktree gives up before it reads a repository.
 * Promises: if a crafted repository takes the process over, it can read the git folder, and write
 *           refs, their logs and the new worktree. It cannot write a hook, the configuration, an
 *           object or another worktree, start a program or open a socket. */
#pragma once

#include "util/err.h"

/* Give up capabilities, the terminal and every descriptor but stdout. Die with the parent. */
MUST_USE bool confine_process(struct err *e);
/* Apply Landlock. `entry` is the new worktree's name in `common`/worktrees, and `folder` holds its
 * files. */
MUST_USE bool confine_files(const char *common, const char *entry, const char *folder,
                            struct err *e);
/* Load the seccomp filter. It forbids the calls that Landlock needs, so it comes last. */
MUST_USE bool confine_calls(struct err *e);
