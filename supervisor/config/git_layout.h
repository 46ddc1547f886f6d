/* supervisor/config/git_layout.h - find a work tree's git folders, by reading files only.
 * Trusts:   no file in the work tree. An agent could rewrite .git to name another repository, so as
 *           to have that one mounted in the next run.
 * Promises: a git folder outside the work tree counts only if it points back to the work tree. */
#pragma once

#include "util/err.h"

/* A folder with more names than this in it may not get a HEAD without a question. */
#define GIT_INSPECTED_MAX 2000

/* Both paths are free of symlinks. They differ only for a linked worktree. */
struct git_layout {
    char *own;    /* holds HEAD and the index */
    char *common; /* holds objects, refs, hooks and config */
};

/* `top` is the top folder of the work tree. If it has no .git, the result is true and both paths
 * are NULL. */
MUST_USE bool git_layout_find(struct git_layout *layout, const char *top, struct err *e);
void git_layout_free(struct git_layout *layout);
#define OWNED_GIT_LAYOUT __attribute__((cleanup(git_layout_free))) struct git_layout

/* The checkout that the common folder belongs to. For a bare repository, that folder itself. */
char *git_layout_main_checkout(const char *common);
/* Read the small regular file folder/name, and return the rest of its first line after `prefix`.
 * NULL if it cannot be read or begins otherwise. The caller frees the result. */
char *git_layout_read_line(const char *folder, const char *name, const char *prefix);
/* The mode of folder/name, or 0 if it is missing. A symlink is not followed. */
mode_t git_layout_mode(const char *folder, const char *name);
/* If the absolute `path` ends in a name that git obeys, such as config or a hook's, return the
 * slash after what would be its git folder; else NULL. Only the text of the path is looked at. */
const char *git_layout_find_obeyed(const char *path);
