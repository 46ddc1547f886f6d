/* supervisor/config/symlink_chain.h - resolve a host path, and remember each symlink on the way.
 * A caller can then check where each link lies, and so whether an earlier run could have made it.
 */
#pragma once

#include <sys/stat.h>

#include "util/strv.h"

struct symlink_chain {
    char *real;                 /* where the path leads, free of symlinks */
    struct strv links, targets; /* the real path of each link, and what the link says */
    mode_t mode;                /* the mode of `real`, or 0 if it cannot be reached */
};

/* `path` is absolute. On failure errno says why, and `real` is where the path would lead if
 * the missing names existed. Free the chain after a failure too. */
bool symlink_chain_find(struct symlink_chain *chain, const char *path);
void symlink_chain_free(struct symlink_chain *chain);

#define OWNED_SYMLINK_CHAIN __attribute__((cleanup(symlink_chain_free))) struct symlink_chain

/* Open a path that must hold no symlink at all. O_CLOEXEC is added. */
int symlink_chain_open(int dir, const char *path, int flags);
