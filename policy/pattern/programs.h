/* policy/pattern/programs.h - which programs a command line stands for.
 * `node /usr/bin/npx vercel rm` is a command of node, of npx and of vercel: three views. */
#pragma once

#include <limits.h>

#include "policy/pattern/args.h"
#include "policy/types/request.h"

struct view {
    char name[NAME_MAX + 1];
    const char *path; /* as it was written */
    struct arg *args; /* what follows the program */
    size_t count;
};

struct views {
    struct view items[12]; /* the outermost first */
    size_t count;
};

/* The views point into the request. */
void programs_views(struct views *views, const struct request *request);
void programs_free(struct views *views);
