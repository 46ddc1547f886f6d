/* supervisor/gate/judge/facts/symlinks.h - find the symlinks whose protected name should protect
 * their target too, such as a .env that leads to config/env.
 * Only links at the top of the workspace, just inside its dot folders and in their hooks folders
 * are looked at. That is where protected names are, and start-up must not grow with the tree. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

void symlinks_scan(struct facts *facts);
/* The agent has put a symlink at `path`. */
void symlinks_note(struct facts *facts, const char *path);
