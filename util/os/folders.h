/* util/os/folders.h - make a private folder, and list a folder. */
#pragma once

#include <dirent.h>

#include "util/base.h"

/* Like `mkdir -p`, with mode 0700 for every folder that it makes. Anything that already exists at
 * `path` counts as success, even a file. On failure errno holds the cause. */
MUST_USE bool folders_make(const char *path);

/* The next entry other than "." and "..", or NULL at the end. A NULL listing is empty. */
struct dirent *folders_next(DIR *listing);
void folders_close(DIR **listing);

/* A listing, or NULL, that is closed when it leaves scope. */
#define OWNED_DIR __attribute__((cleanup(folders_close))) DIR
