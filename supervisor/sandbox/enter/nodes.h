/* supervisor/sandbox/enter/nodes.h - create the plan's mount points, folders, files and symlinks.
 * Runs in:  the new namespaces, with their capabilities, before the new root is entered.
 * Trusts:   nothing in the private home, where an earlier run may have left anything.
 * Promises: no symlink is followed. Names are created only in the new root's own file system, the
 *           temp folders and the private home, never in a tree that is shared from the host. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* Start from {plan, root, .parent_fd = -1}, and pass the entries in the plan's order. Most share
 * their parent folder with the entry before, so that folder is kept open. No later entry can be
 * mounted on it or above it, because the plan is sorted. */
struct nodes {
    const struct plan *plan;
    int root;
    char *parent;
    int parent_fd;
};

/* Both leave the cause of a failure in errno, and do nothing in a tree of the host. */
MUST_USE bool nodes_make_mount_point(struct nodes *nodes, const char *path, bool folder);
/* For an entry that is not a mount. */
MUST_USE bool nodes_make(struct nodes *nodes, const struct entry *entry);
void nodes_close(struct nodes *nodes);
