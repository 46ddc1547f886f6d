/* supervisor/sandbox/enter/mounts.h - mount what the plan lists, and make it the root.
 * Runs in:  the new namespaces, with their capabilities.
 * Trusts:   the plan's paths, but not that they still lead where they did when it was made.
 * Promises: no symlink is followed, in a source or a target. Every mount is nosuid, and only the
 *           planned devices can be opened. Afterwards the host's root is out of reach. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

MUST_USE bool mounts_enter(const struct plan *plan, struct err *e);
/* Mount an empty file or folder that cannot be opened over `path`, in a sandbox whose root is
 * `root`. It makes only system calls, and leaves the cause of a failure in errno. */
MUST_USE bool mounts_cover(int root, const char *path);

/* These three add a tree to a running sandbox, and may only make system calls: see namespace_run.
 * Each returns -1 or false with errno set. */

/* In a mount namespace that is the caller's own copy of the host's: a detached mount of `tree`,
 * with the covers that `plan` has below it already in place. */
int mounts_detach_tree(const struct plan *plan, const struct entry *tree);
/* In the sandbox's namespaces: a detached copy of its tree, in whose root names can be made. */
int mounts_detach_writable(int root);
MUST_USE bool mounts_attach(int tree, int root, const char *path);
