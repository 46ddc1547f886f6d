/* util/path.h - paths as text. Nothing here touches the file system. */
#pragma once

#include "util/base.h"

/* What follows `folder/` in path: "" for the folder itself, NULL when path lies elsewhere.
 * Both must be clean. */
const char *path_below(const char *path, const char *folder);
const char *path_base(const char *path);
char *path_parent(const char *path);
/* An absolute `name` stands for itself. */
char *path_join(const char *folder, const char *name);
/* path_join, then drop ".", "..", doubled and trailing slashes. `folder` is absolute. */
char *path_clean(const char *folder, const char *name);
