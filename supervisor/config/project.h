/* supervisor/config/project.h - where a run works, and where agentsup keeps its own files.
 * Promises: git is never run to find them, since it would obey configuration that an agent can
 *           write. */
#pragma once

#include "supervisor/config/git_layout.h"

/* Every path is absolute. */
struct project {
    char *workspace;  /* symlinks resolved */
    char *cwd;        /* where the command starts: the current folder if inside, else workspace */
    char *key;        /* names the project in the store; one for all worktrees of a repository */
    char *home;       /* the user's home, symlinks resolved */
    char *state_dir;  /* $XDG_STATE_HOME/agentsup; may not exist yet */
    char *config_dir; /* $XDG_CONFIG_HOME/agentsup; may not exist */
    char *data_dir;   /* $XDG_DATA_HOME/agentsup; may not exist */

    struct git_layout git; /* the git folders if they lie outside the workspace; else both NULL */
    char *git_error;       /* why the workspace's .git was not followed, or NULL */
    char *branch;          /* with --worktree, its branch; else NULL */
    char *checkout;        /* with --worktree, the work tree that it was started in; else NULL */
    bool worktree_is_new;  /* this run made it */
};

/* Whether the workspace is a linked worktree, which shares another checkout's repository. */
static inline bool project_is_linked(const struct project *project)
{
    return project->git.common && !streq(project->git.own, project->git.common);
}

/* `workspace` is the --workspace argument. If it is NULL, the workspace is the git work tree around
 * the current folder, or else that folder. Call project_free after a failure too. Before a run,
 * call project_check_workspace. */
MUST_USE bool project_find(struct project *project, const char *workspace, struct err *e);
/* Refuse a workspace that an agent must not be given: /, the home folder or a parent of it. */
MUST_USE bool project_check_workspace(const struct project *project, struct err *e);
/* Make another work tree the workspace. The command starts in the same subfolder as before, if the
 * new tree has that subfolder. */
void project_move(struct project *project, const char *workspace);
/* The branch that the workspace is on now, or NULL. It is not escaped. The caller frees it. */
char *project_read_branch(const struct project *project);
void project_free(struct project *project);
#define OWNED_PROJECT __attribute__((cleanup(project_free))) struct project

/* The part of a path below the workspace, from its first slash on; outside the workspace, the whole
 * path. A .git among the folders above the workspace says nothing about the files in it. */
const char *project_inner_part(const struct project *project, const char *path);
/* Whether the path is in a git folder that the built-in rules know by its name. */
bool project_in_dot_git(const struct project *project, const char *path);
