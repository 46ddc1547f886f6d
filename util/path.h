/* util/path.h - paths as text. Nothing here touches the file system. */
#pragma once

#include "util/base.h"

/* What follows `folder/` in `path`: "" for the folder itself, NULL when `path` lies elsewhere. Both
 * must be in the form that path_clean gives. */
const char *path_below(const char *path, const char *folder);
/* For showing: what follows `folder/`, or else all of `path`. */
const char *path_shortened(const char *path, const char *folder);
/* What follows the last slash. */
const char *path_base(const char *path);
/* Whether the absolute `path` is a .git or lies in one. */
bool path_is_in_dot_git(const char *path);
/* What precedes the last slash, or "." without one. This and the functions below return a new
 * string, which the caller frees. */
char *path_parent(const char *path);
/* `folder/name`, or `name` alone if it is absolute. */
char *path_join(const char *folder, const char *name);
/* path_join, then drop ".", "..", doubled and trailing slashes. `folder` is absolute. */
char *path_clean(const char *folder, const char *name);
