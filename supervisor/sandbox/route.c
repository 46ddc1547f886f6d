#include "supervisor/sandbox/route.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/path.h"

#define LINKS_MAX 40

static void move_to(struct route *route, const char *name)
{
    char *next = path_clean(route->real, name);
    free(route->real);
    route->real = next;
}

static bool walk(struct route *route, const char *path);

static bool follow(struct route *route)
{
    char target[PATH_MAX];
    if (route->links.count == LINKS_MAX) {
        errno = ELOOP;
        return false;
    }
    ssize_t length = readlink(route->real, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    strv_add(&route->links, route->real);
    strv_add(&route->targets, target);
    move_to(route, target[0] == '/' ? "/" : "..");
    return walk(route, target);
}

static bool walk(struct route *route, const char *path)
{
    OWNED char *copy = xstrdup(path);
    int failure = 0;
    route->mode = S_IFDIR;
    for (char *rest, *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct stat st;
        move_to(route, name);
        if (failure)
            continue;
        if (lstat(route->real, &st) < 0 || (S_ISLNK(st.st_mode) && !follow(route)))
            failure = errno;
        else if (!S_ISLNK(st.st_mode))
            route->mode = st.st_mode;
    }
    if (failure)
        route->mode = 0;
    errno = failure;
    return !failure;
}

bool route_find(struct route *route, const char *path)
{
    *route = (struct route){.real = xstrdup("/")};
    return walk(route, path);
}

void route_free(struct route *route)
{
    free(route->real);
    strv_free(&route->links);
    strv_free(&route->targets);
}

int route_open(int dir, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
}
