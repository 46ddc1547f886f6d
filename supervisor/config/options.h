/* supervisor/config/options.h - what a run's options say. cli/args.c fills the struct in. */
#pragma once

#include "util/strv.h"

/* Start from {0}. The const strings point into argv, and are NULL if the option was not given. */
struct options {
    const char *workspace, *profile;
    const char *worktree; /* the branch to work on */
    const char *command;  /* the program to run, whose name chooses a profile by default */
    bool strict, offline, no_record;
    bool wait_for_answers;  /* --on-ask wait */
    int64_t ask_timeout_ms; /* 0 means that a question never times out */
    /* The options that add policy, in the order given: each one's name, and its value. The value of
     * --policy is a file's path. Every other value is policy text. */
    struct strv policy_flags, policy_values;

    /* Only for `check`: the circumstances of the request. */
    const char *by;         /* the program that makes the call */
    struct strv ancestors;  /* the programs that it runs below */
    unsigned stated, facts; /* the FACT_ bits that --if states, and those of them that hold */

    bool separated;       /* "--" ended the options */
    struct strv operands; /* every word after the options */
    struct strv typed;    /* of a run: its options, and its command up to the agent's name */
};

void options_free(struct options *options);
