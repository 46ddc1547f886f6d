/* supervisor/sandbox/route.h - resolve a host path, and remember each symlink on the way.
 * Where a link lies tells whether an earlier run could have planted it. */
#pragma once

#include <sys/stat.h>

#include "util/strv.h"

struct route {
    char *real;                 /* free of symlinks */
    struct strv links, targets; /* the real place of each link, and its text */
    mode_t mode;                /* of `real`; 0 when it cannot be reached */
};

/* `path` is absolute. On failure errno says why, and `real` is where the path would be. */
bool route_find(struct route *route, const char *path);
void route_free(struct route *route);

#define OWNED_ROUTE __attribute__((cleanup(route_free))) struct route

/* Open a path that must hold no symlink at all. O_CLOEXEC is added. */
int route_open(int dir, const char *path, int flags);
