#include "supervisor/config/project.h"

#include <pwd.h>
#include <sys/stat.h>

#include "util/fd.h"
#include "util/path.h"

static char *resolve_or_clean(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : path_clean("/", path);
}

static const char *account_home(void)
{
    const struct passwd *account = getpwuid(getuid());
    return account && account->pw_dir[0] == '/' ? account->pw_dir : NULL;
}

static char *xdg_dir(const char *variable, const char *home, const char *fallback)
{
    const char *value = getenv(variable);
    OWNED char *base = value && value[0] == '/' ? xstrdup(value) : path_join(home, fallback);
    return path_clean(base, "agentsup");
}

/* The search stops below the home folder: a repository there or higher up holds dotfiles, and is
 * not the project. Without a work tree, the result is `start`. */
static char *work_tree_around(const char *start, const char *home)
{
    struct stat st;
    uid_t owner = stat(start, &st) == 0 ? st.st_uid : getuid();
    OWNED char *folder = xstrdup(start);
    while (!path_below(home, folder)) {
        OWNED char *git = path_join(folder, ".git");
        OWNED char *head = path_join(git, "HEAD");
        /* Someone else's .git in a shared folder such as /tmp must not widen the workspace. */
        if (lstat(git, &st) == 0 && (st.st_uid == owner || st.st_uid == getuid()) &&
            (S_ISREG(st.st_mode) || lstat(head, &st) == 0))
            return TAKE(folder);
        OWNED char *child = folder;
        folder = path_clean(child, "..");
    }
    return xstrdup(start);
}

/* Set `git` and `key`. A linked worktree gets its main checkout's key, so that both count as one
 * project. A git folder inside the workspace needs no mount or rules of its own, and is dropped. */
static void find_repository(struct project *project)
{
    struct err why;
    if (!git_layout_find(&project->git, project->workspace, &why))
        project->git_error = xstrdup(why.text);
    const char *common = project->git.common;
    project->key =
        project_is_linked(project) ? git_layout_main_checkout(common) : xstrdup(project->workspace);
    if (common && path_below(common, project->workspace))
        git_layout_free(&project->git);
}

void project_move(struct project *project, const char *workspace)
{
    OWNED char *same = path_clean(workspace, path_below(project->cwd, project->workspace));
    OWNED char *real = realpath(same, NULL);
    struct stat st;
    bool usable = real && streq(real, same) && stat(real, &st) == 0 && S_ISDIR(st.st_mode);
    free(project->cwd);
    free(project->workspace);
    free(project->key);
    free(TAKE(project->git_error));
    git_layout_free(&project->git);
    project->cwd = xstrdup(usable ? same : workspace);
    project->workspace = xstrdup(workspace);
    find_repository(project);
}

static bool find_workspace(struct project *project, const char *workspace, struct err *e)
{
    OWNED char *cwd = getcwd(NULL, 0);
    if (!workspace) {
        if (!cwd)
            return err_set(e, errno, "find the current folder");
        project->workspace = work_tree_around(cwd, project->home);
    } else {
        struct stat st;
        project->workspace = realpath(workspace, NULL);
        if (!project->workspace || stat(project->workspace, &st) < 0)
            return err_set(e, errno, "--workspace %s", workspace);
        if (!S_ISDIR(st.st_mode))
            return err_set(e, ENOTDIR, "--workspace %s", workspace);
    }
    project->cwd = xstrdup(cwd && path_below(cwd, project->workspace) ? cwd : project->workspace);
    find_repository(project);
    return true;
}

bool project_find(struct project *project, const char *workspace, struct err *e)
{
    *project = (struct project){0};
    const char *home = getenv("HOME");
    if (!home || home[0] != '/')
        home = account_home();
    if (!home)
        return err_set(e, 0, "cannot tell where your home folder is; set HOME to its full path");
    project->home = resolve_or_clean(home);
    project->state_dir = xdg_dir("XDG_STATE_HOME", project->home, ".local/state");
    project->config_dir = xdg_dir("XDG_CONFIG_HOME", project->home, ".config");
    project->data_dir = xdg_dir("XDG_DATA_HOME", project->home, ".local/share");
    return find_workspace(project, workspace, e);
}

/* If the workspace contains the home folder, a phrase for it in an error. Otherwise NULL. */
static const char *too_wide(const char *workspace, const char *home)
{
    const char *rest = path_below(home, workspace);
    if (!rest)
        return NULL;
    if (streq(workspace, "/"))
        return "the root folder";
    return *rest ? "a parent of your home folder" : "your home folder";
}

bool project_check_workspace(const struct project *project, struct err *e)
{
    const char *what = too_wide(project->workspace, project->home);
    const char *account = what ? NULL : account_home();
    if (account) { /* HOME may point elsewhere, while the account's home still holds the keys */
        OWNED char *home = resolve_or_clean(account);
        what = too_wide(project->workspace, home);
    }
    if (!what)
        return true;
    return err_set(e, 0,
                   "the workspace would be %s, %s; change to a project's folder, or name one "
                   "with --workspace DIR",
                   project->workspace, what);
}

char *project_read_branch(const struct project *project)
{
    OWNED char *inner = path_join(project->workspace, ".git");
    char *branch = git_layout_read_line(project->git.own ? project->git.own : inner, "HEAD",
                                        "ref: refs/heads/");
    if (branch && streq(branch, ".invalid")) /* with reftable, HEAD is only a placeholder */
        free(TAKE(branch));
    return branch;
}

void project_free(struct project *project)
{
    free(project->workspace);
    free(project->cwd);
    free(project->key);
    free(project->home);
    free(project->state_dir);
    free(project->config_dir);
    free(project->data_dir);
    free(project->git_error);
    free(project->branch);
    free(project->checkout);
    git_layout_free(&project->git);
    *project = (struct project){0};
}

const char *project_inner_part(const struct project *project, const char *path)
{
    const char *below = path_below(path, project->workspace);
    return below && *below ? below - 1 : below ? below : path;
}

bool project_in_dot_git(const struct project *project, const char *path)
{
    const char *inner = project_inner_part(project, path), *common = project->git.common;
    return strstr(inner, "/.git/") || (inner == path && common && path_below(path, common));
}
