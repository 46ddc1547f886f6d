#include "policy/pattern/tools.h"

#include <stdio.h>

#include "util/path.h"

USE_TABLE(runners);
USE_TABLE(script_suffixes);
USE_TABLE(entry_point_names);

const struct table_row *tools_find_runner(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    TABLE_EACH (runner, table_runners)
        if (cell_lists(runner->cells[RUNNER_NAMES], name, length))
            return runner;
    return NULL;
}

size_t tools_find_script(const struct table_row *runner, const struct strv *argv, size_t at)
{
    while (++at < argv->count &&
           !cell_has(runner->cells[RUNNER_OPTIONS_WITHOUT_SCRIPT], argv->items[at])) {
        if (cell_has(runner->cells[RUNNER_OPTIONS_WITH_VALUE], argv->items[at]))
            at++;
        else if (argv->items[at][0] != '-')
            return at;
    }
    return 0;
}

const char *tools_find_package(const char *path)
{
    const char *package = NULL;
    for (const char *at = path; (at = strstr(at, "node_modules/"));)
        package = at += strlen("node_modules/");
    if (package && *package == '@' && strchr(package, '/')) /* @scope/name */
        package = strchr(package, '/') + 1;
    return package;
}

void tools_name(char name[static NAME_MAX + 1], const char *path)
{
    snprintf(name, NAME_MAX + 1, "%s", path_base(path));
    char *dot = strrchr(name, '.');
    if (!dot || dot == name || !table_find(table_script_suffixes, dot))
        return;
    *dot = '\0';
    if (ends_with(name, "-cli"))
        name[strlen(name) - strlen("-cli")] = '\0';
    const char *package = tools_find_package(path);
    if (package && table_find(table_entry_point_names, name))
        snprintf(name, NAME_MAX + 1, "%.*s", (int)strcspn(package, "/"), package);
}

const char *tools_git_subcommand(const char *path)
{
    const char *base = path_base(path);
    return starts_with(base, "git-") && base[4] ? base + 4 : NULL;
}
