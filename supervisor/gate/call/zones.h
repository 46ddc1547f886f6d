/* supervisor/gate/call/zones.h - the sandbox's file tree, as the broker sees it from outside. */
#pragma once

#include <sys/stat.h>

#include "supervisor/gate/gate.h"

/* Who carries out a change at some path. */
enum keeper {
    KEEPER_KERNEL, /* read-only or not a file system of ours: the kernel refuses or allows */
    KEEPER_FREE,   /* scratch that the agent may change itself */
    KEEPER_BROKER, /* scratch that the broker changes for it, unjudged */
    KEEPER_GATE,   /* judged, then changed by the broker */
};

struct zones;

struct zones *zones_new(const struct gate_config *config, struct err *e);
void zones_free(struct zones *zones);

enum {
    TRAIT_KERNEL = 1 << 0,      /* a file system such as proc, where it matters who opens a file */
    TRAIT_PROC = 1 << 1,        /* its links depend on who reads them, too */
    TRAIT_NO_SYMLINKS = 1 << 2, /* mounted nosymfollow */
};

/* The TRAIT_ bits of `mount`, which `name` in `dir` was found on ("" for `dir` itself); or -1 with
 * errno set. Only the first look at a mount costs a call. */
int zones_traits(struct zones *zones, int dir, const char *name, uint64_t mount);
/* `mount` is the id of the mount that the object, or else its folder, was found on. */
enum keeper zones_kind_at(const struct zones *zones, const char *path, uint64_t mount);
bool zones_is_gated(const struct zones *zones, const char *path);
/* Whether renaming this folder would carry a mount away from the path that it is judged by. */
bool zones_is_pinned(const struct zones *zones, const char *path);
/* The folder at `path` is gone, and with it any Landlock grant that it had. */
void zones_folder_gone(struct zones *zones, const char *path);
bool zones_is_proc(const struct zones *zones, const struct statx *st);

/* These work on any thread. They return -1 or false with errno set. */

/* Open an absolute path of the sandbox, following no symlink. */
int sandbox_open(const struct sandbox *sandbox, const char *path, int flags);
/* Of `name` in `dir` without following it, or with "" of `dir` itself. */
MUST_USE bool stat_at(int dir, const char *name, struct statx *st);
MUST_USE bool sandbox_stat_path(const struct sandbox *sandbox, const char *path, struct statx *st);
bool same_file(const struct statx *a, const struct statx *b);
