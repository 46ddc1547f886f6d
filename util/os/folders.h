/* util/os/folders.h - make a private folder. */
#pragma once

#include "util/base.h"

/* Like `mkdir -p`, with mode 0700 for every folder that it makes. Anything that already exists at
 * `path` counts as success, even a file. On failure errno holds the cause. */
MUST_USE bool folders_make(const char *path);
