/* supervisor/project.h - where a run works, and where agentsup keeps things.
 * Found by reading files only: git itself would obey configuration that the agent could write. */
#pragma once

#include "util/err.h"

/* All absolute. */
struct project {
    char *workspace;  /* symlinks resolved */
    char *cwd;        /* where the command starts: the current folder if inside, else workspace */
    char *key;        /* names the project in the store; one for all worktrees of a repository */
    char *home;       /* the user's home, symlinks resolved */
    char *state_dir;  /* $XDG_STATE_HOME/agentsup; may not exist yet */
    char *config_dir; /* $XDG_CONFIG_HOME/agentsup; may not exist */
};

/* `workspace` is the --workspace argument, or NULL. Any folder will do for a listing. */
MUST_USE bool project_find(struct project *project, const char *workspace, struct err *e);
/* Refuse a workspace that an agent must not be given: /, the home folder or a parent of it. */
MUST_USE bool project_check_workspace(const struct project *project, struct err *e);
void project_free(struct project *project);
