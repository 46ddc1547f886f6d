/* supervisor/sandbox/carry/places.h - find where the files of a `follow` line lie on the host. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* Add the paths that the subject of a line stands for, with @cwd, @above or @prefix filled in. */
void places_list(const struct plan *plan, const char *subject, struct strv *paths);
/* The host's file for `path`, which goes to `inside`, once the person's variables have moved it. It
 * is "" if they say that there is none. The caller frees it. */
char *places_source(const struct plan *plan, const struct profile_item *item, const char *path,
                    const char *inside);
/* The text of a `default` line, with a path at its end moved as the host's is. The caller frees it.
 */
char *places_in_default(const struct plan *plan, const char *text);
/* Name the well-known settings that the host has, and that no line brings in. */
void places_say_unfollowed(struct plan *plan);
