#include "supervisor/sandbox/cover.h"

#include <fcntl.h>
#include <sched.h>

#include "supervisor/sandbox/enter/mounts.h"
#include "util/fd.h"
#include "util/os/namespace.h"

struct hidden_path {
    int root;
    const char *path;
};

bool cover_is_missing(const struct sandbox *sandbox, const char *path)
{
    struct statx st;
    OWNED_FD fd = symlink_chain_open(sandbox->root, path + 1, O_PATH);
    return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &st) == 0 &&
           !(st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* ENOENT means that the path was replaced once more, and the caller's watch will report that. */
static bool cover_from_inside(const void *arg)
{
    const struct hidden_path *hidden = arg;
    return mounts_cover(hidden->root, hidden->path) || errno == ENOENT;
}

/* The child gains the capabilities of the sandbox's user namespace. It stays out of the pid
 * namespace, so nothing inside can see it or signal it. */
bool cover_restore(const struct sandbox *sandbox, const char *path)
{
    return namespace_run(sandbox->init_pidfd, CLONE_NEWUSER | CLONE_NEWNS, cover_from_inside,
                         &(struct hidden_path){sandbox->root, path});
}
