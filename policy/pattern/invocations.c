#include "policy/pattern/invocations.h"

#include <ctype.h>
#include <stdio.h>

#include "policy/policy.h"
#include "policy/tables/table.h"
#include "util/path.h"

USE_TABLE(named_scripts);

#define SHELLS "sh bash dash zsh ksh mksh ash"
#define MULTI_CALL "busybox toybox coreutils rustup"

/* A program that runs the one named by its first operand. */
static const struct runner {
    const char *names;  /* without a version number */
    const char *valued; /* options that take the next word */
    const char *direct; /* options after which there is no script */
    bool packages;      /* the operand may end in @version */
} runners[] = {
    {"node nodejs", "-r --require --import --loader -C --conditions", "-e --eval -p --print -pe",
     false},
    {"python pypy", "-W -X", "-c", false},
    {"ruby perl", "-I -r", "-e -E -pe -ne", false},
    {"php", "-d -c", "-r", false},
    {SHELLS, "-o -O +o --rcfile", "-c -lc -ec -ic -xc -s", false},
    {"busybox toybox", "", "", false},
    {"npx pnpx bunx uvx", "-p --package --from --with --registry", "-c --call", true},
};

static bool among(const char *list, const char *word)
{
    return args_listed(list, word, strlen(word));
}

static const struct runner *find_runner(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    for (size_t i = 0; i < COUNT(runners); i++)
        if (args_listed(runners[i].names, name, length))
            return &runners[i];
    return NULL;
}

/* The index of the script that a runner at argv[at] is given, or 0. */
static size_t find_script(const struct runner *runner, const struct strv *argv, size_t at)
{
    while (++at < argv->count && !among(runner->direct, argv->items[at])) {
        if (among(runner->valued, argv->items[at]))
            at++;
        else if (argv->items[at][0] != '-')
            return at;
    }
    return 0;
}

/* The package that a path lies in, below its last node_modules, or NULL. */
static const char *find_package(const char *path)
{
    const char *package = NULL;
    for (const char *at = path; (at = strstr(at, "node_modules/"));)
        package = at += strlen("node_modules/");
    if (package && *package == '@' && strchr(package, '/'))
        package = strchr(package, '/') + 1;
    return package;
}

/* npm for npm-cli.js, and vercel for node_modules/vercel/dist/index.js. */
static void tool_name(char name[static NAME_MAX + 1], const char *path)
{
    snprintf(name, NAME_MAX + 1, "%s", path_base(path));
    char *dot = strrchr(name, '.');
    if (!dot || dot == name || !among(".js .cjs .mjs .py .rb .pl .phar", dot))
        return;
    *dot = '\0';
    if (ends_with(name, "-cli"))
        name[strlen(name) - strlen("-cli")] = '\0';
    const char *package = find_package(path);
    if (package && among("index cli main bin run", name))
        snprintf(name, NAME_MAX + 1, "%.*s", (int)strcspn(package, "/"), package);
}

/* git-push stands for git push. */
static const char *dashed_subcommand(const char *path)
{
    const char *base = path_base(path);
    return starts_with(base, "git-") && base[4] ? base + 4 : NULL;
}

static bool has_invocation(const struct invocations *invocations, const char *name,
                           const char *path)
{
    for (size_t i = 0; i < invocations->count; i++)
        if (streq(invocations->items[i].name, name) && streq(invocations->items[i].path, path))
            return true;
    return false;
}

static void add_invocation(struct invocations *invocations, const char *name, const char *path,
                           const char *subcommand, const struct strv *argv, size_t at)
{
    if (invocations->count == COUNT(invocations->items) || has_invocation(invocations, name, path))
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
    const struct runner *runner = NULL;
    for (size_t at = 0; invocations->count < COUNT(invocations->items); path = argv->items[at]) {
        char name[NAME_MAX + 1];
        tool_name(name, path);
        if (runner && runner->packages)
            name[strcspn(name, "@")] = '\0';
        add_invocation(invocations, path_base(path), path, NULL, argv, at);
        add_invocation(invocations, name, path, NULL, argv, at);
        if (dashed_subcommand(path))
            add_invocation(invocations, "git", path, dashed_subcommand(path), argv, at);
        runner = find_runner(name);
        at = runner ? find_script(runner, argv, at) : 0;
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
    if (dashed_subcommand(invoked) && streq(path_base(real), "git"))
        add_invocation(invocations, "git", real, dashed_subcommand(invoked), argv, 0);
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

/* An interpreter goes by the name of the installed tool that it runs. A loose script such as
 * fix.py is not one. Returns NULL to keep the interpreter's name. */
static char *script_name(const struct runner *runner, const struct strv *argv)
{
    const char *title = argv->items[0];
    if (!find_runner(path_base(title)) && *title && !strchr("/.", *title))
        return xstrndup(title, strcspn(title, " ")); /* it set its process title */
    size_t at = find_script(runner, argv, 0);
    if (!at)
        return NULL;
    const char *script = argv->items[at];
    if (strchr(path_base(script), '.') && !find_package(script) && !strstr(script, "/bin/"))
        return NULL;
    char name[NAME_MAX + 1];
    tool_name(name, script);
    return xstrdup(name);
}

char *policy_program_name(const char *exe, const struct strv *argv)
{
    const char *called = argv->count ? path_base(argv->items[0]) : "";
    called += *called == '-'; /* a login shell */
    OWNED char *real = xstrdup(exe && *exe ? path_base(exe) : called);
    if (ends_with(real, " (deleted)"))
        *strrchr(real, ' ') = '\0';
    if (!*called || streq(real, "git"))
        return TAKE(real);
    if (among(SHELLS, real))
        return xstrdup(among(SHELLS, called) ? called : real);
    if (among(MULTI_CALL, real))
        return xstrdup(called);
    const struct runner *runner = find_runner(real);
    char *script = runner ? script_name(runner, argv) : NULL;
    if (script)
        return script;
    /* A process picks its own argv[0], so that counts only as the short form of the file's name
     * (vim for vim.basic), or when the file is named by a version number. */
    return xstrdup(strstr(real, called) || isdigit((unsigned char)*real) ? called : real);
}

char *policy_chain_name(const char *exe, const struct strv *argv)
{
    const char *script = argv->count > 1 ? path_base(argv->items[1]) : "";
    if (exe && ends_with(exe, "sh") && table_find(table_named_scripts, script))
        return xstrdup(script);
    OWNED char *name = policy_program_name(exe, argv);
    struct arg_reader reader = {.tool = "git", .subcommand = dashed_subcommand(name)};
    if (!reader.subcommand && !streq(name, "git"))
        return TAKE(name);
    if (!reader.subcommand && argv->count)
        reader.subcommand = dashed_subcommand(argv->items[0]);
    for (size_t at = 1; !reader.subcommand && at + 1 <= argv->count; at++)
        at += args_read(&reader, argv->items[at], argv->items[at + 1]).separate;
    return reader.subcommand ? xasprintf("git %.64s", reader.subcommand) : TAKE(name);
}
