#include "supervisor/config/symlink_chain.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "util/fd.h"
#include "util/path.h"

#define LINKS_MAX 40

/* `name` is "/" or one part of a path. */
static void move_to(struct symlink_chain *trail, const char *name)
{
    if (streq(name, "."))
        return;
    char *next = streq(name, "..") ? path_parent(trail->real) : path_join(trail->real, name);
    free(trail->real);
    trail->real = next;
}

static bool walk(struct symlink_chain *trail, const char *path);

static bool follow(struct symlink_chain *trail)
{
    char target[PATH_MAX];
    if (trail->links.count == LINKS_MAX) {
        errno = ELOOP;
        return false;
    }
    ssize_t length = readlink(trail->real, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    strv_add(&trail->links, trail->real);
    strv_add(&trail->targets, target);
    move_to(trail, target[0] == '/' ? "/" : "..");
    return walk(trail, target);
}

static bool walk(struct symlink_chain *trail, const char *path)
{
    OWNED char *copy = xstrdup(path);
    int failure = 0;
    trail->mode = S_IFDIR;
    for (char *rest, *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct stat st;
        move_to(trail, name);
        if (failure)
            continue;
        if (lstat(trail->real, &st) < 0 || (S_ISLNK(st.st_mode) && !follow(trail)))
            failure = errno;
        else if (!S_ISLNK(st.st_mode))
            trail->mode = st.st_mode;
    }
    if (failure)
        trail->mode = 0;
    errno = failure;
    return !failure;
}

bool symlink_chain_find(struct symlink_chain *trail, const char *path)
{
    *trail = (struct symlink_chain){.real = xstrdup("/")};
    return walk(trail, path);
}

void symlink_chain_free(struct symlink_chain *trail)
{
    free(trail->real);
    strv_free(&trail->links);
    strv_free(&trail->targets);
}

int symlink_chain_open(int dir, const char *path, int flags)
{
    return fd_openat2(dir, path, flags, 0, RESOLVE_NO_SYMLINKS);
}
