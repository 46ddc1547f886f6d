/* supervisor/gate/call/zones.h - the sandbox's file tree as the gate sees it from outside, and the
 * zone of each path, which says who may change it (see enum zone_kind). */
#pragma once

#include <sys/stat.h>

#include "supervisor/sandbox/sandbox.h"

struct zones;

#define ZONES_ADDED_MAX 64

/* The sandbox outlives the result. */
struct zones *zones_new(const struct sandbox *sandbox, struct err *e);
void zones_free(struct zones *zones);
/* A gated tree has been mounted, with `covers` in it. At most ZONES_ADDED_MAX may be. */
void zones_add_gated(struct zones *zones, const char *path, const struct strv *covers);
/* A folder above `path` that has a Landlock grant, wherever it was moved to; or NULL. The caller
 * frees it. */
char *zones_granted_above(const struct zones *zones, const struct sandbox *sandbox,
                          const char *path);

/* `mount` is the id of the mount on which the file, or else its folder, was found. */
enum zone_kind zones_kind_at(const struct zones *zones, const char *path, uint64_t mount);
/* Whether the path lies in a gated tree, even if in a read-only part of it. */
bool zones_is_gated(const struct zones *zones, const char *path);
/* Adds the tops of the gated trees and of the profile's state folders that lie at or below `path`.
 */
void zones_judged_below(const struct zones *zones, const char *path, struct strv *tops);
/* Whether renaming this folder would carry a mount away from the path by which it is judged. */
bool zones_is_pinned(const struct zones *zones, const char *path);
/* The folder at `path` has been removed or renamed, and any Landlock grant has gone with it. */
void zones_folder_gone(struct zones *zones, const char *path);
/* Whether the file lies in the sandbox's /proc. */
bool zones_is_proc(const struct zones *zones, const struct statx *st);

enum {
    MOUNT_KERNEL_FS = 1 << 0,   /* such as proc or sysfs, where it matters who opens a file */
    MOUNT_PROC = 1 << 1,        /* also its links depend on who reads them */
    MOUNT_NO_SYMLINKS = 1 << 2, /* mounted nosymfollow */
    MOUNT_LOCAL = 1 << 3, /* of a kind where a file that is open loses its name like any other */
};

/* The MOUNT_ bits of the mount on which `name` in `dir` was found ("" is `dir` itself), or -1 with
 * errno set. Only the first look at a mount costs a system call. */
int zones_mount_traits(struct zones *zones, int dir, const char *name, uint64_t mount);

/* Any thread may call the rest. They return -1 or false with errno set. */

/* These take an absolute path of the sandbox, and follow no symlink on the way. */
int sandbox_open(const struct sandbox *sandbox, const char *path, int flags);
MUST_USE bool sandbox_stat_path(const struct sandbox *sandbox, const char *path, struct statx *st);
/* Examines `name` in `dir` without following it, or with "" `dir` itself. */
MUST_USE bool stat_at(int dir, const char *name, struct statx *st);
/* Compares birth times too, because inode numbers are reused. */
bool same_file(const struct statx *a, const struct statx *b);
