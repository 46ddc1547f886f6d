#include "supervisor/gate/call/folder_cache.h"

#include <fcntl.h>

#include "util/clock.h"
#include "util/fd.h"

static void drop(struct cached_folder *folder)
{
    if (folder->path)
        fd_drop(&folder->fd);
    free(TAKE(folder->path));
}

static struct cached_folder *by_age(struct folder_cache *cache, size_t age)
{
    return &cache->items[(cache->count - 1 - age) % COUNT(cache->items)];
}

static bool is_folder(const struct cached_folder *folder, const struct statx *st)
{
    return folder->path && same_file(st, &folder->st) && st->stx_mnt_id == folder->st.stx_mnt_id;
}

static struct cached_folder *find_descriptor(struct folder_cache *cache,
                                             const struct caller *caller, int dir)
{
    char link[sizeof "fd/" + sizeof(struct fd_name)] = "fd/";
    struct statx st;
    memcpy(link + strlen(link), fd_name(dir).text, sizeof(struct fd_name));
    if (statx(caller->proc, dir == AT_FDCWD ? "cwd" : link, 0,
              STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, &st) < 0)
        return NULL;
    for (size_t age = 0; age < COUNT(cache->items); age++)
        if (is_folder(by_age(cache, age), &st))
            return by_age(cache, age);
    return NULL;
}

/* A path with a dot or a doubled slash in it equals none that the kernel gave. */
static struct cached_folder *find_path(struct folder_cache *cache, const struct caller *caller,
                                       const char *path, size_t length)
{
    OWNED char *cwd = *path == '/' ? NULL : caller_cwd(caller);
    size_t start = cwd ? strlen(cwd) + 1 : 0;
    if (cwd && (*cwd != '/' || ends_with(cwd, " (deleted)")))
        return NULL;
    for (size_t age = 0; age < COUNT(cache->items); age++) {
        struct cached_folder *folder = by_age(cache, age);
        if (folder->path && folder->length == start + length &&
            memcmp(folder->path + start, path, length) == 0 &&
            (!cwd || (starts_with(folder->path, cwd) && folder->path[start - 1] == '/')))
            return folder;
    }
    return NULL;
}

static bool is_at_its_path(const struct sandbox *sandbox, struct cached_folder *folder)
{
    struct statx st;
    int64_t now = clock_steady_ms();
    if (now - folder->plain_ms < FOLDER_PLAIN_MS)
        return stat_at(sandbox->root, folder->path + 1, &st) && is_folder(folder, &st);
    folder->plain_ms = now;
    return sandbox_stat_path(sandbox, folder->path, &st) && is_folder(folder, &st);
}

const struct cached_folder *folder_cache_find(struct folder_cache *cache,
                                              const struct sandbox *sandbox,
                                              const struct caller *caller, int dir,
                                              const char *path, size_t length)
{
    struct cached_folder *folder = NULL;
    if (*path == '/' || (length && dir == AT_FDCWD))
        folder = find_path(cache, caller, path, length);
    else if (!length)
        folder = find_descriptor(cache, caller, dir);
    if (!folder || is_at_its_path(sandbox, folder))
        return folder;
    drop(folder);
    return NULL;
}

void folder_cache_add(struct folder_cache *cache, int fd, const char *path, const struct statx *st)
{
    for (size_t age = 0; age < COUNT(cache->items); age++)
        if (is_folder(by_age(cache, age), st) && streq(by_age(cache, age)->path, path))
            return;
    int own = openat(fd, ".", O_PATH | O_CLOEXEC);
    if (own < 0)
        return;
    cache->count++;
    drop(by_age(cache, 0));
    *by_age(cache, 0) =
        (struct cached_folder){xstrdup(path), strlen(path), own, *st, clock_steady_ms()};
}

void folder_cache_drop(struct folder_cache *cache, const struct statx *st)
{
    for (size_t i = 0; i < COUNT(cache->items); i++)
        if (is_folder(&cache->items[i], st))
            drop(&cache->items[i]);
}

void folder_cache_drop_idle(struct folder_cache *cache, int64_t idle_ms)
{
    int64_t now = clock_steady_ms();
    for (size_t i = 0; i < COUNT(cache->items); i++)
        if (now - cache->items[i].plain_ms > idle_ms)
            drop(&cache->items[i]);
}

void folder_cache_clear(struct folder_cache *cache)
{
    for (size_t i = 0; i < COUNT(cache->items); i++)
        drop(&cache->items[i]);
}
