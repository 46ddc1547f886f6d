/* supervisor/sandbox/carry/git_config.c - plan /etc/gitconfig and /etc/gitignore, which carry the
 * user's git configuration into the sandbox.
 * Trusts:   no config file that an agent could have written to say which other files are read or
 *           shown.
 * Promises: git is not run. Only the settings that a `follow git` line lists are copied, since
 *           others can hold tokens. A hook or a filter is never dropped: it runs, git fails, or the
 *           run does not start. */
#include <fcntl.h>

#include "supervisor/config/git_config_parse.h"
#include "supervisor/sandbox/carry/git_setup.h"
#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "util/fd.h"
#include "util/path.h"

#define EXCLUDES_FILE "/etc/gitignore"

/* What the config files have said so far. */
struct user_config {
    struct plan *plan;
    struct settings_filter filter;
    struct buf *carried; /* the text of the file that is being made */
    char *excludes_path; /* the last that has no condition */
    char *gate_excludes; /* the file that is sure to apply in every gated tree, or NULL */
    char *missing_hooks; /* a hooks folder that cannot be shown */
    char *withheld_hook; /* the one that is the reason, or NULL */
    struct git_settings trusted;
    struct git_identity identity;
    struct strv conditions; /* of the includes that led to the file that is being read */
    bool has_attributes;
    unsigned files_read, files_made;
};

struct config_file {
    struct user_config *config;
    const char *path, *real;
    enum git_reach reach;
    bool global; /* `git config --global` reads it */
    bool agent_can_write;
};

static void read_config(struct config_file file);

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
    return !link && fd_read_file(AT_FDCWD, chain->real, O_NOFOLLOW, GIT_FILE_BYTES_MAX, text);
}

/* The absolute form of a path that is written in `file`. */
static char *expand(const struct config_file *file, const char *path)
{
    if (starts_with(path, "~/"))
        return xasprintf("%s/%s", file->config->plan->spec->project->home, path + 2);
    OWNED char *folder = path_parent(file->path);
    return path_join(folder, starts_with(path, "./") ? path + 2 : path);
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

static bool has_room(struct user_config *config, const char *path)
{
    if (config->files_read++ == GIT_FILES_MAX) {
        OWNED char *name = plan_short_path(config->plan, path);
        plan_notice(config->plan, "git does without %s and later files, since only %d come in",
                    name, GIT_FILES_MAX);
    }
    return config->files_read <= GIT_FILES_MAX;
}

/* A path that an agent could have chosen is never read in. The git inside reads it if it can, so
 * the result is where it leads, or NULL. */
static char *leave_to_git(const struct config_file *file, const char *path)
{
    struct plan *plan = file->config->plan;
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path) || plan_hides_chain(plan, &chain))
        return NULL;
    if (plan_shows(plan, chain.real))
        return TAKE(chain.real);
    named_say_missing(plan, file->path, path);
    return NULL;
}

static void include_file(const struct config_file *file, const char *given, enum git_reach reach)
{
    struct user_config *config = file->config;
    OWNED char *path = expand(file, given);
    if (!file->agent_can_write) {
        read_config((struct config_file){config, path, .reach = reach});
        return;
    }
    OWNED char *real = has_room(config, path) ? leave_to_git(file, path) : NULL;
    if (!real)
        return;
    plan_git_setting(config->carried, "include", NULL, "path", real);
    /* That file may override these, now or during the run. */
    git_identity_clear(&config->identity);
    free(TAKE(config->gate_excludes));
}

/* The condition is left to the git inside, with a copy of the file. */
static void include_if(const struct config_file *file, const char *given_condition,
                       const char *given)
{
    struct user_config *config = file->config;
    OWNED char *folder = path_parent(file->real);
    OWNED char *condition = NULL;
    OWNED_BUF shown = {0};
    enum git_reach reach =
        git_condition_translate(config->plan, folder, given_condition, &condition);
    buf_puts(&shown, condition);
    if (reach == REACH_NONE || credential_strip_urls(&shown))
        return;
    OWNED_BUF copy = {0};
    OWNED char *name = xasprintf(GIT_SYSTEM_FILE ".%u", config->files_made++);
    struct buf *outer = config->carried;
    config->carried = &copy;
    strv_add(&config->conditions, condition);
    include_file(file, given, reach < file->reach ? reach : file->reach);
    config->conditions.count--;
    free(TAKE(config->conditions.items[config->conditions.count]));
    config->carried = outer;
    if (!copy.len)
        return;
    plan_add(config->plan, ENTRY_FILE, name, copy.data);
    plan_git_setting(outer, "includeIf", condition, "path", name);
}

/* Copies the host's ignore rules at `path` to `inside`, and returns them or NULL. */
static char *copy_excludes(struct plan *plan, const char *path, const char *inside)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    if (!path || !read_host_file(plan, path, &chain, &text))
        return NULL;
    if (inside)
        plan_add(plan, ENTRY_FILE, inside, buf_str(&text));
    return buf_take(&text);
}

static void carry_excludes(const struct config_file *file, const char *value)
{
    struct user_config *config = file->config;
    OWNED char *path = starts_with(value, "~/") ? expand(file, value) : xstrdup(value);
    OWNED char *inside = NULL;
    bool copied = *path == '/' && !file->agent_can_write;
    if (!copied) {
        inside = *path == '/' ? leave_to_git(file, path) : xstrdup(path);
    } else if (config->conditions.count) {
        inside = xasprintf(EXCLUDES_FILE ".%u", config->files_made++);
        free(copy_excludes(config->plan, path, inside));
    } else {
        inside = xstrdup(EXCLUDES_FILE);
        free(config->excludes_path);
        config->excludes_path = xstrdup(path);
    }
    plan_git_setting(config->carried, "core", NULL, "excludesFile", inside ? inside : "");
    free(config->gate_excludes);
    config->gate_excludes = copied && file->reach == REACH_ALL ? TAKE(path) : NULL;
}

/* Nothing is shown for the sake of another project. */
static void show_named(const struct config_file *file, const char *name, const char *value)
{
    struct user_config *config = file->config;
    bool ours = file->reach > REACH_OTHERS, trusted = ours && !file->agent_can_write;
    if (ours && (streq(name, "core.hookspath") || streq(name, "init.templatedir")) &&
        (*value == '/' || starts_with(value, "~/"))) {
        OWNED char *folder = expand(file, value);
        if (!plan_hooks_folder(config->plan, folder, trusted, &config->withheld_hook) &&
            !config->missing_hooks)
            config->missing_hooks = TAKE(folder);
    } else if (trusted) {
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
        git_identity_note(&config->identity, config->plan, setting->name, buf_str(&text),
                          &config->conditions, file->global);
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
    config->has_attributes |=
        streq(setting->name, "core.attributesfile") && !config->conditions.count;
    /* Whether to sign is harmless, wherever it is written. */
    if ((!file->agent_can_write || streq(setting->key, "gpgsign")) &&
        file->reach >= REACH_WORKSPACE) {
        strv_add(&config->trusted.names, setting->name);
        strv_add(&config->trusted.values, value);
    }
    if (streq(setting->name, "include.path"))
        include_file(file, value, file->reach);
    else if (streq(setting->section, "includeif") && setting->subsection &&
             streq(setting->key, "path"))
        include_if(file, setting->subsection, value);
    else if (streq(setting->name, "core.excludesfile"))
        carry_excludes(file, value);
    else
        carry(file, setting, value);
}

static void read_config(struct config_file file)
{
    struct plan *plan = file.config->plan;
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    if (!has_room(file.config, file.path) || !read_host_file(plan, file.path, &chain, &text))
        return;
    file.real = chain.real;
    /* The workspace may be the user's dotfiles. */
    file.agent_can_write = plan_agent_can_write(plan, chain.real);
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
    return xstrdup(chosen ? chosen : own && access(own, F_OK) == 0 ? own : GIT_SYSTEM_FILE);
}

static void read_variables(struct user_config *config)
{
    const char *count = getenv("GIT_CONFIG_COUNT");
    OWNED_BUF text = {0};
    for (long i = 0; count && i < strtol(count, NULL, 10) && i < GIT_FILES_MAX; i++) {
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
                     &(struct config_file){config, "GIT_CONFIG_COUNT", "/", .reach = REACH_ALL});
}

/* Reads the system's file and the user's global ones, in git's order. */
static void read_all_configs(struct user_config *config)
{
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    OWNED char *system = find_system_file(config->plan);
    OWNED char *modern = in_config_folder(config->plan, "git/config");
    OWNED char *classic = path_join(config->plan->spec->project->home, ".gitconfig");
    if (!getenv("GIT_CONFIG_NOSYSTEM"))
        read_config((struct config_file){config, system, .reach = REACH_ALL});
    read_config(
        (struct config_file){config, chosen ? chosen : modern, .reach = REACH_ALL, .global = true});
    if (!chosen)
        read_config((struct config_file){config, classic, .reach = REACH_ALL, .global = true});
    read_variables(config);
}

/* These go first, since any setting overrides them. */
static void add_default_files(const struct user_config *config, struct buf *text)
{
    struct plan *plan = config->plan;
    OWNED char *attributes = in_config_folder(plan, "git/attributes");
    OWNED char *excludes = copy_excludes(plan, config->excludes_path, EXCLUDES_FILE);
    if (excludes)
        plan_git_setting(text, "core", NULL, "excludesFile", EXCLUDES_FILE);
    if (config->gate_excludes)
        plan->git_excludes = streq(config->gate_excludes, config->excludes_path)
                                 ? TAKE(excludes)
                                 : copy_excludes(plan, config->gate_excludes, NULL);
    if (!config->has_attributes && access(attributes, F_OK) == 0) {
        plan_git_setting(text, "core", NULL, "attributesFile", attributes);
        plan_named(plan, "git", "core.attributesfile", attributes);
    }
}

static void free_config(struct user_config *config)
{
    settings_filter_free(&config->filter);
    free(config->excludes_path);
    free(config->gate_excludes);
    free(config->missing_hooks);
    free(config->withheld_hook);
    strv_free(&config->trusted.names);
    strv_free(&config->trusted.values);
    strv_free(&config->conditions);
    git_identity_clear(&config->identity);
}

/* The settings become the sandbox's system configuration, so that the repository's own and
 * `git config --global` still win. */
bool plan_git(struct plan *plan, struct err *e)
{
    const struct profile_item *item = profile_find_followed(&plan->spec->settings->profile, "git");
    OWNED_BUF text = {0};
    OWNED_BUF carried = {0};
    __attribute__((cleanup(free_config))) struct user_config config = {
        plan, .filter = {.only = &item->words, .without = &item->except}, .carried = &carried,
        .excludes_path = in_config_folder(plan, "git/ignore"),
        .gate_excludes = in_config_folder(plan, "git/ignore")};
    read_all_configs(&config);
    const char *hooks = config.missing_hooks, *withheld = config.withheld_hook;
    if (hooks)
        return err_set(
            e, 0, "git's hooks in %s would be skipped: %s %s; to show it as it is, pass --ro %s",
            hooks, withheld ? withheld : "the folder",
            withheld ? "may hold a credential" : "cannot safely be shown", hooks);

    buf_puts(&text, "# Written by agentsup from the user's git configuration.\n");
    add_default_files(&config, &text);
    buf_puts(&text, buf_str(&carried));
    git_identity_plan(&config.identity, plan, &config.filter);
    plan_set_variable(plan, "GIT_CONFIG_SYSTEM", GIT_SYSTEM_FILE);
    if (plan_shows(plan, GIT_SYSTEM_FILE)) /* the user shared the host's file by name */
        return true;
    const struct sandbox_spec *spec = plan->spec;
    if (spec->plan_services)
        spec->plan_services(spec->services, plan, &config.trusted, &text);
    plan_add(plan, ENTRY_FILE, GIT_SYSTEM_FILE, text.data);
    plan_say_left_out(plan, item, "git's configuration", &config.filter);
    return true;
}
