/* policy/program_name.c - the name by which `by` and `ancestor` know a running program.
 * Trusts:   the path of the executable more than argv, which the process itself can set. Even so
 *           a name is a guard against mistakes and no boundary, since a program can be copied. */
#include <ctype.h>

#include "policy/pattern/args.h"
#include "policy/pattern/tools.h"
#include "policy/policy.h"
#include "util/path.h"

USE_TABLE(runners);
USE_TABLE(multi_call_programs);
USE_TABLE(named_scripts);

/* An interpreter goes by the name of the installed tool that it runs. A loose script such as fix.py
 * is not such a tool. Returns NULL to keep the interpreter's name. */
static char *script_name(const struct table_row *runner, const struct strv *argv)
{
    const char *title = argv->items[0];
    if (!tools_find_runner(path_base(title)) && *title && !strchr("/.", *title))
        return xstrndup(title, strcspn(title, " ")); /* the tool has set its process title */
    size_t at = tools_find_script(runner, argv, 0);
    if (!at)
        return NULL;
    const char *script = argv->items[at];
    if (strchr(path_base(script), '.') && !tools_find_package(script) && !strstr(script, "/bin/"))
        return NULL;
    char name[NAME_MAX + 1];
    tools_name(name, script);
    return xstrdup(name);
}

char *policy_program_name(const char *exe, const struct strv *argv)
{
    const char *called = argv->count ? path_base(argv->items[0]) : "";
    called += *called == '-'; /* a login shell's argv[0] begins with a dash */
    OWNED char *real = xstrdup(exe && *exe ? path_base(exe) : called);
    if (ends_with(real, " (deleted)")) /* as /proc/PID/exe marks a file that was replaced */
        *strrchr(real, ' ') = '\0';
    if (!*called || streq(real, "git"))
        return TAKE(real);
    const struct table_row *runner = table_find(table_runners, real);
    if (runner && streq(runner->cells[RUNNER_TYPE], "shell"))
        return xstrdup(cell_has(runner->cells[RUNNER_NAMES], called) ? called : real);
    if (table_find(table_multi_call_programs, real))
        return xstrdup(called);
    runner = tools_find_runner(real);
    char *script = runner ? script_name(runner, argv) : NULL;
    if (script)
        return script;
    /* A process picks its own argv[0], so argv[0] counts only as the short form of the file's name
     * (vim for vim.basic), or when the file is named by a version number. */
    return xstrdup(strstr(real, called) || isdigit((unsigned char)*real) ? called : real);
}

char *policy_chain_name(const char *exe, const struct strv *argv)
{
    const char *script = argv->count > 1 ? path_base(argv->items[1]) : "";
    if (exe && ends_with(exe, "sh") && table_find(table_named_scripts, script))
        return xstrdup(script);
    OWNED char *name = policy_program_name(exe, argv);
    struct arg_reader reader = {.tool = "git", .subcommand = tools_git_subcommand(name)};
    if (!reader.subcommand && !streq(name, "git"))
        return TAKE(name);
    if (!reader.subcommand && argv->count)
        reader.subcommand = tools_git_subcommand(argv->items[0]);
    for (size_t at = 1; !reader.subcommand && at < argv->count; at++)
        at += args_read(&reader, argv->items[at], argv->items[at + 1]).separate;
    return reader.subcommand ? xasprintf("git %.64s", reader.subcommand) : TAKE(name);
}
