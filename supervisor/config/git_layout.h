/* supervisor/config/git_layout.h - find a work tree's git folders, by reading files only.
 * Trusts:   no file in the work tree: an agent could have written it, to have another repository
 *           mounted. A folder outside counts only if it points back. */
#pragma once

#include "util/err.h"

/* Free of symlinks. They differ only for a linked worktree. */
struct git_layout {
    char *own;    /* holds HEAD and the index */
    char *common; /* holds objects, refs, hooks and config */
};

/* Without a .git in `top`, true and both NULL. */
MUST_USE bool git_layout_find(struct git_layout *layout, const char *top, struct err *e);
void git_layout_free(struct git_layout *layout);
#define OWNED_GIT_LAYOUT __attribute__((cleanup(git_layout_free))) struct git_layout

/* What follows `prefix` in the first line of a small regular file, or NULL. */
char *git_layout_read_line(const char *folder, const char *name, const char *prefix);
