/* supervisor/git/helper/command.h - a git command line, taken apart. */
#pragma once

#include <git2.h>

#include "util/strv.h"

struct command {
    char *cwd, *top; /* after -C; and the work tree around it */
    const char *name;
    struct strv options; /* "-f" and "--force": one each, without values */
    struct strv operands;
    size_t before_dashes; /* how many operands came before "--" */
    bool has_dashes;
    bool configured; /* -c or --config-env set something about remotes */
};

/* False when the repository that it acts on is not known. Free it either way. */
MUST_USE bool command_parse(struct command *c, const char *cwd, char **argv);
/* Either may be absent. A long option can be abbreviated. */
bool command_has(const struct command *c, char letter, const char *name);
/* The operands from `first` on, or else the current folder, relative to the work tree. Left empty
 * for everything, and for what libgit2 cannot match: too much is shown rather than too little. */
void command_pathspec(const struct command *c, size_t first, struct strv *pathspec);
void command_free(struct command *c);

/* push.c: where a push goes and what it can destroy there, or NULL. */
char *push_describe(git_repository *repo, const struct command *c);
