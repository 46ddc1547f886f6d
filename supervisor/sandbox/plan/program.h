/* supervisor/sandbox/plan/program.h - what program.c and toolchains.c need of each other. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* The host's path of a command, or NULL. */
char *program_find(const struct plan *plan, const char *name);
/* Whether an agent could have chosen where the trail leads, or what lies there. */
bool program_is_untrusted(const struct plan *plan, const struct symlink_chain *chain);
/* Show a path that is free of symlinks read-only, unless it is one that must stay out. */
void program_show_path(struct plan *plan, const char *real);
/* Show a program with its package and its interpreter. */
void program_show(struct plan *plan, const char *name);

/* Show what the programs of an installation prefix need from it. */
void toolchain_show_prefix(struct plan *plan, const char *prefix);
/* Once every link is planned: keep the private home's cache folders writable. */
void toolchain_free_caches(struct plan *plan);
