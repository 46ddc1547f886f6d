/* util/fd.h - descriptors that close themselves, and whole reads and writes.
 * Functions that return false leave the cause in errno. */
#pragma once

#include <errno.h>
#include <sys/types.h>
#include <unistd.h>

#include "util/buf.h"

/* Close *fd if it is open, and set it to -1. errno is preserved. */
static inline void fd_drop(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

/* Hand a descriptor on, leaving -1 behind. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* A descriptor that is closed when it leaves scope. Always initialise it. */
#define OWNED_FD __attribute__((cleanup(fd_drop))) int

/* Write all the bytes, waiting whenever a non-blocking descriptor is full. Safe in a signal
 * handler. */
bool fd_write_all(int fd, const void *bytes, size_t count);
/* Append everything up to end of file. More than `most` bytes is EFBIG. */
MUST_USE bool fd_read_all(int fd, size_t most, struct buf *out);
/* The same for a regular file by name. A folder is EISDIR; anything else, such as a FIFO, is EINVAL
 * and does not block. `flags`, such as O_NOFOLLOW, are added to those of the open. */
MUST_USE bool fd_read_file(int dir, const char *path, int flags, size_t most, struct buf *out);

/* Give `name` in `dir` new content in one step, following no symlink at that name. */
bool fd_replace_file(int dir, const char *name, const void *bytes, size_t count, mode_t mode);

/* A file in memory that holds the bytes or the text, open at its start; or -1. */
int fd_holding_bytes(const void *bytes, size_t count);
int fd_holding(const char *text);
/* openat2, always with O_CLOEXEC. `resolve` holds RESOLVE_ flags. */
int fd_openat2(int dir, const char *path, int flags, mode_t mode, uint64_t resolve);

/* Whether an errno says that no descriptor was left, in the process or in the system. */
static inline bool fd_ran_out(int code)
{
    return code == EMFILE || code == ENFILE;
}

struct pollfd;
/* poll, but it sleeps briefly after a failure so that a loop around it cannot spin. poll keeps
 * failing, for example, while the limit on descriptors is below `count`. */
int fd_poll(struct pollfd *fds, size_t count, int timeout_ms);

struct fd_name {
    char text[12];
};

/* The descriptor's number as text, which is its name in /proc/self/fd. */
struct fd_name fd_name(int fd);
/* Whether the kernel would grant a lease on the read-only descriptor `fd`. With F_RDLCK that means
 * that nobody has the file open for writing; with F_WRLCK, that nobody else has it open at all. */
bool fd_could_lease(int fd, int type);
