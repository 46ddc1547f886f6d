/* util/os/folders.h - make a private folder. */
#pragma once

#include "util/base.h"

/* Like `mkdir -p`, with mode 0700 throughout. Whatever is already at `path` counts as success.
 * False leaves the cause in errno. */
MUST_USE bool folders_make(const char *path);
