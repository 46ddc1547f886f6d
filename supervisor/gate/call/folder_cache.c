#include "supervisor/gate/call/folder_cache.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "util/buf.h"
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

/* Programs that walk a tree by descriptors stay in one folder, so only the newest is tried. */
static struct cached_folder *find_descriptor(struct folder_cache *cache,
                                             const struct caller *caller, int dir)
{
    static pid_t self;
    struct cached_folder *folder = by_age(cache, 0);
    self = self ? self : getpid();
    return folder->path && syscall(SYS_kcmp, caller->tid, self, KCMP_FILE, dir, folder->fd) == 0
               ? folder
               : NULL;
}

/* A path with a dot or a doubled slash in it equals none that the kernel gave. */
static struct cached_folder *find_path(struct folder_cache *cache, const struct caller *caller,
                                       const char *path, size_t length)
{
    OWNED_BUF whole = {0};
    if (*path != '/') {
        OWNED char *cwd = caller_cwd(caller);
        if (*cwd != '/' || ends_with(cwd, " (deleted)"))
            return NULL;
        buf_puts(&whole, cwd);
        buf_puts(&whole, length ? "/" : "");
    }
    buf_add(&whole, path, length);
    for (size_t age = 0; age < COUNT(cache->items); age++)
        if (by_age(cache, age)->path && streq(by_age(cache, age)->path, buf_str(&whole)))
            return by_age(cache, age);
    return NULL;
}

const struct cached_folder *folder_cache_find(struct folder_cache *cache, int root,
                                              const struct caller *caller, int dir,
                                              const char *path, size_t length)
{
    struct cached_folder *folder = *path == '/' || dir == AT_FDCWD
                                       ? find_path(cache, caller, path, length)
                                   : length ? NULL
                                            : find_descriptor(cache, caller, dir);
    struct statx now;
    if (!folder || (stat_at(root, folder->path + 1, &now) && same_file(&now, &folder->st) &&
                    now.stx_mnt_id == folder->st.stx_mnt_id))
        return folder;
    drop(folder);
    return NULL;
}

void folder_cache_add(struct folder_cache *cache, int fd, const char *path, const struct statx *st)
{
    cache->count++;
    drop(by_age(cache, 0));
    *by_age(cache, 0) = (struct cached_folder){xstrdup(path), fd, *st};
}

void folder_cache_clear(struct folder_cache *cache)
{
    for (size_t i = 0; i < COUNT(cache->items); i++)
        drop(&cache->items[i]);
}
