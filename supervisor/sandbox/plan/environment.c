/* supervisor/sandbox/plan/environment.c - plan the command's variables, starting from none. */
#include <unistd.h>

#include "supervisor/sandbox/plan/program.h"
#include "util/path.h"

/* Copied from the host when it has them. */
static const char *const inherited[] = {"LANG",
                                        "LANGUAGE",
                                        "LC_ALL",
                                        "LC_COLLATE",
                                        "LC_CTYPE",
                                        "LC_MESSAGES",
                                        "LC_MONETARY",
                                        "LC_NUMERIC",
                                        "LC_TIME",
                                        "TZ",
                                        "NO_COLOR",
                                        "GIT_AUTHOR_NAME",
                                        "GIT_AUTHOR_EMAIL",
                                        "GIT_COMMITTER_NAME",
                                        "GIT_COMMITTER_EMAIL"};

static const char *const standard_path[] = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
                                            "/usr/bin",        "/sbin",          "/bin"};

/* A NULL value changes nothing. */
static void set(struct strv *env, const char *name, const char *value)
{
    if (!value)
        return;
    char *pair = xasprintf("%s=%s", name, value);
    for (size_t i = 0; i < env->count; i++) {
        if (strncmp(env->items[i], pair, strlen(name) + 1) == 0) {
            free(env->items[i]);
            env->items[i] = pair;
            return;
        }
    }
    strv_add_owned(env, pair);
}

/* Each is NAME=VALUE, or NAME for the host's value. */
static void set_all(struct strv *env, const struct strv *list)
{
    for (size_t i = 0; i < list->count; i++) {
        OWNED char *name = xstrdup(list->items[i]);
        char *value = name;
        strsep(&value, "=");
        set(env, name, value ? value : getenv(name));
    }
}

static void add_if_seen(struct plan *plan, struct strv *folders, const char *given)
{
    OWNED char *folder = path_clean("/", given);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (strv_has(folders, folder) || !symlink_chain_find(&chain, folder))
        return;
    if (!strv_has(&plan->program_folders, folder) &&
        !strv_has(&plan->program_folders, chain.real) && !plan_shows(plan, chain.real))
        return;
    plan_add_links(plan, &chain);
    strv_add(folders, folder);
}

/* The host's order, less what the sandbox cannot see. */
static char *make_path(struct plan *plan)
{
    OWNED_STRV folders = {0};
    OWNED char *list = xstrdup(getenv("PATH"));
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));)
        if (folder[0] == '/')
            add_if_seen(plan, &folders, folder);
    for (size_t i = 0; i < COUNT(standard_path); i++)
        add_if_seen(plan, &folders, standard_path[i]);
    return strv_join(&folders, ":");
}

bool plan_environment(struct plan *plan, struct err *e)
{
    (void)e;
    const struct sandbox_spec *spec = plan->spec;
    struct strv *env = &plan->env;
    OWNED char *path = make_path(plan);
    toolchain_free_caches(plan);
    strv_extend(env, &plan->tool_env);
    set(env, "PATH", path);
    set(env, "HOME", spec->project->home);
    set(env, "PWD", spec->project->cwd);
    set(env, "USER", plan->user);
    set(env, "LOGNAME", plan->user);
    set(env, "SHELL", plan->shell);
    set(env, "TERM", spec->pty_size ? "xterm-256color" : "dumb");
    set(env, "COLORTERM", spec->pty_size ? "truecolor" : NULL);
    for (size_t i = 0; i < COUNT(inherited); i++)
        set(env, inherited[i], getenv(inherited[i]));

    set_all(env, &spec->settings->env);
    if (spec->secrets)
        set_all(env, &spec->secrets->env);
    return true;
}
