/* supervisor/review/diff.h - describe a changed path for the person who reviews a session.
 * Runs in:  the supervisor, on the host, with the user's rights.
 * Trusts:   no name and no content: the agent wrote them. Texts are compared in agentsup-git.
 * Promises: the text that comes back holds nothing that a terminal would act on. */
#pragma once

#include "policy/policy.h"
#include "supervisor/git/git.h"
#include "supervisor/undo/changes/selection.h"

/* Why diff_compare gives no patch. */
extern const char diff_is_binary[], diff_is_unreadable[], diff_was_not_kept[], diff_has_failed[];

/* `remark` is NULL, or one of the above. Returns whether to go on. */
typedef bool diff_fn(void *arg, const struct path_change *change, const char *remark,
                     const struct git_patch *patch);

/* Call `each`, in order, with the patch of every change for which `wanted` is true. False if `each`
 * ended that. */
bool diff_compare(struct git *git, const struct undo_plan *plan, const bool *wanted, diff_fn *each,
                  void *arg);
/* Whether a review lists the change: it is not git's own, and no folder that merely came or went
 * with the files in it. */
bool diff_is_listed(const struct undo_plan *plan, const struct path_change *change);
/* A helper for where there is no sandbox. It sees all of the host, through *root. */
struct git *diff_open_git(int *root);

/* Write what the file at `path` held at the start of the plan. Only for a terminal is it escaped.
 */
MUST_USE bool diff_write_before(const struct selection *selection, const char *path, int out,
                                struct err *e);

/* Fill an empty policy with the rules that diff_may_run_on_host needs. */
MUST_USE bool diff_add_host_rules(struct policy *rules, struct err *e);
/* Whether the path now holds a protected file, a build file or an executable. */
bool diff_may_run_on_host(const struct policy *rules, const struct path_change *change);

/* If the change is git's moving of a branch or tag, returns a git command that moves the ref back
 * or shows where it was, for the caller to free. Otherwise NULL. */
char *diff_ref_command(const struct selection *selection, const struct path_change *change);
