/* supervisor/config/options.h - the options that describe a run, and the policy that they add up
 * to. One table drives the parser and the help text. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"

enum option_set {
    OPTIONS_POLICY, /* those that change what is allowed */
    OPTIONS_RUN,    /* those, and how a run asks its questions */
    OPTIONS_CHECK,  /* the first set, and the circumstances of a request */
};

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

/* argv[0] is skipped. Options end at "--" or at the first other word. */
MUST_USE bool options_parse(struct options *options, enum option_set set, int argc, char **argv,
                            struct err *e);
void options_free(struct options *options);

void options_print_help(enum option_set set);
void options_print_row(const char *name, const char *operands, const char *help);

/* The policy in force: the built-in one, the user's file, the project's, the command line. */
struct policy *options_load_policy(const struct options *options, const struct project *project,
                                   struct err *e);
/* Its two parts, in either order. The built-in one has no settings and denies no connection, so a
 * sandbox can be started without it. */
MUST_USE bool options_add_builtin(struct policy *policy, const struct options *options,
                                  const struct project *project, struct err *e);
MUST_USE bool options_add_layers(struct policy *policy, const struct options *options,
                                 const struct project *project, struct err *e);
