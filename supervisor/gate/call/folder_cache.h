/* supervisor/gate/call/folder_cache.h - keep the last few gated folders open during a burst of
 * calls.
 * Promises: a folder is used again only if the kernel has just confirmed both that the caller means
 *           it and that its path still leads to it. So a change from outside needs no notice. That
 *           the path holds no symlink is confirmed every FOLDER_PLAIN_MS, and a rename in the
 *           sandbox empties the cache. */
#pragma once

#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/process/caller.h"

#define FOLDER_PLAIN_MS 2

struct cached_folder {
    char *path; /* NULL if this one is free */
    size_t length;
    int fd; /* O_PATH. A copy of the caller's descriptor would keep its flock alive */
    struct statx st;
    int64_t plain_ms; /* when its path was last seen to hold no symlink */
};

/* Start from {0}. */
struct folder_cache {
    struct cached_folder items[64];
    size_t count; /* of all that were ever added */
};

/* The folder that the first `length` bytes of `path` name, from the caller's `dir`; or NULL. It is
 * valid until the cache is next changed. */
const struct cached_folder *folder_cache_find(struct folder_cache *cache,
                                              const struct sandbox *sandbox,
                                              const struct caller *caller, int dir,
                                              const char *path, size_t length);
/* The kernel has just given `path` for the descriptor, which stays the caller's. */
void folder_cache_add(struct folder_cache *cache, int fd, const char *path, const struct statx *st);
/* A folder that is removed gives its watchers no IN_DELETE_SELF while it is open here. So it is
 * dropped before its rmdir, and once it has not been used for `idle_ms`. */
void folder_cache_drop(struct folder_cache *cache, const struct statx *st);
void folder_cache_drop_idle(struct folder_cache *cache, int64_t idle_ms);
void folder_cache_clear(struct folder_cache *cache);
