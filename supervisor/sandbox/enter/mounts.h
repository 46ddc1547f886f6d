/* supervisor/sandbox/enter/mounts.h - build the planned tree and make it the root.
 * Runs in:  the new namespaces, with their capabilities.
 * Promises: no symlink is followed, in a source or a target; nothing is created in a tree of the
 *           host's other than the private home; afterwards the host's root is out of reach. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

MUST_USE bool mounts_enter(const struct plan *plan, struct err *e);
/* Mount an empty file or folder that cannot be opened over `path`, in a sandbox whose root is
 * `root`. It makes only system calls, and leaves the cause of a failure in errno. */
MUST_USE bool mounts_cover(int root, const char *path);
