#include "supervisor/worktree/worktree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "db/db.h"
#include "supervisor/approvals/control.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/os/helper.h"
#include "util/path.h"

#define BRANCH_BYTES_MAX 200
#define ERROR_BYTES_MAX 4096

bool worktree_is_branch_name(const char *name)
{
    static const char *const banned[] = {"..", "//", "/.", "@{", ".lock/"};
    for (size_t i = 0; i < COUNT(banned); i++)
        if (strstr(name, banned[i]))
            return false;
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\x7f", *at))
            return false;
    return *name && !strchr("-./", *name) && !strchr("./", name[strlen(name) - 1]) &&
           !ends_with(name, ".lock") && !streq(name, "HEAD") && !streq(name, "@") &&
           strlen(name) <= BRANCH_BYTES_MAX;
}

/* The folder that holds all of a project's worktrees. A sandbox is given one worktree, but
 * never this folder. */
static char *worktrees_folder(const struct project *project)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (const char *at = project->key; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619U;
    return xasprintf("%s/worktrees/%.100s-%08x", project->data_dir, path_base(project->key), hash);
}

/* The branch a/b gets the folder a-b. */
static char *folder_name(const char *branch)
{
    char *name = xstrdup(branch);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '-';
    return name;
}

/* During a rebase HEAD is detached, and head-name says which branch is being rebased. */
static bool has_checked_out(const char *own, const char *branch)
{
    static const char *const files[][2] = {{"HEAD", "ref: refs/heads/"},
                                           {"rebase-merge/head-name", "refs/heads/"},
                                           {"rebase-apply/head-name", "refs/heads/"}};
    for (size_t i = 0; i < COUNT(files); i++) {
        OWNED char *name = git_layout_read_line(own, files[i][0], files[i][1]);
        if (name && streq(name, branch))
            return true;
    }
    return false;
}

/* The path of a work tree that has the branch checked out, or NULL. The work tree whose git folder
 * is `except` does not count. */
static char *find_checkout(const char *common, const char *branch, const char *except)
{
    OWNED char *index = path_join(common, "index"); /* a bare repository has none */
    if (has_checked_out(common, branch) && access(index, F_OK) == 0)
        return git_layout_main_checkout(common);
    OWNED char *entries = path_join(common, "worktrees");
    OWNED_DIR *list = opendir(entries);
    for (const struct dirent *item; (item = folders_next(list));) {
        OWNED char *own = path_join(entries, item->d_name);
        if ((except && streq(own, except)) || !has_checked_out(own, branch))
            continue;
        OWNED char *dot_git = git_layout_read_line(own, "gitdir", "");
        return dot_git ? path_parent(dot_git) : TAKE(own);
    }
    return NULL;
}

static bool check_branch_is_free(const char *common, const char *branch, const char *except,
                                 struct err *e)
{
    OWNED char *checkout = find_checkout(common, branch, except);
    return !checkout ||
           err_set(e, 0,
                   "%s is checked out in %s; name another branch, or run `git worktree prune` if "
                   "that folder is gone",
                   branch, checkout);
}

/* Have agentsup-worktree make the worktree. It gets no variables, so none can configure libgit2. */
static bool create(const struct git_layout *from, const char *folder, const char *branch,
                   struct err *e)
{
    int ends[2];
    OWNED_FD program = helper_open(WORKTREE_PROGRAM, e);
    if (program < 0)
        return false;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return err_set(e, errno, "make a pipe");
    OWNED_FD errors = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        const char *argv[] = {WORKTREE_PROGRAM, from->common, from->own, folder, branch, NULL};
        const char *no_variables[] = {NULL};
        if (dup2(ends[1], STDOUT_FILENO) >= 0)
            syscall(SYS_execveat, program, "", argv, no_variables, AT_EMPTY_PATH);
        _exit(1);
    }
    fd_drop(&ends[1]);
    if (pid < 0)
        return err_set(e, errno, "start " WORKTREE_PROGRAM);
    OWNED_BUF text = {0};
    int status = -1;
    bool explained = fd_read_all(errors, ERROR_BYTES_MAX, &text) && text.len;
    fd_drop(&errors);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (status == 0)
        return true;
    rmdir(folder);
    return err_set(e, 0, "%s", explained ? text.data : WORKTREE_PROGRAM " failed");
}

/* Check that `folder` is still a worktree of this repository and on this branch. An earlier run
 * could have changed anything in the folder, and in its entry in the repository. */
static bool check_folder(const char *folder, const char *common, const char *branch, struct err *e)
{
    OWNED_GIT_LAYOUT found = {0};
    OWNED char *real = realpath(folder, NULL);
    if (!real || !streq(real, folder))
        return err_set(e, 0, "%s is a symlink; move it away", folder);
    if (!git_layout_find(&found, folder, e))
        return false;
    if (!found.common || !streq(found.common, common) || streq(found.own, common))
        return err_set(e, 0, "%s is not a worktree of %s; move it away", folder, common);
    OWNED char *unfinished = git_layout_read_line(found.own, "locked", "initializing");
    if (unfinished)
        return err_set(e, 0, "%s was left half made; remove it with `git worktree remove -f -f`",
                       folder);
    OWNED char *current = git_layout_read_line(found.own, "HEAD", "ref: refs/heads/");
    OWNED char *its_name = current ? folder_name(current) : NULL;
    if (current && !streq(current, branch) && streq(its_name, path_base(folder)))
        return err_set(e, 0,
                       "%s and %s share the folder %s, since a slash becomes a dash; name %s, or "
                       "another branch",
                       branch, current, folder, current);
    if (current && !streq(current, branch))
        return err_set(e, 0, "%s is on the branch %s; switch it back, or name another branch",
                       folder, current);
    return check_branch_is_free(common, branch, found.own, e);
}

/* Make the worktree if it is missing, and move the project into it. The lock keeps two runs from
 * both making it. */
static bool move_to_worktree(struct project *project, const struct git_layout *from,
                             const char *branch, struct err *e)
{
    OWNED char *wanted = worktrees_folder(project);
    if (!folders_make(wanted))
        return err_set(e, errno, "create %s", wanted);
    OWNED char *parent = realpath(wanted, NULL);
    OWNED_FD lock = parent ? open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return err_set(e, errno, "lock %s", wanted);
    OWNED char *name = folder_name(branch);
    OWNED char *folder = path_join(parent, name);
    struct stat st;
    project->worktree_is_new = lstat(folder, &st) < 0;
    if (project->worktree_is_new &&
        !(check_branch_is_free(from->common, branch, NULL, e) && create(from, folder, branch, e)))
        return false;
    if (!check_folder(folder, from->common, branch, e))
        return false;
    project->checkout = xstrdup(project->workspace);
    project_move(project, folder);
    project->branch = xstrdup(branch);
    return true;
}

static bool enter(struct project *project, const char *branch, struct err *e)
{
    OWNED_GIT_LAYOUT from = {0};
    if (!worktree_is_branch_name(branch))
        return err_set(e, 0, "'%.*s' is not a valid branch name of at most %d bytes",
                       BRANCH_BYTES_MAX, branch, BRANCH_BYTES_MAX);
    if (!git_layout_find(&from, project->workspace, e))
        return false;
    if (!from.common)
        return err_set(e, 0, "%s is not a git repository; run `git init` and commit first",
                       project->workspace);
    if (path_below(project->data_dir, project->workspace))
        return err_set(e, 0, "%s is in the checkout; point XDG_DATA_HOME elsewhere",
                       project->data_dir);
    return move_to_worktree(project, &from, branch, e);
}

bool worktree_enter(struct project *project, const char *branch, struct err *e)
{
    return enter(project, branch, e) || err_wrap(e, "--worktree");
}

struct neighbours {
    const char *workspace;
    struct strv names;
};

static void note_neighbour(void *arg, const struct db_session *session)
{
    struct neighbours *found = arg;
    if (session->running && streq(session->workspace, found->workspace))
        strv_add(&found->names, session->name);
}

/* Only the sessions that have a socket are looked up, so a long log does not slow the start. */
void worktree_note_running(const struct project *project, struct strv *notices)
{
    OWNED_STRV sockets = {0};
    struct err e;
    if (!project_is_linked(project) || project->worktree_is_new ||
        !control_list(project->state_dir, &sockets, &e) || !sockets.count)
        return;
    struct neighbours found = {.workspace = project->workspace};
    struct db *db = db_open(project->state_dir, DB_INSPECT, &e);
    for (size_t i = 0; db && i < sockets.count && !found.names.count; i++) {
        int64_t id = 0;
        if (db_session_find(db, sockets.items[i], "", &id, &e) &&
            db_sessions(db, id, note_neighbour, &found, &e) && found.names.count)
            strv_add_owned(notices, xasprintf("session %s is still running in this worktree, so "
                                              "the two share its files",
                                              found.names.items[0]));
    }
    db_close(db);
    strv_free(&found.names);
}
