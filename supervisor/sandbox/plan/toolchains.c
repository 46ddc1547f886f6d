/* supervisor/sandbox/plan/toolchains.c - plan what PATH reaches outside the system folders.
 * A manager's folder is never shown whole: only the parts in the table. The rest of it, with its
 * credentials, is left out, and its caches land in the private home. */
#include <dirent.h>
#include <glob.h>
#include <unistd.h>

#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/secret_names.h"
#include "util/buf.h"
#include "util/path.h"

#define NAMES_MAX 512 /* looked at in one folder of PATH */

/* Lists are patterns with spaces between, relative to the root. */
static const struct manager {
    const char *root;     /* relative to the home folder */
    const char *variable; /* that moves the root */
    const char *program;  /* on PATH, it brings the parts in, as a PATH inside the root does */
    const char *parts, *credentials;
} managers[] = {
    {".rustup", "RUSTUP_HOME", "rustup", "toolchains settings.toml", ""},
    {".pyenv", "PYENV_ROOT", "pyenv", "bin libexec plugins pyenv.d shims version versions",
     "versions/*/pip.conf versions/*/.condarc versions/*/envs/*/pip.conf"},
    {".rbenv", "RBENV_ROOT", "rbenv", "bin libexec plugins rbenv.d shims version versions",
     "versions/*/etc/gemrc"},
    {".local/share/uv/python", "UV_PYTHON_INSTALL_DIR", "uv", "*-*", "*/pip.conf"},
    {".local/share/mise", "MISE_DATA_DIR", "mise", "installs plugins shims",
     "installs/node/*/etc/npmrc installs/python/*/pip.conf"},
    {".asdf", "ASDF_DATA_DIR", "asdf", "bin lib installs plugins shims",
     "installs/nodejs/*/etc/npmrc installs/python/*/pip.conf"},
    {"", NULL, "asdf", ".tool-versions", ""},
    {".volta", "VOLTA_HOME", NULL, "bin layout.v* tools/image tools/shared tools/user",
     "tools/image/node/*/etc/npmrc"},
    {".local/share/pnpm", NULL, NULL, "global .tools", ""},
    {"/home/linuxbrew/.linuxbrew", NULL, NULL, "bin sbin Cellar include lib opt share", ""},
    {"/nix", NULL, NULL, "store", ""},
};

/* What a program in PREFIX/bin needs from its prefix, known by a landmark there. */
static const struct {
    const char *landmark, *parts;
} prefixes[] = {
    {"bin/node", "include lib share"},
    {"conda-meta", "include lib libexec share ssl"},
    {"pkg/tool", "VERSION api go.env lib misc pkg src"},
    {"lib/modules", "conf include jmods lib release"},
    {"lib/rustlib", "lib libexec"},
    {"lib/ruby", "include lib"},
};

#define PACKAGE_CREDENTIALS "etc/npmrc pip.conf .condarc .npmrc .env credentials credentials.toml"

/* Tools write below these, so they stay folders of the private home where the host has links. */
static const char *const cache_folders[] = {".cache", ".cargo",       ".config", ".local",
                                            ".npm",   ".local/share", ".rustup", "go"};

static const char *const passed_on[] = {"RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION"};

static bool find_trusted(const struct plan *plan, struct symlink_chain *chain, const char *path)
{
    return symlink_chain_find(chain, path) && !program_is_untrusted(plan, chain);
}

static void each_match(struct plan *plan, const char *root, const char *patterns,
                       void (*act)(struct plan *, const struct symlink_chain *))
{
    OWNED_BUF escaped = {0};
    for (const char *at = root; *at; at++)
        buf_printf(&escaped, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    OWNED char *list = xstrdup(patterns);
    for (char *rest, *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        OWNED char *pattern = path_join(buf_str(&escaped), word);
        glob_t found = {0};
        bool any = glob(pattern, 0, NULL, &found) == 0;
        for (size_t i = 0; any && i < found.gl_pathc; i++) {
            OWNED_SYMLINK_CHAIN chain = {0};
            if (find_trusted(plan, &chain, found.gl_pathv[i]))
                act(plan, &chain);
        }
        globfree(&found);
    }
}

static void show_part(struct plan *plan, const struct symlink_chain *chain)
{
    if (!S_ISDIR(chain->mode) && !S_ISREG(chain->mode))
        return;
    program_show_path(plan, chain->real);
    plan_add_links(plan, chain);
}

/* A prefix may lie in another project, where an agent could have left a link. */
static void show_unless_symlink(struct plan *plan, const struct symlink_chain *chain)
{
    if (!chain->links.count)
        show_part(plan, chain);
}

/* Empty but readable, since tools stop at a settings file that they cannot open. */
static void cover_credential(struct plan *plan, const struct symlink_chain *chain)
{
    if (S_ISREG(chain->mode) && plan_shows(plan, chain->real) &&
        !strv_has(&plan->spec->settings->ro, chain->real))
        plan_add(plan, ENTRY_EMPTY_FILE, chain->real, NULL);
}

void toolchain_show_prefix(struct plan *plan, const char *prefix)
{
    const char *home = plan->spec->project->home;
    OWNED char *local = path_join(home, ".local");
    if (path_below(home, prefix) || streq(prefix, local) || ends_with(prefix, "/.local"))
        return; /* everything else of the user's is kept there too */
    const char *below = path_below(prefix, "/opt");
    if (below && *below && !path_below(prefix, home)) {
        OWNED char *package = xstrndup(prefix, (size_t)(below - prefix) + strcspn(below, "/"));
        program_show_path(plan, package);
        each_match(plan, package, PACKAGE_CREDENTIALS, cover_credential);
        each_match(plan, prefix, PACKAGE_CREDENTIALS, cover_credential);
    }
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        OWNED char *landmark = path_join(prefix, prefixes[i].landmark);
        if (access(landmark, F_OK) == 0)
            each_match(plan, prefix, prefixes[i].parts, show_unless_symlink);
    }
}

static bool has_program(const struct plan *plan, const char *name)
{
    OWNED char *path = name ? program_find(plan, name) : NULL;
    return path;
}

static void show_manager(struct plan *plan, const struct manager *manager,
                         const struct strv *folders)
{
    const char *moved = manager->variable ? getenv(manager->variable) : NULL;
    if (moved && moved[0] != '/')
        moved = NULL;
    OWNED char *root = path_clean(plan->spec->project->home, moved ? moved : manager->root);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!find_trusted(plan, &chain, root))
        return;
    bool reached = false;
    for (size_t i = 0; *manager->root && i < folders->count; i++)
        reached |= path_below(folders->items[i], chain.real) != NULL;
    if (!reached && !has_program(plan, manager->program))
        return;
    each_match(plan, root, manager->parts, show_part);
    each_match(plan, root, manager->credentials, cover_credential);
    if (moved)
        strv_add_owned(&plan->tool_env, xasprintf("%s=%s", manager->variable, moved));
}

static bool holds_only_programs(const char *folder)
{
    const char *name = path_base(folder);
    return streq(name, "bin") || streq(name, "sbin") || streq(name, ".bin");
}

/* Any other folder, such as one of dotfiles, gives its programs and nothing else. */
static void show_folder(struct plan *plan, const char *folder)
{
    bool whole = holds_only_programs(folder);
    OWNED char *prefix = path_parent(folder);
    if (whole)
        program_show_path(plan, folder);
    if (whole || path_below(folder, "/opt"))
        toolchain_show_prefix(plan, whole ? prefix : folder);
    if (whole && streq(path_base(prefix), ".local"))
        each_match(plan, prefix, "lib/python3*/site-packages", show_unless_symlink);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    size_t followed = 0;
    for (struct dirent *item; (item = readdir(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        if (item->d_type == DT_DIR)
            continue;
        if (whole && secret_name_matches(item->d_name) && access(path, X_OK) < 0) {
            OWNED_SYMLINK_CHAIN chain = {0};
            if (find_trusted(plan, &chain, path))
                cover_credential(plan, &chain);
        } else if (followed++ < NAMES_MAX || starts_with(item->d_name, "python")) {
            program_show(plan, path);
        }
    }
    closedir(listing);
    strv_add(&plan->program_folders, folder);
}

static void choose_variables(struct plan *plan)
{
    const struct project *project = plan->spec->project;
    for (size_t i = 0; i < COUNT(passed_on); i++)
        if (getenv(passed_on[i]))
            strv_add_owned(&plan->tool_env, xasprintf("%s=%s", passed_on[i], getenv(passed_on[i])));
    /* The private home is another mount, so nothing can be linked from a cache to the project.
     * pnpm would move its store into the project, and uv would warn at every install. */
    OWNED char *lock = path_join(project->workspace, "pnpm-lock.yaml");
    static const char *const readers[] = {"npm", "pnpm"};
    if (access(lock, F_OK) == 0 || has_program(plan, "pnpm"))
        for (size_t i = 0; i < COUNT(readers); i++)
            strv_add_owned(&plan->tool_env, xasprintf("%s_config_store_dir=%s/.cache/pnpm-store",
                                                      readers[i], project->home));
    if (has_program(plan, "uv"))
        strv_add(&plan->tool_env, "UV_LINK_MODE=copy");
}

static bool is_in_home_or_opt(const struct plan *plan, const struct symlink_chain *chain)
{
    const char *home = plan->spec->project->home;
    for (size_t i = 0; i < chain->links.count; i++)
        if (path_below(chain->links.items[i], home))
            return true;
    return path_below(chain->real, home) || path_below(chain->real, "/opt");
}

bool plan_toolchains(struct plan *plan, struct err *e)
{
    (void)e;
    const char *home = getenv("HOME");
    OWNED_SYMLINK_CHAIN to_home = {0};
    if (home && home[0] == '/' && find_trusted(plan, &to_home, home))
        plan_add_links(plan, &to_home);

    OWNED_STRV reached = {0};
    OWNED_STRV personal = {0};
    OWNED char *list = xstrdup(getenv("PATH"));
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
        OWNED_SYMLINK_CHAIN chain = {0};
        if (folder[0] != '/' || !find_trusted(plan, &chain, folder) ||
            strv_has(&reached, chain.real))
            continue;
        strv_add(&reached, chain.real);
        if (is_in_home_or_opt(plan, &chain))
            strv_add(&personal, chain.real);
    }
    for (size_t i = 0; i < COUNT(managers); i++)
        show_manager(plan, &managers[i], &reached);
    for (size_t i = 0; i < personal.count; i++)
        if (!plan_shows(plan, personal.items[i]))
            show_folder(plan, personal.items[i]);
    const char *cargo = getenv("CARGO_HOME"); /* images keep it in /usr/local */
    if (cargo && cargo[0] == '/')
        each_match(plan, cargo, "credentials credentials.toml", cover_credential);
    choose_variables(plan);
    return true;
}

/* Replace the link by a folder, with a link in it for each thing that is shown behind it. */
static void replace_link_by_folder(struct plan *plan, const char *link)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_STRV behind = {0};
    bool planned = false;
    for (size_t i = 0; i < plan->entry_count; i++)
        planned |= plan->entries[i].kind == ENTRY_SYMLINK && streq(plan->entries[i].path, link);
    if (!planned || !symlink_chain_find(&chain, link) || plan_shows(plan, chain.real))
        return;
    for (size_t i = 0; i < plan->entry_count; i++) {
        const char *path = plan->entries[i].path;
        if (path_below(path, chain.real) &&
            !(behind.count && path_below(path, behind.items[behind.count - 1])))
            strv_add(&behind, path);
    }
    plan_add(plan, ENTRY_FOLDER, link, NULL);
    for (size_t i = 0; i < behind.count; i++) {
        OWNED char *path = path_clean(link, path_below(behind.items[i], chain.real));
        plan_add(plan, ENTRY_SYMLINK, path, behind.items[i]);
    }
}

void toolchain_free_caches(struct plan *plan)
{
    for (size_t i = 0; i < COUNT(cache_folders); i++) {
        OWNED char *path = path_join(plan->spec->project->home, cache_folders[i]);
        replace_link_by_folder(plan, path);
    }
}
