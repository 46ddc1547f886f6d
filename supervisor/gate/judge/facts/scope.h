/* supervisor/gate/judge/facts/scope.h - the files that one answer covers.
 * A scope is a sorted list of absolute paths, in which a folder ends in a slash. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/judge/facts/match.h"

enum scope_source {
    SCOPE_FILE,     /* nothing more is known than the call itself */
    SCOPE_OPERANDS, /* of a known tool */
    SCOPE_HELD,     /* the topmost folder that the process holds open */
    SCOPE_GIT,      /* the work tree that git is changing */
};

/* What the command behind this change is working on. It always covers change->path. */
enum scope_source scope_find(struct call *call, const struct change *change, struct strv *scope);
/* Whether the caller deletes the whole of its scope, once it has begun. */
bool scope_is_swept(struct call *call);

void scope_add(struct strv *scope, const char *path, bool folder);
bool scope_covers(const struct strv *scope, const char *path);
/* Whether path lies in the scope, or some of the scope lies below path. */
bool scope_overlaps(const struct strv *scope, const char *path);
/* The deepest folder that holds the whole scope and `path`. */
char *scope_common_folder(const struct strv *scope, const char *path);
/* An entry as a plain path. */
char *scope_path(const char *entry);
