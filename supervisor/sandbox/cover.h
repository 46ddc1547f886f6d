/* supervisor/sandbox/cover.h - hide a path again in a running sandbox.
 * `hide` mounts an unreadable file or folder, the cover, over a path. The kernel removes that mount
 * when a program on the host replaces the path, as an editor does when it saves.
 * Runs in:  the supervisor. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* Whether `path` exists in the sandbox with no mount over it. */
bool cover_is_missing(const struct sandbox *sandbox, const char *path);
/* On failure errno says why: ESRCH when the sandbox has ended. */
MUST_USE bool cover_restore(const struct sandbox *sandbox, const char *path);
