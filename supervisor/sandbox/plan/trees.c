/* supervisor/sandbox/plan/trees.c - plan the workspace and the `rw` and `ro` paths.
 * Promises: the agent can neither read nor change agentsup's state and config folders, which hold
 *           the log, the remembered answers, the control socket and the user's policy. */
#include <errno.h>
#include <unistd.h>

#include "supervisor/sandbox/plan/kernelfs.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/os/folders.h"
#include "util/path.h"

#define TREES_MAX 256

/* Why the sandbox cannot take the host's `path`, or NULL. */
static const char *reason_to_refuse(const struct plan *plan, const char *path, enum entry_kind kind)
{
    const char *home = plan->spec->project->home;
    if (streq(path, "/") || streq(path, "/etc") || streq(path, home))
        return "the sandbox has its own; name the files or folders in it that are needed";
    if (path_below(path, "/proc") || (path_below(path, "/dev") && !path_below(path, "/dev/shm")))
        return "the host's processes and devices are never shared";
    if (kind == ENTRY_GATED && path_below(path, "/sys"))
        return "the kernel's settings are never writable; use --ro";
    if (kind == ENTRY_GATED && path_below(home, path))
        return "it holds the home folder; name a narrower one";
    struct statfs fs;
    if (!path_below(path, "/sys") && statfs(path, &fs) == 0 && kernelfs_is(&fs))
        return "the host's processes, devices and kernel settings are never shared";
    return NULL;
}

static bool add_tree(struct plan *plan, enum entry_kind kind, const char *path, struct err *e)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path))
        return err_set(e, errno, "%s", path);
    const char *reason = reason_to_refuse(plan, chain.real, kind);
    if (reason)
        return err_set(e, 0, "%s: %s", path, reason);
    if (!S_ISDIR(chain.mode) && !S_ISREG(chain.mode))
        return err_set(e, 0, "%s: only files and folders can be shared", path);
    if (kind == ENTRY_GATED)
        strv_add(&plan->writable, chain.real);
    /* A gated tree inside another gets no mount of its own, since a rename cannot cross a mount. */
    const struct entry *around = plan_mount_of(plan, chain.real);
    if (kind != ENTRY_GATED || !around || around->kind != ENTRY_GATED)
        plan_add(plan, kind, chain.real, chain.real);
    return true;
}

static bool add_trees(struct plan *plan, enum entry_kind kind, const struct strv *paths,
                      struct err *e)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!add_tree(plan, kind, paths->items[i], e))
            return err_wrap(e, "cannot share %s", kind == ENTRY_GATED ? "--rw" : "--ro");
    return true;
}

/* Plans the symlinks that lead to shared paths. Call it once every gated tree is known, since an
 * agent could have made a link in any of them. */
static bool add_links(struct plan *plan, const struct strv *paths, struct err *e)
{
    for (size_t i = 0; i < paths->count; i++) {
        OWNED_SYMLINK_CHAIN chain = {0};
        symlink_chain_find(&chain, paths->items[i]);
        const char *link = plan_untrusted_link(plan, &chain);
        if (link)
            return err_set(e, 0,
                           "cannot share %s: an agent could have made the symlink %s, which leads "
                           "out to %s; if you mean that path, name it instead",
                           paths->items[i], link, chain.real);
        plan_add_links(plan, &chain);
    }
    return true;
}

static void note_foreign_owner(struct plan *plan, const char *workspace)
{
    struct stat st;
    if (geteuid() == 0 && stat(workspace, &st) == 0 && st.st_uid != 0)
        strv_add_owned(&plan->notices,
                       xasprintf("%s belongs to user %u, and root has no special rights in the "
                                 "sandbox; run agentsup as that user",
                                 workspace, st.st_uid));
}

/* Fails if one of agentsup's own paths, or a symlink on the way to it, lies in a gated tree.
 * Covering the path would not be enough: the agent could move a folder above it, or replace the
 * link, and leave its own files for the next run to obey. */
static bool refuse_writable(const struct plan *plan, const struct symlink_chain *chain,
                            const char *path, const char *variable, struct err *e)
{
    const char *tree = plan_gated_tree(plan, chain->real);
    for (size_t i = 0; !tree && i < chain->links.count; i++)
        tree = plan_gated_tree(plan, chain->links.items[i]);
    if (tree)
        return err_set(e, 0,
                       "the agent could change agentsup's own %s through %s; share a narrower "
                       "folder, or point %s elsewhere",
                       path, tree, variable);
    return true;
}

/* A profile of the user's may be a symlink, and a later run obeys the file that it leads to. The
 * listing includes ".", so the folder itself is checked too. */
static bool guard_profiles(const struct plan *plan, struct err *e)
{
    OWNED char *path = path_join(plan->spec->project->config_dir, "profiles");
    OWNED_DIR *folder = opendir(path);
    for (struct dirent *item; folder && (item = readdir(folder));) {
        OWNED char *file = path_join(path, item->d_name);
        OWNED_SYMLINK_CHAIN chain = {0};
        symlink_chain_find(&chain, file);
        if (!refuse_writable(plan, &chain, path, "XDG_CONFIG_HOME", e))
            return false;
    }
    return true;
}

bool plan_trees(struct plan *plan, struct err *e)
{
    const struct settings *settings = plan->spec->settings;
    const char *workspace = plan->spec->project->workspace;
    if (settings->ro.count + settings->rw.count > TREES_MAX)
        return err_set(e, 0, "more than %d ro and rw paths; name their common folders", TREES_MAX);
    if (!add_tree(plan, ENTRY_GATED, workspace, e))
        return err_wrap(e, "cannot use the workspace");
    const char *repository = plan->spec->project->git.common;
    if (repository && !add_tree(plan, ENTRY_GATED, repository, e))
        return err_wrap(e, "cannot use the git folder");
    note_foreign_owner(plan, workspace);
    /* `ro` comes last, so that it wins for a path named as both. */
    return add_trees(plan, ENTRY_GATED, &settings->rw, e) &&
           add_trees(plan, ENTRY_HOST, &settings->ro, e) && add_links(plan, &settings->rw, e) &&
           add_links(plan, &settings->ro, e) && guard_profiles(plan, e);
}

/* Keeps the main checkout out of sight of a --worktree run, in case it lies in a folder that is
 * shown anyway, such as /opt. A temp folder takes its place, since the git folder needs a mount
 * point there. A checkout that was shared by name stays. */
void plan_main_checkout(struct plan *plan)
{
    const struct project *project = plan->spec->project;
    if (!project->branch || !project->git.common || !ends_with(project->git.common, "/.git"))
        return;
    OWNED char *checkout = path_parent(project->git.common);
    const struct entry *mount = plan_mount_of(plan, checkout);
    if (mount && mount->kind == ENTRY_HOST && !streq(mount->path, checkout))
        plan_add(plan, ENTRY_TEMP, checkout, NULL);
}

/* Keeps one of agentsup's own folders out of the sandbox. In a read-only tree it is covered. */
static bool guard_folder(struct plan *plan, const char *path, const char *variable, struct err *e)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    bool exists = symlink_chain_find(&chain, path);
    if (!refuse_writable(plan, &chain, path, variable, e))
        return false;
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct entry *entry = &plan->entries[i];
        if ((entry->kind == ENTRY_HOST || entry->kind == ENTRY_GATED) &&
            path_below(entry->source, chain.real))
            return err_set(e, 0, "cannot share %s: agentsup's own files stay out of the sandbox",
                           entry->source);
    }
    if (exists && plan_shows(plan, chain.real))
        plan_add(plan, ENTRY_CLOSED_FOLDER, chain.real, NULL);
    return true;
}

bool plan_guard_store(struct plan *plan, struct err *e)
{
    const struct project *project = plan->spec->project;
    /* The policy file is checked by itself, since it may be a symlink to another folder. */
    OWNED char *policy = path_join(project->config_dir, "policy");
    OWNED_SYMLINK_CHAIN chain = {0};
    symlink_chain_find(&chain, policy);
    return guard_folder(plan, project->state_dir, "XDG_STATE_HOME", e) &&
           guard_folder(plan, project->config_dir, "XDG_CONFIG_HOME", e) &&
           refuse_writable(plan, &chain, policy, "XDG_CONFIG_HOME", e);
}

bool plan_one_more_tree(struct plan *added, const struct plan *now, enum entry_kind kind,
                        const char *path, const struct entry **tree, struct err *e)
{
    OWNED_STRV paths = {0};
    *added = (struct plan){now->spec, .host_pid_max = -1, .home_lock = -1};
    strv_add(&paths, path);
    strv_extend(&added->writable, &now->writable);
    if (!add_tree(added, kind, path, e))
        return false;
    OWNED char *real = xstrdup(added->entries[0].path);
    if (!add_links(added, &paths, e) || !guard_profiles(added, e) || !plan_find_hidden(added, e) ||
        !plan_kernelfs(added, e) || !plan_guard_store(added, e) || !plan_hide(added, e) ||
        !plan_keeps_secrets_out(added, e))
        return false;
    *tree = plan_find(added, real);
    return (*tree && (*tree)->kind == kind) || err_set(e, 0, "%s: a `hide` line hides it", path);
}
