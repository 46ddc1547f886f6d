/* supervisor/config/symlink_chain.h - resolve a host path, and remember each symlink on the way.
 * Where a link lies tells whether an earlier run could have planted it. */
#pragma once

#include <sys/stat.h>

#include "util/strv.h"

struct symlink_chain {
    char *real;                 /* free of symlinks */
    struct strv links, targets; /* the real place of each link, and its text */
    mode_t mode;                /* of `real`; 0 when it cannot be reached */
};

/* `path` is absolute. On failure errno says why, and `real` is where the path would be. */
bool symlink_chain_find(struct symlink_chain *trail, const char *path);
void symlink_chain_free(struct symlink_chain *trail);

#define OWNED_SYMLINK_CHAIN __attribute__((cleanup(symlink_chain_free))) struct symlink_chain

/* Open a path that must hold no symlink at all. O_CLOEXEC is added. */
int symlink_chain_open(int dir, const char *path, int flags);
