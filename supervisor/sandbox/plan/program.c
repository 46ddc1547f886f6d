#include "supervisor/sandbox/plan/program.h"

#include <fcntl.h>
#include <glob.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define INTERPRETERS_MAX 4

USE_TABLE(agents_without_profile);
USE_TABLE(package_credentials);
USE_TABLE(prefix_parts);

static bool is_program(const char *path)
{
    struct stat st;
    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const struct plan *plan, const char *name)
{
    if (strchr(name, '/')) {
        OWNED char *path = path_join(plan->spec->project->cwd, name);
        return is_program(path) ? TAKE(path) : NULL;
    }
    for (size_t i = 0; i < plan->host_path.count; i++) {
        const char *folder = plan->host_path.items[i];
        /* A version manager's shim works only if the manager is shown too. */
        OWNED_SYMLINK_CHAIN chain = {0};
        if (ends_with(folder, "/shims") &&
            !(symlink_chain_find(&chain, folder) && plan_shows(plan, chain.real)))
            continue;
        OWNED char *path = path_join(folder, name);
        if (is_program(path))
            return TAKE(path);
    }
    return NULL;
}

bool program_resolve_trusted(const struct plan *plan, struct symlink_chain *chain, const char *path)
{
    return symlink_chain_find(chain, path) && !plan_untrusted_link(plan, chain) &&
           !plan_agent_can_write(plan, chain->real) && !path_below(chain->real, "/proc");
}

void program_show_path(struct plan *plan, const char *real)
{
    const struct project *project = plan->spec->project;
    const struct entry *mount = plan_mount_of(plan, real);
    if (mount && (streq(mount->path, real) || mount->kind == ENTRY_CLOSED_FOLDER))
        return;
    if (!plan_shows(plan, real) && !path_below(project->home, real) &&
        !path_below(real, project->state_dir) && !path_below(real, project->config_dir))
        plan_add(plan, ENTRY_HOST, real, real);
}

void program_for_matches(struct plan *plan, const char *root, const char *patterns,
                         program_action *act)
{
    OWNED_BUF escaped = {0};
    text_add_as_pattern(&escaped, root);
    OWNED char *list = xstrdup(patterns);
    for (char *rest, *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        OWNED char *pattern = path_join(buf_str(&escaped), word);
        glob_t found = {0};
        bool any = glob(pattern, 0, NULL, &found) == 0;
        for (size_t i = 0; any && i < found.gl_pathc; i++) {
            OWNED_SYMLINK_CHAIN chain = {0};
            if (program_resolve_trusted(plan, &chain, found.gl_pathv[i]))
                act(plan, &chain);
        }
        globfree(&found);
    }
}

void program_show_part(struct plan *plan, const struct symlink_chain *chain)
{
    if (!S_ISDIR(chain->mode) && !S_ISREG(chain->mode))
        return;
    program_show_path(plan, chain->real);
    plan_add_links(plan, chain);
}

void program_show_unless_symlink(struct plan *plan, const struct symlink_chain *chain)
{
    if (!chain->links.count)
        program_show_part(plan, chain);
}

void program_cover_credential(struct plan *plan, const struct symlink_chain *chain)
{
    if (S_ISREG(chain->mode) && plan_shows(plan, chain->real) &&
        !strv_has(&plan->spec->settings->ro, chain->real))
        plan_add(plan, ENTRY_EMPTY_FILE, chain->real, NULL);
}

void program_note_prefix(struct plan *plan, const char *prefix)
{
    if (!path_below(plan->spec->project->home, prefix) && !strv_has(&plan->prefixes, prefix))
        strv_add(&plan->prefixes, prefix);
}

void program_show_prefix(struct plan *plan, const char *prefix)
{
    const char *home = plan->spec->project->home;
    program_note_prefix(plan, prefix);
    if (path_below(home, prefix) || ends_with(prefix, "/.local"))
        return; /* such a prefix holds the user's other files too */
    /* A package in /opt is shown whole. */
    const char *below = path_below(prefix, "/opt");
    if (below && *below && !path_below(prefix, home)) {
        OWNED char *package = xstrndup(prefix, (size_t)(below - prefix) + strcspn(below, "/"));
        program_show_path(plan, package);
        TABLE_EACH (row, table_package_credentials) {
            program_for_matches(plan, package, row->cells[0], program_cover_credential);
            program_for_matches(plan, prefix, row->cells[0], program_cover_credential);
        }
    }
    if (!below && !path_below(prefix, home))
        program_for_matches(plan, prefix, "lib lib64 libexec share", program_show_unless_symlink);
    TABLE_EACH (row, table_prefix_parts) {
        OWNED char *marker = path_join(prefix, row->cells[0]);
        if (access(marker, F_OK) == 0)
            program_for_matches(plan, prefix, row->cells[1], program_show_unless_symlink);
    }
}

/* Shows PREFIX/NAME if it exists and no symlink leads to it. */
static bool show_if_present(struct plan *plan, const char *prefix, const char *name)
{
    OWNED char *path = path_join(prefix, name);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path) || chain.links.count)
        return false;
    program_show_path(plan, chain.real);
    return true;
}

/* Shows the node_modules, installation prefix or Python environment that `path` belongs to. `path`
 * is a program, or a symlink on the way to one. */
static void show_package(struct plan *plan, const char *path)
{
    const char *modules = strstr(path, "/node_modules/");
    if (modules) {
        OWNED char *all = xstrndup(path, (size_t)(modules - path) + strlen("/node_modules"));
        program_show_path(plan, all);
    }
    OWNED char *prefix = path_clean(path, "../..");
    OWNED char *folder = path_parent(path);
    program_show_prefix(plan, streq(path_base(folder), "bin") ? prefix : folder);
    if (starts_with(path_base(path), "python")) {
        OWNED char *marker = xasprintf("%s/lib/%s/os.py", prefix, path_base(path));
        if (show_if_present(plan, prefix, "pyvenv.cfg") || access(marker, F_OK) == 0)
            show_if_present(plan, prefix, "lib");
    }
}

/* Such a Python needs its library shown, even if its own folder is shown as part of PATH. */
static bool is_python_outside_system(const struct plan *plan, const char *path)
{
    return starts_with(path_base(path), "python") && !plan_gated_tree(plan, path) &&
           !path_below(path, "/usr");
}

/* Shows the program that a script's #! line names, directly or through env. */
static void show_interpreter(struct plan *plan, const char *script, unsigned depth)
{
    char line[256] = "";
    OWNED_FD fd = symlink_chain_open(AT_FDCWD, script, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 2 || !starts_with(line, "#!"))
        return;
    line[strcspn(line, "\n")] = '\0';
    char *rest, *word = strtok_r(line + 2, " \t", &rest);
    if (word && streq(path_base(word), "env")) {
        do
            word = strtok_r(NULL, " \t", &rest);
        while (word && (word[0] == '-' || strchr(word, '=')));
    }
    if (!word || (!depth && strv_has(&plan->interpreters, word)))
        return;
    if (!depth) /* remembered, since hundreds of scripts on PATH can name the same interpreter */
        strv_add(&plan->interpreters, word);
    program_show(plan, word, depth + 1);
}

void program_show(struct plan *plan, const char *name, unsigned depth)
{
    OWNED char *path = depth <= INTERPRETERS_MAX ? program_find(plan, name) : NULL;
    OWNED_SYMLINK_CHAIN chain = {0};
    /* A program that an agent could have written must not choose what this run sees. */
    if (!path || !program_resolve_trusted(plan, &chain, path))
        return;
    for (size_t i = 0; i < chain.links.count; i++)
        if (!plan_shows(plan, chain.links.items[i]) ||
            is_python_outside_system(plan, chain.links.items[i]))
            show_package(plan, chain.links.items[i]);
    if (!plan_shows(plan, chain.real) || is_python_outside_system(plan, chain.real)) {
        show_package(plan, chain.real);
        program_show_path(plan, chain.real);
    }
    plan_add_links(plan, &chain);
    if (!strchr(name, '/'))
        strv_add_owned(&plan->program_folders, path_clean(path, ".."));
    show_interpreter(plan, chain.real, depth);
}

bool plan_program(struct plan *plan, struct err *e)
{
    if (plan->spec->argv->count == 0)
        return err_set(e, 0, "no command to run; put one after --");
    const char *command = plan->spec->argv->items[0];
    if (!plan->spec->settings->profile.name &&
        table_find(table_agents_without_profile, path_base(command)))
        plan_notice(
            plan,
            "%s has no profile, so it starts without your key and settings: pass --env NAME, "
            "or write %s/profiles/%s.policy (PROFILES in agentsup-policy(5))",
            path_base(command), plan->spec->project->config_dir, path_base(command));
    program_show(plan, command, 0);
    return true;
}
