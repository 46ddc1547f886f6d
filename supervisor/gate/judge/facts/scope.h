/* supervisor/gate/judge/facts/scope.h - the files that a command is working on, and so the files
 * that one question about it should cover.
 * A scope is a sorted list of absolute paths, in which a folder ends in a slash. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

/* How a scope was found. */
enum scope_source {
    SCOPE_FILE,     /* nothing more is known than the call itself */
    SCOPE_OPERANDS, /* from the command line of a tool in the file_tools table */
    SCOPE_HELD,     /* the topmost folder that the process holds open */
    SCOPE_GIT,      /* the work tree that git is changing */
};

/* Fills an empty scope. The result always covers change->path. */
enum scope_source scope_find(const struct call *call, const struct change *change,
                             struct strv *scope);
/* Whether the caller, once it has begun, goes on to delete everything in its scope. */
bool scope_is_deleted_whole(const struct call *call);

void scope_add(struct strv *scope, const char *path, bool folder);
bool scope_is_one_file(const struct strv *scope);
bool scope_covers(const struct strv *scope, const char *path);
/* Whether `path` lies in the scope, or a part of the scope lies below `path`. */
bool scope_overlaps(const struct strv *scope, const char *path);
/* Whether a move from outside the scope to `to` changes what the scope holds. */
bool scope_gains(const struct strv *scope, const char *from, const char *to);
/* The deepest folder that holds the whole scope and `path`. */
char *scope_common_folder(const struct strv *scope, const char *path);
/* An entry as a plain path, with no last slash. */
char *scope_path(const char *entry);
