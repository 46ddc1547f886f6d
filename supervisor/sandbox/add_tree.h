/* supervisor/sandbox/add_tree.h - show one more tree of the host in a running sandbox.
 * Runs in:  the supervisor, and in short-lived children that join the sandbox's namespaces.
 * Promises: the tree appears with its covers and its flags already in place, and no symlink is
 *           followed to its mount point.
 * Caller:   a gated tree must not come to lie below a folder that has a Landlock grant. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* `added` and `tree` are from plan_one_more_tree. On success, `now` has their entries too. */
MUST_USE bool add_tree_mount(const struct sandbox *sandbox, struct plan *now,
                             const struct plan *added, const struct entry *tree, struct err *e);
