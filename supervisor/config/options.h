/* supervisor/config/options.h - what a run's options say. cli/args.c fills the struct in. */
#pragma once

#include "util/strv.h"

/* One option that adds to the command line's layer of policy. */
struct policy_source {
    const char *flag; /* names the source in errors and in `agentsup policy` */
    char *text;       /* policy lines, or NULL */
    const char *file; /* the file that holds the lines, if `text` is NULL */
};

/* Start from {0}. The const strings point into argv, and are NULL if the option was not given. */
struct options {
    const char *workspace, *profile;
    const char *worktree; /* the branch to work on */
    const char *command;  /* the program to run, whose name chooses a profile by default */
    bool strict, offline, no_record;
    bool wait_for_answers;         /* --on-ask wait */
    int64_t ask_timeout_ms;        /* 0 means that a question never times out */
    struct policy_source *sources; /* in the order given */
    size_t source_count;

    /* Only for `check`: the circumstances of the request. */
    const char *by;         /* the program that makes the call */
    struct strv ancestors;  /* the programs that it runs below */
    unsigned stated, facts; /* the FACT_ bits that --if states, and those of them that hold */

    bool separated;       /* "--" ended the options */
    struct strv operands; /* every word after the options */
};

void options_free(struct options *options);
