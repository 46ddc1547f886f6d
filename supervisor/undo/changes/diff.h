/* supervisor/undo/changes/diff.h - describe a changed path for the person who reviews a session.
 * Runs in:  `agentsup diff` and `agentsup undo`, on the host, with the user's rights.
 * Trusts:   no name and no content: the agent wrote them.
 * Promises: the text that comes back holds nothing that a terminal would act on. The only program
 *           that is started is the system's diff(1), which is given no name from the workspace. */
#pragma once

#include "policy/policy.h"
#include "supervisor/undo/changes/selection.h"

/* Append the change to `patch` as a unified diff, or as a line that says why there is none. */
MUST_USE bool diff_add_patch(struct buf *patch, const struct selection *selection,
                             const struct path_change *change, struct err *e);

/* Write what the file at `path` held before the session. Only for a terminal is it escaped. */
MUST_USE bool diff_write_before(const struct selection *selection, const char *path, int out,
                                struct err *e);

/* Fill an empty policy with the rules that diff_may_run_on_host needs. */
MUST_USE bool diff_add_host_rules(struct policy *rules, struct err *e);
/* Whether the path now holds a protected file, a build file or an executable. */
bool diff_may_run_on_host(const struct policy *rules, const struct path_change *change);

/* If the change is git's moving of a branch or tag, returns a git command that moves the ref back
 * or shows where it was, for the caller to free. Otherwise NULL. */
char *diff_ref_command(const struct selection *selection, const struct path_change *change);
