/* supervisor/gate/judge/facts/symlinks.h - a protected symlink protects its target.
 * Only links at the top of the workspace, and just inside its dot folders, are known: that is where
 * protected names are, and start-up must not grow with the tree. */
#pragma once

#include "supervisor/gate/call/context.h"

void symlinks_scan(struct gate *gate);
/* The agent has put a symlink at `path`. */
void symlinks_note(struct gate *gate, const char *path);
