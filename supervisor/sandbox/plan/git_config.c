/* supervisor/sandbox/plan/git_config.c - plan /etc/gitconfig and /etc/gitignore, which carry the
 * user's name and a few other git settings into the sandbox.
 * Trusts:   no config file that an agent could have written to say which other files are read.
 * Promises: git is not run. Only the settings in the table carried_git_settings are copied, since
 *           others can hold tokens. A file that cannot be read is passed over. */
#include <fcntl.h>
#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/path.h"

#define FILE_BYTES_MAX (1 << 20)
#define FILES_MAX 32 /* which also ends a loop of includes */

USE_TABLE(carried_git_settings);

/* What the config files have said so far. A later value replaces an earlier one, as in git. */
struct user_config {
    const struct plan *plan;
    struct strv carried; /* for each row of carried_git_settings, its text for /etc/gitconfig */
    char *excludes_path;
    bool signs_commits;
    unsigned files_read;
};

struct config_file {
    struct user_config *config;
    const char *path;
    bool agent_can_write;
};

static void read_config(struct user_config *config, const char *path);

/* Reads a file of the host, unless an agent's symlink could have chosen which file that is. */
static bool read_host_file(const struct plan *plan, const char *path, struct symlink_chain *chain,
                           struct buf *text)
{
    return path[0] == '/' && symlink_chain_find(chain, path) && !plan_untrusted_link(plan, chain) &&
           fd_read_file(AT_FDCWD, chain->real, O_NOFOLLOW, FILE_BYTES_MAX, text);
}

/* The absolute form of a path that is written in `file`. */
static char *expand(const struct config_file *file, const char *path)
{
    if (starts_with(path, "~/"))
        return xasprintf("%s/%s", file->config->plan->spec->project->home, path + 2);
    OWNED char *folder = path_parent(file->path);
    return path_join(folder, starts_with(path, "./") ? path + 2 : path);
}

/* Of includeIf's conditions only gitdir can hold: the others depend on the repository's own files,
 * which an agent can write. */
static bool condition_holds(const struct config_file *file, const char *condition)
{
    bool fold = starts_with(condition, "gitdir/i:");
    if (!fold && !starts_with(condition, "gitdir:"))
        return false;
    const char *given = strchr(condition, ':') + 1;
    bool anchored = given[0] == '/' || starts_with(given, "~/") || starts_with(given, "./");
    OWNED char *start = anchored ? expand(file, given) : xasprintf("*/%s", given);
    OWNED char *pattern = xasprintf("%s%s", start, ends_with(start, "/") ? "*" : "");
    const struct project *project = file->config->plan->spec->project;
    OWNED char *git_dir =
        path_join(project->workspace, project->git.own ? project->git.own : ".git");
    return fnmatch(pattern, git_dir, fold ? FNM_CASEFOLD : 0) == 0;
}

static char *format_setting(const char *section, const char *key, const char *value)
{
    OWNED_BUF text = {0};
    buf_printf(&text, "[%s]\n\t%s = \"", section, key);
    for (const char *at = value; *at; at++)
        buf_printf(&text, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
    buf_puts(&text, "\"\n");
    return buf_take(&text);
}

static bool is_true(const char *value)
{
    return *value && strcasecmp(value, "false") != 0 && strcasecmp(value, "no") != 0 &&
           strcasecmp(value, "off") != 0 && !streq(value, "0");
}

static void on_setting(const struct git_setting *setting, void *arg)
{
    const struct config_file *file = arg;
    struct user_config *config = file->config;
    const char *value = setting->value ? setting->value : "true";
    if (!setting->name)
        return;
    TABLE_EACH (row, table_carried_git_settings) {
        if (setting->subsection || !streq(setting->section, row->cells[0]) ||
            strcasecmp(setting->key, row->cells[1]) != 0)
            continue;
        char **text = &config->carried.items[row - table_carried_git_settings];
        free(*text);
        *text = format_setting(row->cells[0], row->cells[1], value);
    }
    if (streq(setting->name, "commit.gpgsign"))
        config->signs_commits = is_true(value);
    /* The workspace may be the user's dotfiles, and the settings below name other files to read. */
    if (file->agent_can_write)
        return;
    if (streq(setting->name, "core.excludesfile")) {
        free(config->excludes_path);
        config->excludes_path = starts_with(value, "~/") ? expand(file, value) : xstrdup(value);
    }
    if (streq(setting->name, "include.path") ||
        (streq(setting->section, "includeif") && streq(setting->key, "path") &&
         setting->subsection && condition_holds(file, setting->subsection))) {
        OWNED char *path = expand(file, value);
        read_config(config, path);
    }
}

static void read_config(struct user_config *config, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    if (config->files_read++ >= FILES_MAX || !read_host_file(config->plan, path, &chain, &text))
        return;
    struct config_file file = {config, path, plan_gated_tree(config->plan, chain.real) != NULL};
    git_config_parse(buf_str(&text), on_setting, &file);
}

static char *in_config_folder(const struct plan *plan, const char *name)
{
    const char *xdg = getenv("XDG_CONFIG_HOME");
    return xdg && *xdg ? path_join(xdg, name)
                       : xasprintf("%s/.config/%s", plan->spec->project->home, name);
}

/* Reads the system's file and the user's global ones, in git's order. */
static void read_all_configs(struct user_config *config)
{
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    OWNED char *modern = in_config_folder(config->plan, "git/config");
    OWNED char *classic = path_join(config->plan->spec->project->home, ".gitconfig");
    if (!getenv("GIT_CONFIG_NOSYSTEM"))
        read_config(config, "/etc/gitconfig");
    read_config(config, chosen ? chosen : modern);
    if (!chosen)
        read_config(config, classic);
}

/* The settings become the sandbox's system configuration, so that the repository's own and
 * `git config --global` still win. */
void plan_git(struct plan *plan)
{
    struct user_config config = {plan, .excludes_path = in_config_folder(plan, "git/ignore")};
    TABLE_EACH (row, table_carried_git_settings)
        strv_add(&config.carried, "");
    read_all_configs(&config);
    OWNED char *excludes_path = config.excludes_path;
    OWNED char *settings = strv_join(&config.carried, "");
    strv_free(&config.carried);

    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF excludes = {0};
    if (read_host_file(plan, excludes_path, &chain, &excludes))
        plan->git_excludes = buf_take(&excludes);
    if (plan_shows(plan, "/etc/gitconfig")) /* the user shared the host's file by name */
        return;
    OWNED char *text =
        xasprintf("# Written by agentsup from the user's git configuration.\n%s%s", settings,
                  plan->git_excludes ? "[core]\n\texcludesFile = /etc/gitignore\n" : "");
    plan_add(plan, ENTRY_FILE, "/etc/gitconfig", text);
    if (plan->git_excludes)
        plan_add(plan, ENTRY_FILE, "/etc/gitignore", plan->git_excludes);
    if (config.signs_commits)
        strv_add(&plan->notices,
                 "commits made in the sandbox will be unsigned: your signing key stays outside");
}
