/* supervisor/worktree/worktree.h - `--worktree`, and the rules for git folders outside a workspace.
 * Promises: git is never run, and an existing worktree is never changed or removed. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"

#define WORKTREE_DEFAULT_BRANCH "agentsup/work"
#define WORKTREE_PROGRAM "agentsup-worktree"

/* Make or reuse the worktree of `branch`, and move `project` into it. Forks. */
MUST_USE bool worktree_enter(struct project *project, const char *branch, struct err *e);
/* Say where the work is, and how to review and merge it. Nothing without worktree_enter. */
void worktree_farewell(const struct project *project);

/* Add to the built-in layer. Nothing for an ordinary checkout. */
MUST_USE bool worktree_add_rules(struct policy *policy, const struct project *project, bool strict,
                                 struct err *e);
