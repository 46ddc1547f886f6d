/* util/fd.h - descriptors that close themselves, and whole reads and writes.
 * Functions that return false leave the cause in errno. */
#pragma once

#include <errno.h>
#include <sys/types.h>
#include <unistd.h>

#include "util/buf.h"

static inline void fd_drop(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* A descriptor that is closed when it leaves scope. Always initialise it. */
#define OWNED_FD __attribute__((cleanup(fd_drop))) int

/* Waits when a non-blocking descriptor is full. */
bool fd_write_all(int fd, const void *bytes, size_t count);
/* Append everything up to end of file. More than `most` bytes is EFBIG. */
MUST_USE bool fd_read_all(int fd, size_t most, struct buf *out);
/* The same for a regular file by name; anything else is EINVAL, without blocking.
 * `flags` are added to the open, such as O_NOFOLLOW. */
MUST_USE bool fd_read_file(int dir, const char *path, int flags, size_t most, struct buf *out);

/* Close-on-exec. `resolve` holds RESOLVE_ flags. */
int fd_openat2(int dir, const char *path, int flags, mode_t mode, uint64_t resolve);

/* Whether an errno says that no descriptor was left, in the process or in the system. */
static inline bool fd_ran_out(int code)
{
    return code == EMFILE || code == ENFILE;
}

struct pollfd;
/* poll, for a loop. It pauses after a failure, such as a descriptor limit below `count`. */
int fd_poll(struct pollfd *fds, size_t count, int timeout_ms);

struct fd_name {
    char text[12];
};

/* Its name in /proc/self/fd. */
struct fd_name fd_name(int fd);
/* For a descriptor that only reads. F_RDLCK: nobody has the file open for writing. F_WRLCK: nobody
 * else has it open at all. */
bool fd_could_lease(int fd, int type);
