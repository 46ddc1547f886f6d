#include "supervisor/gate/call/installed.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/statvfs.h>

#include "policy/pattern/tools.h"
#include "supervisor/gate/call/resolve.h"
#include "util/fd.h"
#include "util/path.h"

USE_TABLE(general_programs);
USE_TABLE(careful_git_commands);
USE_TABLE(dependency_paths);

/* What the host has installed is on a read-only mount. */
static bool is_installed(const struct context *context, int file)
{
    struct statvfs fs;
    if (file < 0 || fstatvfs(file, &fs) < 0)
        return false;
    OWNED char *path = fs.f_flag & ST_RDONLY ? NULL : resolve_fd(context, file);
    return (fs.f_flag & ST_RDONLY) || (path && table_matches(table_dependency_paths, path, 0));
}

static int open_from_cwd(const struct call *call, const char *name)
{
    OWNED char *cwd = caller_cwd(call->caller);
    OWNED char *path = path_join(cwd, name);
    return fd_openat2(call->context->sandbox->root, path, O_PATH, 0,
                      RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

/* Python looks for a module in the current folder first. */
static bool is_loose_module(const struct call *call, const char *module)
{
    int length = (int)strcspn(module, ".");
    OWNED char *package = xasprintf("%.*s/__init__.py", length, module);
    OWNED char *file = xasprintf("%.*s.py", length, module);
    OWNED_FD as_package = open_from_cwd(call, package);
    OWNED_FD as_file = open_from_cwd(call, file);
    return as_package >= 0 || as_file >= 0;
}

/* The cells of a row in careful_git_commands. */
enum {
    CAREFUL_LETTERS = 1,
    CAREFUL_LONG_OPTIONS,
    CAREFUL_OPERANDS
};

/* git has left the folder in which its operands were typed, so it is enough that the word occurs in
 * the path of the file that git is at. */
static bool may_be_path(const struct call *call, const char *word)
{
    OWNED char *name = path_clean("/", word);
    OWNED char *part = xasprintf("%s/", name);
    OWNED char *file = xasprintf("/%s/", call->names[0].path ? call->names[0].path : "");
    return strchr("./", *word) || strpbrk(word, "*?[:") || strstr(file, part);
}

static bool may_discard(const struct call *call, const struct table_row *row, const char *word)
{
    if (word[0] == '-' && word[1] != '-')
        return strpbrk(word, row->cells[CAREFUL_LETTERS]);
    if (word[0] == '-') { /* git takes an abbreviation too */
        OWNED char *options = xasprintf(" %s", row->cells[CAREFUL_LONG_OPTIONS]);
        OWNED char *given = xasprintf(" %.*s", (int)strcspn(word, "="), word);
        return strstr(options, given);
    }
    return streq(row->cells[CAREFUL_OPERANDS], "no-paths") && may_be_path(call, word);
}

static bool is_careful_git(const struct call *call)
{
    const struct caller *caller = call->caller;
    const char *command = strchr(caller->chain.items[0], ' ');
    const struct table_row *row =
        command ? table_find(table_careful_git_commands, ++command) : NULL;
    if (!row)
        return false;
    bool begun = ends_with(caller->argv.items[0], command);
    for (size_t i = 1; i < caller->argv.count; i++) {
        if (begun && may_discard(call, row, caller->argv.items[i]))
            return false;
        begun |= streq(caller->argv.items[i], command);
    }
    return true;
}

static bool examine(const struct call *call)
{
    const struct caller *caller = call->caller;
    const struct strv *argv = &caller->argv;
    const char *name = caller->chain.items[0];
    if (tools_find_runner(name) || table_matches(table_general_programs, name, 0))
        return false;
    /* A tool that has set its process title no longer shows its script. */
    const struct table_row *runner = tools_find_runner(path_base(argv->items[0]));
    size_t script = runner ? tools_find_script(runner, argv, 0) : 0;
    if (script && streq(argv->items[script - 1], "-m"))
        return !is_loose_module(call, argv->items[script]);
    OWNED_FD file = script ? open_from_cwd(call, argv->items[script])
                           : openat(caller->proc, "exe", O_PATH | O_CLOEXEC);
    return is_installed(call->context, file);
}

bool installed_tool_is_caller(const struct call *call)
{
    struct caller *caller = call->caller;
    if (caller_runs(caller, "git"))
        return call->type == CALL_UNLINK && is_careful_git(call);
    if (!caller->tool.known)
        caller->tool.holds = examine(call);
    caller->tool.known = true;
    return caller->tool.holds;
}
