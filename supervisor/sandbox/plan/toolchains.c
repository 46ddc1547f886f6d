/* supervisor/sandbox/plan/toolchains.c - plan the sandbox's PATH, and show the tools that the
 * host's PATH reaches outside the system folders.
 * Promises: a version manager's folder is never shown whole, only the parts that
 *           policy/tables/toolchains.table lists. Its credentials are left out, and its caches land
 *           in the private home. */
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/program.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define NAMES_MAX 512 /* how many programs of one folder of PATH are examined */
#define RECORD_BYTES_MAX (8U << 20)

USE_TABLE(cache_folders);
USE_TABLE(downloaded_programs);
USE_TABLE(foreign_path);
USE_TABLE(moved_credentials);
USE_TABLE(noteworthy_variables);
USE_TABLE(standard_path);
USE_TABLE(tool_variables);
USE_TABLE(toolchain_managers);
USE_TABLE(unremarkable_variables);

/* The cells of a row of toolchain_managers. */
enum {
    ROOT,
    ROOT_VARIABLE,
    PROGRAM,
    PARTS,
    CREDENTIALS
};

static bool has_program(const struct plan *plan, const char *name)
{
    OWNED char *path = *name ? program_find(plan, name) : NULL;
    return path;
}

/* `manager` is a row of toolchain_managers, and `folders` are the real paths of the host's PATH. */
static void show_manager(struct plan *plan, const char *const *manager, const struct strv *folders)
{
    const char *moved = *manager[ROOT_VARIABLE] ? getenv(manager[ROOT_VARIABLE]) : NULL;
    if (moved && moved[0] != '/')
        moved = NULL;
    OWNED char *root = path_clean(plan->spec->project->home, moved ? moved : manager[ROOT]);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!program_resolve_trusted(plan, &chain, root))
        return;
    bool reached = false;
    for (size_t i = 0; *manager[ROOT] && i < folders->count; i++)
        reached |= path_below(folders->items[i], chain.real) != NULL;
    if (!reached && !has_program(plan, manager[PROGRAM]))
        return;
    program_for_matches(plan, root, manager[PARTS], program_show_part);
    program_for_matches(plan, root, manager[CREDENTIALS], program_cover_credential);
    plan_set_variable(plan, manager[ROOT_VARIABLE], moved);
}

/* Shows a folder of PATH. A bin folder is shown whole, less its secret-looking files. Of any other,
 * such as a folder of dotfiles, only the programs are shown. */
static void show_folder(struct plan *plan, const char *folder)
{
    bool whole = cell_has("bin sbin .bin", path_base(folder));
    OWNED char *prefix = path_parent(folder);
    if (whole)
        program_show_path(plan, folder);
    if (whole || path_below(folder, "/opt"))
        program_show_prefix(plan, whole ? prefix : folder);
    if (whole && streq(path_base(prefix), ".local"))
        program_for_matches(plan, prefix, "lib/python3*/site-packages",
                            program_show_unless_symlink);
    OWNED_DIR *listing = opendir(folder);
    if (!listing)
        return;
    size_t followed = 0;
    for (struct dirent *item; (item = folders_next(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        if (item->d_type == DT_DIR)
            continue;
        if (whole && plan_name_looks_secret(item->d_name) && access(path, X_OK) < 0) {
            OWNED_SYMLINK_CHAIN chain = {0};
            if (program_resolve_trusted(plan, &chain, path))
                program_cover_credential(plan, &chain);
        } else if (followed++ < NAMES_MAX || starts_with(item->d_name, "python")) {
            program_show(plan, path, 0);
        }
    }
    strv_add(&plan->program_folders, folder);
}

/* A tool that records a folder in the project refuses to work with another. `where` is "FILE NAME".
 * An agent can write the file, so it chooses only where in the private home the tool writes. */
static char *recorded_folder(struct plan *plan, const char *where)
{
    const struct project *project = plan->spec->project;
    OWNED char *file = xasprintf("%s/%.*s", project->workspace, (int)strcspn(where, " "), where);
    OWNED_BUF text = {0};
    const char *at = *where && fd_read_file(AT_FDCWD, file, O_NOFOLLOW, RECORD_BYTES_MAX, &text)
                         ? strstr(buf_str(&text), strchr(where, ' ') + 1)
                         : NULL;
    at = at ? at + strcspn(at, "/\n") : "";
    OWNED char *given = *at == '/' ? xstrndup(at, strcspn(at, "\"'\r\n")) : NULL;
    OWNED char *folder =
        given ? path_clean(given, "..") : NULL; /* less the version of its format */
    if (!folder || strlen(folder) >= PATH_MAX || path_below(folder, project->home) ||
        plan_gated_tree(plan, folder))
        return folder && strlen(folder) < PATH_MAX ? TAKE(folder) : NULL;
    /* Elsewhere, a symlink leads to the private home, if the host has such a folder. */
    struct stat st;
    const struct entry *mount = plan_mount_of(plan, folder);
    if (lstat(given, &st) < 0 || !S_ISDIR(st.st_mode) || !strstr(path_base(folder), "store") ||
        (mount && mount->kind != ENTRY_TEMP) || path_below(project->home, folder) ||
        path_below(project->workspace, folder))
        return NULL;
    OWNED char *cache = path_join(project->home, ".cache");
    plan_add(plan, ENTRY_SYMLINK, folder, cache);
    return TAKE(folder);
}

static void choose_variables(struct plan *plan)
{
    const struct project *project = plan->spec->project;
    TABLE_EACH (row, table_tool_variables) {
        const char *given = row->cells[1], *program = row->cells[2], *marker = row->cells[3];
        OWNED char *marker_path = path_join(project->workspace, marker);
        if (!(*marker && access(marker_path, F_OK) == 0) && !has_program(plan, program))
            continue;
        OWNED char *value = recorded_folder(plan, row->cells[4]);
        if (!value && *given)
            value = xstrdup(given);
        OWNED char *names = xstrdup(row->cells[0]);
        for (char *rest = names, *name; (name = strsep(&rest, " "));)
            plan_set_variable(plan, name, value);
    }
}

bool plan_is_worth_naming(const char *variable)
{
    return table_matches(table_noteworthy_variables, variable, 0) &&
           !table_matches(table_unremarkable_variables, variable, FNM_CASEFOLD);
}

void plan_toolchains(struct plan *plan)
{
    const char *home = getenv("HOME");
    OWNED_SYMLINK_CHAIN to_home = {0};
    if (home && home[0] == '/' && program_resolve_trusted(plan, &to_home, home))
        plan_add_links(plan, &to_home);

    OWNED_STRV reached = {0};
    OWNED_STRV personal = {0};
    for (size_t i = 0; i < plan->host_path.count; i++) {
        OWNED_SYMLINK_CHAIN chain = {0};
        if (!program_resolve_trusted(plan, &chain, plan->host_path.items[i]) ||
            strv_has(&reached, chain.real))
            continue;
        strv_add(&reached, chain.real);
        if (!table_matches(table_foreign_path, chain.real, 0))
            strv_add(&personal, chain.real);
    }
    TABLE_EACH (row, table_toolchain_managers)
        show_manager(plan, row->cells, &reached);
    for (size_t i = 0; i < personal.count; i++) {
        OWNED char *prefix = path_parent(personal.items[i]);
        if (!plan_shows(plan, personal.items[i]))
            show_folder(plan, personal.items[i]);
        else if (streq(path_base(personal.items[i]), "bin"))
            program_note_prefix(plan, prefix);
    }
    TABLE_EACH (row, table_moved_credentials) {
        const char *folder = getenv(row->cells[0]);
        if (folder && folder[0] == '/')
            program_for_matches(plan, folder, row->cells[1], program_cover_credential);
    }
    TABLE_EACH (row, table_downloaded_programs)
        program_for_matches(plan, plan->spec->project->home, row->cells[0],
                            program_show_unless_symlink);
    choose_variables(plan);
}

/* If a symlink is planned at `link`, plans a folder there instead, which holds a symlink to each
 * thing that is shown behind the link. Tools can then create their own files beside those. */
static void replace_link_by_folder(struct plan *plan, const char *link)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_STRV behind = {0};
    const struct entry *planned = plan_find(plan, link);
    if (!planned || planned->kind != ENTRY_SYMLINK || !symlink_chain_find(&chain, link) ||
        plan_shows(plan, chain.real))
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

/* Adds a folder to the sandbox's PATH if the sandbox has it, and plans the symlinks that lead to
 * it. */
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

/* PATH keeps the host's order, less the folders that the sandbox cannot see. */
void plan_search_path(struct plan *plan)
{
    OWNED_STRV folders = {0};
    for (size_t i = 0; i < plan->host_path.count; i++)
        add_if_seen(plan, &folders, plan->host_path.items[i]);
    TABLE_EACH (row, table_standard_path)
        add_if_seen(plan, &folders, row->cells[0]);
    OWNED char *value = strv_join(&folders, ":");
    plan_set_variable(plan, "PATH", value);
    /* This comes last, because the folders of PATH may have brought more symlinks. */
    TABLE_EACH (row, table_cache_folders) {
        OWNED char *path = path_join(plan->spec->project->home, row->cells[0]);
        replace_link_by_folder(plan, path);
    }
}
