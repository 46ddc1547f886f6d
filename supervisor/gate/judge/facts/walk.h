/* supervisor/gate/judge/facts/walk.h - visit every name in a scope. Any thread. */
#pragma once

#include "supervisor/gate/call/context.h"

/* Called for each name, a folder before its contents. Returns whether to go on. */
typedef bool walk_visit_fn(void *arg, const char *path, const struct statx *st);

/* Follows no symlink, and ends early if the gate stops. False when a part could not be read. */
bool walk_scope(const struct context *context, const struct strv *scope, walk_visit_fn *visit,
                void *arg);
