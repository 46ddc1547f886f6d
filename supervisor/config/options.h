/* supervisor/config/options.h - what the options of a run say. supervisor/cli/args.c fills it in.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/strv.h"

/* A piece of the command line's policy layer. */
struct policy_source {
    const char *flag;
    char *text; /* policy lines, or NULL */
    char *file; /* else where to read them */
};

/* Start from {0}. It borrows from argv. */
struct options {
    const char *workspace;
    const char *worktree; /* its branch, or NULL */
    const char *profile;  /* --profile, or NULL */
    const char *command;  /* whose name chooses the profile otherwise; or NULL */
    bool strict, offline, no_record;
    bool wait_for_answers;  /* --on-ask wait */
    int64_t ask_timeout_ms; /* 0: never */
    struct policy_source *sources;
    size_t source_count;
    const char *by;         /* check: the calling program, */
    struct strv ancestors;  /* those above it, */
    unsigned stated, facts; /* the facts that --if states, and which of them hold */
    bool separated;         /* "--" ended the options */
    struct strv operands;   /* every word after the options */
};

void options_free(struct options *options);
