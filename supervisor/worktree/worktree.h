/* supervisor/worktree/worktree.h - `--worktree`: give the agent a git worktree on its own branch.
 * Runs in:  the supervisor, before the sandbox exists. agentsup-worktree does the checkout.
 * Trusts:   nothing in the repository or in an existing worktree, which an earlier run could write.
 * Promises: git is never run, and an existing worktree is never changed or removed. */
#pragma once

#include "supervisor/config/project.h"
#include "util/strv.h"

#define WORKTREE_DEFAULT_BRANCH "agentsup/work"
#define WORKTREE_PROGRAM "agentsup-worktree"

/* This follows `git check-ref-format --branch`, so the name is safe in a path and in a ref. */
bool worktree_is_branch_name(const char *name);
/* Make or reuse the worktree of `branch`, and move `project` into it. This forks. */
MUST_USE bool worktree_enter(struct project *project, const char *branch, struct err *e);
/* If the workspace is a linked worktree in which a session is running, add a line to `notices`. */
void worktree_note_running(const struct project *project, struct strv *notices);
/* In bring.c. If the worktree is new, copy the checkout's files that match these patterns into it,
 * and add a line to `notices` for each that could not be. */
void worktree_bring(const struct project *project, const struct strv *patterns,
                    struct strv *notices);
/* In summary.c. Tell the user where the work is, and how to review and merge it. Prints nothing
 * unless worktree_enter succeeded. */
void worktree_print_summary(const struct project *project);
