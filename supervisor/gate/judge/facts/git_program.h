/* supervisor/gate/judge/facts/git_program.h - what the judge expects of git running in the sandbox.
 * Only a git on a read-only mount goes by that name (see proc_program). */
#pragma once

#include "supervisor/gate/call/call.h"

bool git_is_caller(const struct call *call);
/* Whether the caller is git, keeping house in a git folder. Its hooks and config are not included.
 */
bool git_writes_own_dir(const struct call *call, const char *path);
/* Whether a file that the caller creates comes out of a stash. */
bool git_restores_stash(const struct call *call, const char *path);
/* Whether the request starts a git command that is listed in the row `purpose` of the git_commands
 * table. */
bool git_command_is_for(const struct request *request, const char *purpose);

/* In a run in a linked worktree, the path's part below the git folder that all worktrees share.
 * Otherwise NULL. */
const char *git_shared_part(const struct project *project, const char *path);
/* Whether the path is there, and holds state such as a ref, but not a hook or configuration. */
bool git_is_shared_state(const struct project *project, const char *path);
