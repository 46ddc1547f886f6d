/* policy/pattern/invocations.h - list the programs that one command line stands for.
 * `node /usr/bin/npx vercel rm` invokes node, npx and vercel, and an exec rule may match any of the
 * three. A program that was reached through a symlink is listed under both names. */
#pragma once

#include <limits.h>

#include "policy/pattern/args.h"
#include "policy/types/request.h"

struct invocation {
    char name[NAME_MAX + 1];
    const char *path; /* as the command line wrote it */
    struct arg *args; /* the arguments after the program */
    size_t count;
};

struct invocations {
    struct invocation items[12]; /* the outermost first */
    size_t count;
};

/* The result borrows the strings of the exec request. Release it with invocations_free. */
void invocations_find(struct invocations *invocations, const struct request *request);
void invocations_free(struct invocations *invocations);
