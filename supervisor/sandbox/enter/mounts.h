/* supervisor/sandbox/enter/mounts.h - build the planned tree and make it the root.
 * Runs in:  the new namespaces, with their capabilities.
 * Promises: no symlink is followed, in a source or a target; nothing is created in a tree of the
 *           host's other than the private home; afterwards the host's root is out of reach. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

MUST_USE bool mounts_enter(const struct plan *plan, struct err *e);

/* For the supervisor, about a running sandbox. Whether a hidden path exists with no cover on it. */
bool mounts_is_bare(const struct sandbox *sandbox, const char *path);
/* On failure errno says why: ESRCH when the sandbox has ended. */
MUST_USE bool mounts_cover_again(const struct sandbox *sandbox, const char *path);
