/* supervisor/sandbox/carry/git_config.c - plan /etc/gitconfig and /etc/gitignore, which carry the
 * user's git configuration into the sandbox.
 * Trusts:   no config file that an agent could have written to say which other files are read or
 *           shown.
 * Promises: git is not run. Only the settings that a `follow git` line lists are copied, since
 *           others can hold tokens. A hook or a filter is never dropped: it runs, git fails, or the
 *           run does not start. */
#include <fcntl.h>
#include <fnmatch.h>

#include "supervisor/config/git_config_parse.h"
#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "util/fd.h"
#include "util/path.h"

#define FILE_BYTES_MAX (1 << 20)
#define FILES_MAX 32 /* which also ends a loop of includes */
#define SYSTEM_FILE "/etc/gitconfig"

/* What the config files have said so far. */
struct user_config {
    struct plan *plan;
    struct settings_filter filter;
    struct buf *carried; /* the text of the file that is being made */
    char *excludes_path;
    char *missing_hooks; /* a hooks folder that cannot be shown */
    char *withheld_hook; /* the one that is the reason, or NULL */
    struct git_settings trusted;
    bool has_attributes;
    bool conditional; /* a file is being read whose condition is left to the git inside */
    unsigned files_read;
};

struct config_file {
    struct user_config *config;
    const char *path;
    bool agent_can_write;
};

static void read_config(struct user_config *config, const char *path);

/* Reads a file of the host, unless it is hidden or an agent's symlink could have chosen it. */
static bool read_host_file(struct plan *plan, const char *path, struct symlink_chain *chain,
                           struct buf *text)
{
    if (path[0] != '/' || !symlink_chain_find(chain, path) || plan_hides_chain(plan, chain))
        return false;
    const char *link = plan_link_left_by_any_run(plan, chain);
    if (link) {
        OWNED char *name = plan_short_path(plan, link);
        plan_notice(plan,
                    "git does without %s, since an agent could have made that symlink; name its "
                    "target directly",
                    name);
    }
    return !link && fd_read_file(AT_FDCWD, chain->real, O_NOFOLLOW, FILE_BYTES_MAX, text);
}

/* The absolute form of a path that is written in `file`. */
static char *expand(const struct config_file *file, const char *path)
{
    if (starts_with(path, "~/"))
        return xasprintf("%s/%s", file->config->plan->spec->project->home, path + 2);
    OWNED char *folder = path_parent(file->path);
    return path_join(folder, starts_with(path, "./") ? path + 2 : path);
}

static bool gitdir_matches(const struct config_file *file, const char *condition)
{
    bool fold = starts_with(condition, "gitdir/i:");
    const char *given = strchr(condition, ':') + 1;
    bool anchored = given[0] == '/' || starts_with(given, "~/") || starts_with(given, "./");
    OWNED char *start = anchored ? expand(file, given) : xasprintf("*/%s", given);
    OWNED char *pattern = xasprintf("%s%s", start, ends_with(start, "/") ? "*" : "");
    const struct project *project = file->config->plan->spec->project;
    OWNED char *git_dir =
        path_join(project->workspace, project->git.own ? project->git.own : ".git");
    return fnmatch(pattern, git_dir, fold ? FNM_CASEFOLD : 0) == 0;
}

static void add_quoted(struct buf *text, const char *value)
{
    buf_putc(text, '"');
    for (const char *at = value; *at; at++)
        buf_printf(text, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
    buf_putc(text, '"');
}

void plan_git_setting(struct buf *text, const char *section, const char *subsection,
                      const char *key, const char *value)
{
    buf_printf(text, "[%s%s", section, subsection ? " " : "");
    if (subsection)
        add_quoted(text, subsection);
    buf_printf(text, "]\n\t%s = ", key);
    add_quoted(text, value);
    buf_putc(text, '\n');
}

/* A condition on the branch or the remotes is left to the git inside, with a copy of the file. */
static void include(const struct config_file *file, const char *condition, const char *given)
{
    struct user_config *config = file->config;
    OWNED char *path = expand(file, given);
    if (!condition || starts_with(condition, "gitdir")) {
        if (!condition || gitdir_matches(file, condition))
            read_config(config, path);
        return;
    }
    OWNED_BUF copy = {0};
    OWNED_BUF shown = {0};
    OWNED char *name = xasprintf(SYSTEM_FILE ".%u", config->files_read);
    struct buf *outer = config->carried;
    buf_puts(&shown, condition);
    if (credential_strip_urls(&shown))
        return;
    bool was_conditional = config->conditional;
    config->carried = &copy;
    config->conditional = true;
    read_config(config, path);
    config->carried = outer;
    config->conditional = was_conditional;
    plan_add(config->plan, ENTRY_FILE, name, buf_str(&copy));
    plan_git_setting(outer, "includeIf", condition, "path", name);
}

static void show_named(const struct config_file *file, const char *name, const char *value)
{
    struct user_config *config = file->config;
    bool hooks = streq(name, "core.hookspath");
    if ((hooks || streq(name, "init.templatedir")) && (*value == '/' || starts_with(value, "~/"))) {
        OWNED char *folder = expand(file, value);
        if (!plan_hooks_folder(config->plan, folder, !file->agent_can_write,
                               &config->withheld_hook) &&
            !config->missing_hooks)
            config->missing_hooks = TAKE(folder);
    } else if (!file->agent_can_write) {
        plan_named(config->plan, file->path, name, value);
    }
}

static void carry(const struct config_file *file, const struct git_setting *setting,
                  const char *value)
{
    struct user_config *config = file->config;
    OWNED_BUF text = {0};
    OWNED_BUF name = {0};
    buf_puts(&text, value);
    buf_puts(&name, setting->name);
    if (credential_strip_urls(&name)) {
        strv_add(&config->filter.credentials, name.data);
    } else if (settings_filter_one(&config->filter, setting->name, &text)) {
        plan_git_setting(config->carried, setting->section, setting->subsection, setting->key,
                         buf_str(&text));
        show_named(file, setting->name, buf_str(&text));
    } else if (streq(setting->section, "filter") && setting->subsection) {
        /* Without its command, the filter must fail rather than be skipped. */
        plan_git_setting(config->carried, "filter", setting->subsection, "required", "true");
    }
}

static void on_setting(const struct git_setting *setting, void *arg)
{
    const struct config_file *file = arg;
    struct user_config *config = file->config;
    const char *value = setting->value ? setting->value : "true";
    if (!setting->name)
        return;
    bool includes = streq(setting->name, "include.path") ||
                    (streq(setting->section, "includeif") && streq(setting->key, "path"));
    config->has_attributes |= streq(setting->name, "core.attributesfile");
    /* Whether to sign is harmless, wherever it is written. */
    if ((!file->agent_can_write || streq(setting->key, "gpgsign")) && !config->conditional) {
        strv_add(&config->trusted.names, setting->name);
        strv_add(&config->trusted.values, value);
    }
    if (!includes && !streq(setting->name, "core.excludesfile")) {
        carry(file, setting, value);
    } else if (file->agent_can_write) { /* the workspace may be the user's dotfiles */
        strv_add(&config->filter.unlisted, setting->name);
    } else if (includes) {
        include(file, setting->subsection, value);
    } else {
        free(config->excludes_path);
        config->excludes_path = starts_with(value, "~/") ? expand(file, value) : xstrdup(value);
    }
}

static void read_config(struct user_config *config, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    if (config->files_read++ >= FILES_MAX || !read_host_file(config->plan, path, &chain, &text))
        return;
    struct config_file file = {config, path, plan_agent_can_write(config->plan, chain.real)};
    git_config_parse(buf_str(&text), on_setting, &file);
}

static char *in_config_folder(const struct plan *plan, const char *name)
{
    const char *xdg = getenv("XDG_CONFIG_HOME");
    return xdg && *xdg ? path_join(xdg, name)
                       : xasprintf("%s/.config/%s", plan->spec->project->home, name);
}

/* A git outside /usr, as from conda or Homebrew, has its system file in its own prefix. */
static char *find_system_file(const struct plan *plan)
{
    const char *chosen = getenv("GIT_CONFIG_SYSTEM");
    OWNED char *git = chosen ? NULL : program_find(plan, "git");
    OWNED_SYMLINK_CHAIN chain = {0};
    bool trusted = git && program_resolve_trusted(plan, &chain, git);
    OWNED char *own = trusted ? path_clean(git, "../../etc/gitconfig") : NULL;
    return xstrdup(chosen ? chosen : own && access(own, F_OK) == 0 ? own : SYSTEM_FILE);
}

static void read_variables(struct user_config *config)
{
    const char *count = getenv("GIT_CONFIG_COUNT");
    OWNED_BUF text = {0};
    for (long i = 0; count && i < strtol(count, NULL, 10) && i < FILES_MAX; i++) {
        OWNED char *key_variable = xasprintf("GIT_CONFIG_KEY_%ld", i);
        OWNED char *value_variable = xasprintf("GIT_CONFIG_VALUE_%ld", i);
        OWNED char *section = xstrdup(getenv(key_variable));
        const char *value = getenv(value_variable);
        char *key = section ? strrchr(section, '.') : NULL, *subsection = section;
        if (!key || !value)
            continue;
        *key++ = '\0';
        strsep(&subsection, ".");
        plan_git_setting(&text, section, subsection, key, value);
    }
    git_config_parse(buf_str(&text), on_setting,
                     &(struct config_file){config, "GIT_CONFIG_COUNT", false});
}

/* Reads the system's file and the user's global ones, in git's order. */
static void read_all_configs(struct user_config *config)
{
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    OWNED char *system = find_system_file(config->plan);
    OWNED char *modern = in_config_folder(config->plan, "git/config");
    OWNED char *classic = path_join(config->plan->spec->project->home, ".gitconfig");
    OWNED char *attributes = in_config_folder(config->plan, "git/attributes");
    if (!getenv("GIT_CONFIG_NOSYSTEM"))
        read_config(config, system);
    read_config(config, chosen ? chosen : modern);
    if (!chosen)
        read_config(config, classic);
    read_variables(config);
    if (!config->has_attributes && access(attributes, F_OK) == 0) {
        plan_git_setting(config->carried, "core", NULL, "attributesFile", attributes);
        plan_named(config->plan, "git", "core.attributesfile", attributes);
    }
}

/* The settings become the sandbox's system configuration, so that the repository's own and
 * `git config --global` still win. */
bool plan_git(struct plan *plan, struct err *e)
{
    const struct profile_item *item = profile_find_followed(&plan->spec->settings->profile, "git");
    OWNED_BUF text = {0};
    buf_puts(&text, "# Written by agentsup from the user's git configuration.\n");
    struct user_config config = {plan, .filter = {.only = &item->words, .without = &item->except},
                                 .carried = &text,
                                 .excludes_path = in_config_folder(plan, "git/ignore")};
    read_all_configs(&config);
    OWNED char *excludes_path = config.excludes_path;
    OWNED char *missing_hooks = config.missing_hooks;
    OWNED char *withheld_hook = config.withheld_hook;
    OWNED_FILTER filter = config.filter;
    OWNED_STRV names = config.trusted.names;
    OWNED_STRV values = config.trusted.values;
    if (missing_hooks)
        return err_set(
            e, 0, "git's hooks in %s would be skipped: %s %s; to show it as it is, pass --ro %s",
            missing_hooks, withheld_hook ? withheld_hook : "the folder",
            withheld_hook ? "may hold a credential" : "cannot safely be shown", missing_hooks);

    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF excludes = {0};
    if (read_host_file(plan, excludes_path, &chain, &excludes))
        plan->git_excludes = buf_take(&excludes);
    plan_set_variable(plan, "GIT_CONFIG_SYSTEM", SYSTEM_FILE);
    if (plan_shows(plan, SYSTEM_FILE)) /* the user shared the host's file by name */
        return true;
    if (plan->git_excludes) {
        plan_git_setting(&text, "core", NULL, "excludesFile", "/etc/gitignore");
        plan_add(plan, ENTRY_FILE, "/etc/gitignore", plan->git_excludes);
    }
    const struct sandbox_spec *spec = plan->spec;
    if (spec->plan_services)
        spec->plan_services(spec->services, plan, &(struct git_settings){names, values}, &text);
    plan_add(plan, ENTRY_FILE, SYSTEM_FILE, text.data);
    plan_say_left_out(plan, item, "git's configuration", &filter);
    return true;
}
