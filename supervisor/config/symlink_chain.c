#include "supervisor/config/symlink_chain.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "util/fd.h"
#include "util/path.h"

#define LINKS_MAX 40

/* Move `real` by one step, without looking at the disk. `name` is "/" or one name of a path. */
static void move_to(struct symlink_chain *chain, const char *name)
{
    if (streq(name, "."))
        return;
    char *next = streq(name, "..") ? path_parent(chain->real) : path_join(chain->real, name);
    free(chain->real);
    chain->real = next;
}

static bool walk(struct symlink_chain *chain, const char *path);

/* `real` is a symlink: record it, and walk its target. */
static bool follow(struct symlink_chain *chain)
{
    char target[PATH_MAX];
    if (chain->links.count == LINKS_MAX) {
        errno = ELOOP;
        return false;
    }
    ssize_t length = readlink(chain->real, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    strv_add(&chain->links, chain->real);
    strv_add(&chain->targets, target);
    move_to(chain, target[0] == '/' ? "/" : "..");
    return walk(chain, target);
}

/* Walk `path` from `real`. After a failure, the remaining names are still added to `real`. */
static bool walk(struct symlink_chain *chain, const char *path)
{
    OWNED char *copy = xstrdup(path);
    int failure = 0;
    chain->mode = S_IFDIR;
    for (char *rest, *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct stat st;
        move_to(chain, name);
        if (failure)
            continue;
        if (lstat(chain->real, &st) < 0 || (S_ISLNK(st.st_mode) && !follow(chain)))
            failure = errno;
        else if (!S_ISLNK(st.st_mode))
            chain->mode = st.st_mode;
    }
    if (failure)
        chain->mode = 0;
    errno = failure;
    return !failure;
}

bool symlink_chain_find(struct symlink_chain *chain, const char *path)
{
    /* Most paths hold no symlink, or end early, and the kernel tells that in one call. */
    OWNED_FD plain = *path == '/' ? symlink_chain_open(AT_FDCWD, path, O_PATH) : -1;
    bool missing = *path == '/' && plain < 0 && errno == ENOENT;
    struct stat st = {0};
    if (missing || (plain >= 0 && fstat(plain, &st) == 0)) {
        *chain = (struct symlink_chain){.real = path_clean("/", path), .mode = st.st_mode};
        errno = missing ? ENOENT : 0;
        return !missing;
    }
    *chain = (struct symlink_chain){.real = xstrdup("/")};
    return walk(chain, path);
}

void symlink_chain_free(struct symlink_chain *chain)
{
    free(chain->real);
    strv_free(&chain->links);
    strv_free(&chain->targets);
}

int symlink_chain_open(int dir, const char *path, int flags)
{
    return fd_openat2(dir, path, flags, 0, RESOLVE_NO_SYMLINKS);
}
