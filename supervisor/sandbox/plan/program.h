/* supervisor/sandbox/plan/program.h - show programs that lie outside the system folders.
 * To "show" a path is to plan a read-only mount of it under the same name.
 * Trusts:   nothing that an agent could have written to choose what a later run sees.
 * Promises: a program brings its package and its interpreter, never the folders around them. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* The host's path of a command, or NULL. The caller frees it. */
char *program_find(const struct plan *plan, const char *name);
/* symlink_chain_find, but false too if an agent could have chosen where `path` leads, or what lies
 * there. */
bool program_resolve_trusted(const struct plan *plan, struct symlink_chain *chain,
                             const char *path);

/* Show a program with its package and its interpreter. `depth` counts the #! lines that led to it,
 * so pass 0. */
void program_show(struct plan *plan, const char *name, unsigned depth);
/* Show a path that is free of symlinks, unless it holds the home folder, is one of agentsup's own
 * files, or is covered. */
void program_show_path(struct plan *plan, const char *real);
/* Add an installation to the plan's `prefixes`. The next function does so too. */
void program_note_prefix(struct plan *plan, const char *prefix);
/* Show what the programs in PREFIX/bin need from the rest of their installation. */
void program_show_prefix(struct plan *plan, const char *prefix);

typedef void program_action(struct plan *plan, const struct symlink_chain *chain);

/* Call `act` for each trusted path that one of the space-separated globs matches below `root`. */
void program_for_matches(struct plan *plan, const char *root, const char *patterns,
                         program_action *act);
/* Show a file or folder, and plan the symlinks that lead to it. */
program_action program_show_part;
/* The same, for a place in which an agent of another project could have left a symlink. */
program_action program_show_unless_symlink;
/* Replace a file that would be shown by an empty one, unless the user shared it by name. It stays
 * readable, since tools stop at a settings file that they cannot open. */
program_action program_cover_credential;
