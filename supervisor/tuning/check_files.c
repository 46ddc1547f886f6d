/* supervisor/tuning/check_files.c - the part of `agentsup check` that looks at files.
 * The gate learns about a file inside the sandbox, in supervisor/gate/judge. This file learns the
 * same things on the host, so a change there may need one here. */
#include "supervisor/tuning/check.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <unistd.h>

#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

#define WALKED_MAX 200000
#define HOPS_MAX 40 /* symlinks in a row, as in the kernel */

struct files {
    struct check *check;
    const struct project *project;
    struct plan plan;           /* only the mounts of the workspace, rw, ro and hide */
    struct strv links, targets; /* the symlink links[i] leads to or through targets[i] */
};

static FTS *walk_from(char *path)
{
    return fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
}

/* ---- Symlinks ---- */

/* Follow every symlink, even one that leads to nothing. */
static char *resolve(const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    symlink_chain_find(&chain, path);
    return TAKE(chain.real);
}

/* Follow the symlinks in `folder`/`path`, except one in the last place. */
static char *resolve_folders(const char *folder, const char *path)
{
    OWNED char *whole = path_join(folder, path);
    OWNED char *parent = path_parent(whole);
    OWNED char *real = resolve(parent);
    return path_clean(real, path_base(whole));
}

/* Record each name in a gated tree that the symlink leads to, directly or through other links. */
static void add_link(struct files *files, const char *link)
{
    OWNED char *hop = xstrdup(link);
    for (int left = HOPS_MAX; left > 0; left--) {
        char text[PATH_MAX] = {0};
        if (readlink(hop, text, sizeof text - 1) <= 0)
            return;
        OWNED char *folder = path_parent(hop);
        free(hop);
        hop = resolve_folders(folder, text);
        if (plan_gated_tree(&files->plan, hop)) {
            strv_add(&files->links, link);
            strv_add(&files->targets, hop);
        }
    }
}

/* Where .env is a symlink to secrets.txt, a write to secrets.txt changes .env. Like a run, look for
 * such links where protected names lie: in the workspace, its dot folders and their hooks. */
static void find_links(struct files *files)
{
    FTS *walk = walk_from(files->project->workspace);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        bool searched = entry->fts_level == 0 ||
                        (entry->fts_level == 1 && entry->fts_name[0] == '.') ||
                        (entry->fts_level == 2 && streq(entry->fts_name, "hooks"));
        if (entry->fts_info == FTS_SL)
            add_link(files, entry->fts_path);
        else if (!searched)
            fts_set(walk, entry, FTS_SKIP);
    }
    if (walk)
        fts_close(walk);
}

/* ---- Mounts ---- */

/* As in a run, a writable tree that lies in another gets no mount of its own. So an ro line for a
 * folder between the two applies to it. */
static void add_trees(struct plan *plan, enum entry_kind kind, char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        OWNED char *real = resolve(paths[i]);
        if (kind != ENTRY_GATED || !plan_mount_of(plan, real))
            plan_add(plan, kind, real, real);
        if (kind == ENTRY_GATED)
            strv_add(&plan->writable, real);
    }
}

/* plan_make would set up the private home, and would refuse a tree that does not exist yet. */
static bool plan_mounts(struct plan *plan, struct err *e)
{
    const struct project *project = plan->spec->project;
    const struct settings *settings = plan->spec->settings;
    add_trees(plan, ENTRY_GATED, &project->workspace, 1);
    add_trees(plan, ENTRY_GATED, &project->git.common, project->git.common != NULL);
    add_trees(plan, ENTRY_GATED, settings->rw.items, settings->rw.count);
    add_trees(plan, ENTRY_HOST, settings->ro.items, settings->ro.count);
    return plan_find_hidden(plan, e) && plan_hide(plan, e);
}

/* Why the mounts keep the agent from changing `path`, before any rule has a say; or NULL. */
static const char *refused_by_mounts(struct files *files, const char *path)
{
    const struct entry *mount = plan_mount_of(&files->plan, path);
    if (!mount || !plan_gated_tree(&files->plan, path)) {
        check_assume(files->check, "the host's file; a run has a home and temp folders of its own, "
                                   "and may change those freely");
        return "outside the workspace and every rw tree";
    }
    if (mount->kind == ENTRY_GATED)
        return NULL;
    return mount->kind == ENTRY_HOST ? "read-only by an ro line" : "hidden by a hide line";
}

/* ---- Git folders that are not called .git ---- */

/* If `path` ends in a name that git obeys, the folder that would be its git folder; else NULL. */
static char *git_folder_of(const char *path)
{
    const char *end = git_layout_find_obeyed(path);
    return end ? xstrndup(path, end > path ? (size_t)(end - path) : 1) : NULL;
}

static bool has_head(const char *folder)
{
    mode_t mode = git_layout_mode(folder, "HEAD");
    return S_ISREG(mode) || S_ISLNK(mode);
}

/* Whether a HEAD would make this folder a repository with something in it for git to obey. */
static bool holds_obeyed_file(struct check *check, char *folder)
{
    FTS *walk = walk_from(folder);
    bool found = git_layout_mode(folder, ".git");
    size_t count = 0;
    for (FTSENT *entry; walk && !found && (entry = fts_read(walk));) {
        OWNED char *owner = entry->fts_info == FTS_F ? git_folder_of(entry->fts_path) : NULL;
        count += entry->fts_info != FTS_DP;
        found = count > GIT_INSPECTED_MAX || entry->fts_info == FTS_SL ||
                (owner && streq(owner, folder));
        if (found && streq(entry->fts_name, "config"))
            check_assume(check,
                         "the config beside it has a key that makes git run or send something");
    }
    if (walk)
        fts_close(walk);
    return found;
}

/* Whether --by is git, and --by or --ancestor is this command of git's. */
static bool is_under_git(const struct options *options, const char *command)
{
    return options->by && (streq(options->by, "git") || starts_with(options->by, "git ")) &&
           (streq(options->by, command) || strv_has(&options->ancestors, command));
}

/* git takes any folder with a HEAD for a repository, so a run asks about such a folder's config and
 * hooks, and about a new HEAD beside those. A clone or a new worktree brings its own. */
static bool runs_on_host(struct files *files, const struct request *request)
{
    const struct options *options = &files->check->loaded->options;
    if (request->kind == KIND_DELETE || (request->facts & FACT_FOLDER) ||
        project_in_dot_git(files->project, request->path) || is_under_git(options, "git worktree"))
        return false;
    OWNED char *git_folder = git_folder_of(request->path);
    if (git_folder && has_head(git_folder) && !is_under_git(options, "git clone"))
        return true;
    OWNED char *parent = path_parent(request->path);
    return ends_with(request->path, "/HEAD") && !has_head(parent) &&
           holds_obeyed_file(files->check, parent);
}

/* ---- One file ---- */

/* As in a run, a repository above the workspace and the rw trees does not count. */
static bool is_in_repository(const struct files *files, const char *path)
{
    OWNED char *folder = xstrdup(path);
    for (; *folder && plan_gated_tree(&files->plan, folder); *strrchr(folder, '/') = '\0')
        if (ends_with(folder, "/.git") || S_ISREG(git_layout_mode(folder, ".git")) ||
            git_layout_mode(folder, ".git/HEAD"))
            return true;
    return false;
}

/* Fill in the facts that lstat shows. The others are left unknown: those that only git can tell,
 * and those that depend on what the run did before. */
static void find_facts(struct files *files, struct request *request)
{
    const unsigned history = FACT_OWN | FACT_YOUNG | FACT_BACKUP | FACT_REWRITTEN;
    struct stat st;
    request->known = FACTS_ALL & ~(FACTS_FROM_GIT | FACT_CHAIN | FACT_TOOL | history);
    request->facts = FACT_UNSAVED;
    if (lstat(request->path, &st) == 0) {
        bool holds_nothing = S_ISSOCK(st.st_mode) || S_ISFIFO(st.st_mode);
        request->known |= holds_nothing ? history : 0;
        request->facts |= holds_nothing ? FACT_EMPTY | FACT_OWN | FACT_YOUNG : 0;
        request->facts |= S_ISDIR(st.st_mode) ? FACT_FOLDER : st.st_size ? 0 : FACT_EMPTY;
        request->facts |= S_ISREG(st.st_mode) && (st.st_mode & 0111) ? FACT_EXECUTABLE : 0;
    } else if (request->kind == KIND_WRITE) {
        request->known |= history;
        request->facts |= FACT_NEW | FACT_EMPTY;
    } else {
        check_assume(files->check, "a file that does not exist is there, and holds your work");
    }

    const struct options *options = &files->check->loaded->options;
    if (options->stated & FACTS_FROM_GIT) {
        request->known |= FACTS_FROM_GIT;
    } else if (!is_in_repository(files, request->path)) {
        request->known |= FACTS_FROM_GIT;
        request->facts |= FACT_UNVERSIONED;
    }
    request->known |= (options->stated & history ? history : 0) | (options->stated & FACT_TOOL);
    request->facts = (request->facts & ~options->stated) | options->facts;
    request->facts |= request->facts & FACT_YOUNG ? FACT_OWN : 0;
}

/* `link` is the symlink by which the caller named the file, or NULL. */
static void check_file(struct files *files, char *path, const char *link)
{
    struct check *check = files->check;
    const char *refusal = refused_by_mounts(files, path);
    if (refusal) {
        check_record(check, VERDICT_DENY, refusal, path);
        return;
    }
    struct request request = {check->kind, .path = path};
    find_facts(files, &request);
    request.marks = runs_on_host(files, &request) ? MARK_RUNS_ON_HOST : 0;
    if (check_request(check, request, path).protected && ends_with(path, "/config"))
        check_assume(check, "not a change that git makes to harmless keys, which does not ask");
    if ((request.facts & (FACT_NEW | FACT_FOLDER)) == FACT_NEW)
        check_assume(check, "the new name is a file, not a folder or a symlink; see --if folder");

    /* The change is also a write to each name that leads to the file by a symlink. As in a run, a
     * link to the file comes before a link to a folder above it. */
    OWNED_STRV names = {0};
    OWNED char *target = xstrdup(path);
    for (; *target; *strrchr(target, '/') = '\0')
        for (size_t i = 0; i < files->links.count; i++)
            if (streq(files->targets.items[i], target))
                strv_add_owned(&names, path_clean(files->links.items[i], path_below(path, target)));
    if (link)
        strv_add(&names, link);
    request.kind = KIND_WRITE;
    for (size_t i = 0; i < names.count; i++) {
        request.path = names.items[i];
        check_request(check, request, path);
    }
}

static bool check_tree(struct files *files, char *path, struct err *e)
{
    FTS *walk = walk_from(path);
    if (!walk)
        return err_set(e, errno, "look into %s", path);
    size_t count = 0;
    for (FTSENT *entry; files->check->verdict != VERDICT_DENY && count <= WALKED_MAX &&
                        (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP)
            continue;
        check_file(files, entry->fts_path, NULL);
        count++;
    }
    fts_close(walk);
    return count <= WALKED_MAX ||
           err_set(e, 0, "%s holds more than %d files; check a part of it", path, WALKED_MAX);
}

bool check_files(struct check *check, char *const *paths, struct err *e)
{
    const struct project *project = &check->loaded->project;
    struct sandbox_spec spec = {.project = project,
                                .settings = policy_settings(check->loaded->policy)};
    struct files files = {check, project, .plan = {&spec, .host_pid_max = -1, .home_lock = -1}};
    bool ok = plan_mounts(&files.plan, e);
    find_links(&files);
    for (; ok && *paths; paths++) {
        OWNED char *name = starts_with(*paths, "~/") ? resolve_folders(project->home, *paths + 2)
                                                     : resolve_folders(project->cwd, *paths);
        OWNED char *real = resolve(name);
        if (check->kind == KIND_DELETE)
            ok = check_tree(&files, name, e);
        else
            check_file(&files, real, streq(real, name) ? NULL : name);
    }
    if (check->kind != KIND_WRITE && check->verdict == VERDICT_ALLOW)
        check_assume(check, "there is room to keep a copy for undo");
    plan_free(&files.plan);
    strv_free(&files.links);
    strv_free(&files.targets);
    return ok;
}
