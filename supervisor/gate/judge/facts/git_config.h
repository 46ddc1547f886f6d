/* supervisor/gate/judge/facts/git_config.h - judge a git config file by the settings that change.
 * A setting can make git on the host run a program or send something, so every change counts as a
 * risk unless the harmless_git_settings table lists it. */
#pragma once

#include "supervisor/gate/call/resolve.h"

/* The circumstances in which a few more settings are harmless. */
enum {
    CONFIG_BY_SUBMODULE = 1 << 0, /* `git submodule` writes it */
    CONFIG_FRESH = 1 << 1,        /* the agent has just made the repository */
};

/* Adds the risks of going from one text to the other. A setting that is not written plainly counts
 * as one. */
void git_config_risks(const char *before, const char *after, unsigned how, struct strv *risks);
/* The whole text of a regular file, or NULL if it is unreadable, too large or holds a NUL. */
char *git_config_read(const struct resolved_path *file);
/* Whether the file would do for a fresh repository, and can change only by a new call on `path`. */
bool git_config_is_harmless(const struct sandbox *sandbox, const char *path);
