/* supervisor/gate/judge/facts/own_git.h - whether a git command works on what the agent made: on a
 * repository of its own, or on stash entries that it pushed. When in doubt, it does not. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

/* The caller has opened or created `path` for writing. */
void own_git_note_write(struct facts *facts, const struct call *call, const char *path);
/* These are for an exec. The second says whether a variable such as GIT_DIR is set for it. */
MUST_USE bool own_git_read_variables(const struct call *call, struct strv *variables);
bool own_git_is_redirected(const struct call *call);
bool own_git_is_target(const struct facts *facts, const struct call *call, const struct strv *argv);
