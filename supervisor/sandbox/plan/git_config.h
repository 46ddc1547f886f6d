/* supervisor/sandbox/plan/git_config.h - the user's git identity, read without running git. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* A git configuration that holds only the name, email and default branch from the host's system
 * and global files. Files that cannot be read are passed over. The caller frees it. */
char *gitconfig_extract(const struct plan *plan, bool *signs);
/* The text of the user's global excludes file, or NULL. The caller frees it. */
char *gitconfig_excludes(const struct plan *plan);
