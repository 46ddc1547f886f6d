/* supervisor/gate/judge/facts/git_folder.h - changes that steer git on the host later, where no
 * path pattern can tell. git writes through any symlink in its folder, and it obeys a folder of any
 * name that holds a HEAD. Only a symlink, or a name that git obeys, costs a system call here. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

/* What a question should say is at risk, or NULL if the change is not one of these. */
const char *git_folder_risk(const struct facts *facts, const struct call *call,
                            const struct change *change);
/* Whether it is such a change when a folder's rename carries the file `from` to `to`. Any thread.
 */
bool git_folder_move_is_risky(const struct context *context, const char *from, const char *to,
                              const struct statx *st);
/* Whether git may read `path` as a repository's config. */
bool git_folder_is_config(const struct context *context, const char *path);
