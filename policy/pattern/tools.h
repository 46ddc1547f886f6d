/* policy/pattern/tools.h - tell which tool a path stands for, and which script an interpreter is
 * told to run. The knowledge is in policy/tables/commands.table. Nothing here looks at a file. */
#pragma once

#include <limits.h>

#include "policy/tables/table.h"
#include "util/strv.h"

/* The cells of a row of the table [runners]. A runner is a program, such as node, sh or npx, that
 * runs what its first operand names. */
enum {
    RUNNER_NAMES,
    RUNNER_OPTIONS_WITH_VALUE,
    RUNNER_OPTIONS_WITHOUT_SCRIPT,
    RUNNER_TYPE
};

/* The runner with this name, which may end in a version number; or NULL. */
const struct table_row *tools_find_runner(const char *name);
/* The index in argv of the script that the runner at argv[at] is given, or 0. */
size_t tools_find_script(const struct table_row *runner, const struct strv *argv, size_t at);
/* The rest of `path` from the name of its package in the last node_modules on, or NULL. */
const char *tools_find_package(const char *path);
/* The tool's name: npm for npm-cli.js, and vercel for node_modules/vercel/dist/index.js. */
void tools_name(char name[static NAME_MAX + 1], const char *path);
/* "push" for a path that ends in git-push, which stands for `git push`; or NULL. */
const char *tools_git_subcommand(const char *path);
