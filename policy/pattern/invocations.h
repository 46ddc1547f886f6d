/* policy/pattern/invocations.h - which programs a command line stands for.
 * `node /usr/bin/npx vercel rm` is a command of node, of npx and of vercel: three views. */
#pragma once

#include <limits.h>

#include "policy/pattern/args.h"
#include "policy/types/request.h"

struct invocation {
    char name[NAME_MAX + 1];
    const char *path; /* as it was written */
    struct arg *args; /* what follows the program */
    size_t count;
};

struct invocations {
    struct invocation items[12]; /* the outermost first */
    size_t count;
};

/* The views point into the request. */
void invocations_find(struct invocations *invocations, const struct request *request);
void invocations_free(struct invocations *invocations);
