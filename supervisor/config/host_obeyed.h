/* supervisor/config/host_obeyed.h - find the files that the person's configuration makes the host
 * run or obey, under names that no built-in rule can know: git's hooks folder, its filters and its
 * included files, ssh's included files and commands, and start-up files that lead into a tree which
 * the agent can write.
 * Trusts:   no file that it reads. Whatever one says can only protect more. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"

/* Add a built-in rule that asks before a write to each, unless one does so already. The policy
 * must have its `rw` lines. */
MUST_USE bool host_obeyed_protect(struct policy *policy, const struct project *project,
                                  struct err *e);
/* Add those paths as they are now, which includes the trees that were granted during the run. */
void host_obeyed_list_all(const struct policy *policy, const struct project *project,
                          struct strv *paths);
/* Add the paths that the text of one git config file names. `folder` holds that file. */
void host_obeyed_list(const struct policy *policy, const struct project *project, const char *text,
                      const char *folder, struct strv *paths);
/* Whether the built-in rules let the agent write to one of those paths, or to a hook in it. */
bool host_obeyed_is_exposed(const struct policy *policy, const char *path);
