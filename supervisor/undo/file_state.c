#include "supervisor/undo/file_state.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "util/fd.h"

/* Device numbers can change at a reboot, so they are compared only where there is no birth time. */
bool file_id_same(const struct file_id *a, const struct file_id *b)
{
    return a->inode == b->inode && a->born_ns == b->born_ns &&
           (a->born_ns || a->device == b->device);
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

struct file_state file_state_of(const struct statx *st)
{
    uint64_t device = (uint64_t)st->stx_dev_major << 32 | st->stx_dev_minor;
    struct file_id id = {device, st->stx_ino, nanoseconds(st->stx_btime)};
    return (struct file_state){id, st->stx_mode, st->stx_size, nanoseconds(st->stx_mtime)};
}

bool file_state_read(int dir, const char *name, struct file_state *state)
{
    struct statx st;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
              &st) < 0)
        return false;
    *state = file_state_of(&st);
    return true;
}

bool file_state_at(const char *path, struct file_state *state)
{
    OWNED_FD fd = file_open(path, O_PATH | O_NOFOLLOW);
    return fd >= 0 && file_state_read(fd, "", state);
}

int file_open(const char *path, int flags)
{
    return fd_openat2(AT_FDCWD, path, flags, 0, RESOLVE_NO_SYMLINKS);
}

char *file_read_link(const char *path)
{
    char target[PATH_MAX];
    OWNED_FD link = file_open(path, O_PATH | O_NOFOLLOW);
    ssize_t length = link < 0 ? -1 : readlinkat(link, "", target, sizeof target);
    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}
