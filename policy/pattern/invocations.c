#include "policy/pattern/invocations.h"

#include <stdio.h>

#include "policy/pattern/tools.h"
#include "util/path.h"

/* Add an invocation whose arguments are `subcommand`, unless that is NULL, and all after argv[at].
 * Nothing is added if the list is full, or has the same name and path already. */
static void add_invocation(struct invocations *invocations, const char *name, const char *path,
                           const char *subcommand, const struct strv *argv, size_t at)
{
    for (size_t i = 0; i < invocations->count; i++)
        if (streq(invocations->items[i].name, name) && streq(invocations->items[i].path, path))
            return;
    if (invocations->count == COUNT(invocations->items))
        return;
    struct invocation *invocation = &invocations->items[invocations->count++];
    *invocation = (struct invocation){.path = path,
                                      .args = xcalloc(argv->count + 1, sizeof *invocation->args)};
    snprintf(invocation->name, sizeof invocation->name, "%s", name);
    struct arg_reader reader = {.tool = invocation->name};
    if (subcommand)
        invocation->args[invocation->count++] = args_read(&reader, subcommand, NULL);
    while (++at < argv->count) {
        const char *next = at + 1 < argv->count ? argv->items[at + 1] : NULL;
        invocation->args[invocation->count] = args_read(&reader, argv->items[at], next);
        at += invocation->args[invocation->count++].separate;
    }
}

/* Add the program at `path`, whose arguments follow argv[0], and whatever it is told to run. */
static void add_program(struct invocations *invocations, const char *path, const struct strv *argv)
{
    const struct table_row *runner = NULL;
    for (size_t at = 0; invocations->count < COUNT(invocations->items); path = argv->items[at]) {
        char name[NAME_MAX + 1];
        tools_name(name, path);
        if (runner && streq(runner->cells[RUNNER_TYPE], "packages"))
            name[strcspn(name, "@")] = '\0';
        add_invocation(invocations, path_base(path), path, NULL, argv, at);
        add_invocation(invocations, name, path, NULL, argv, at);
        if (tools_git_subcommand(path))
            add_invocation(invocations, "git", path, tools_git_subcommand(path), argv, at);
        runner = tools_find_runner(name);
        at = runner ? tools_find_script(runner, argv, at) : 0;
        if (!at)
            return;
    }
}

void invocations_find(struct invocations *invocations, const struct request *request)
{
    const struct strv *argv = &request->argv;
    const char *invoked = request->invoked ? request->invoked : argv->count ? argv->items[0] : "";
    const char *real = request->path ? request->path : invoked;
    invocations->count = 0;
    if (tools_git_subcommand(invoked) && streq(path_base(real), "git"))
        add_invocation(invocations, "git", real, tools_git_subcommand(invoked), argv, 0);
    else
        add_program(invocations, real, argv);
    if (*invoked && !streq(path_base(invoked), path_base(real)))
        add_program(invocations, invoked, argv);
    else if (*invoked == '/')
        add_invocation(invocations, path_base(invoked), invoked, NULL, argv, 0);
}

void invocations_free(struct invocations *invocations)
{
    while (invocations->count)
        free(invocations->items[--invocations->count].args);
}
