/* supervisor/git/helper/command.h - split a git command line into subcommand, options and operands.
 * What is known of git's syntax is in policy/tables/git_at_risk.table. */
#pragma once

#include "policy/tables/table.h"
#include "util/strv.h"

/* The cells of the table [git_subcommands], after the name. */
enum {
    COLUMN_AT_RISK = 1,
    COLUMN_OPERANDS,
    COLUMN_VALUE_OPTIONS,
    COLUMN_FORCES,
};

struct command {
    char *cwd;                   /* after any -C */
    char *top;                   /* of the work tree around `cwd` */
    const char *name;            /* of the subcommand */
    const struct table_row *row; /* the subcommand's row */
    struct strv options;         /* without values, and one an item: "-fd" gives "-f" and "-d" */
    struct strv operands;
    size_t before_dashes;      /* how many operands came before any "--" */
    const char *forced_branch; /* the value of -B, -C or --force-create, or NULL */
    bool has_dashes;
    bool sets_remote; /* -c or --config-env may have changed where a push goes */
};

/* False if it is unknown which repository the command acts on. Call command_free either way. */
MUST_USE bool command_parse(struct command *c, const char *cwd, char **argv);
/* Whether one of `names`, such as "-d --delete", was given. A long option may be abbreviated. */
bool command_has(const struct command *c, const char *names);
/* Add the operands from index `first` on, or the current folder if there are none, relative to the
 * work tree. An empty pathspec matches every file. It is also left empty if libgit2 could not match
 * some operand as git does, since it is better to show too much than too little. */
void command_pathspec(const struct command *c, size_t first, struct strv *pathspec);
void command_free(struct command *c);
