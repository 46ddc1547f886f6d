/* supervisor/gate/judge/facts/git_folder.h - changes that steer git later, where a path pattern
 * cannot tell. git writes through any symlink in its folder, and obeys a folder of any name that
 * holds a HEAD. Promises: only a symlink, or a name that git obeys, costs a system call. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/judge/facts/match.h"

/* `change`, made suspect and given a stake if it is one of these. */
struct change git_folder_mark(struct call *call, const struct change *change);
/* The same question for what a folder's rename takes from `from` to `to`. Any thread. */
bool git_folder_minds_move(const struct gate *gate, const char *from, const char *to,
                           const struct statx *st);
/* Whether git may read `path` as a repository's config. */
bool git_folder_is_config(const struct gate *gate, const char *path);
