#include "util/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

bool fd_write_all(int fd, const void *bytes, size_t count)
{
    const char *next = bytes;
    while (count > 0) {
        ssize_t done = write(fd, next, count);
        if (done >= 0) {
            next += done;
            count -= (size_t)done;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

int fd_poll(struct pollfd *fds, size_t count, int timeout_ms)
{
    int ready = poll(fds, count, timeout_ms), error = errno;
    if (ready < 0 && error != EINTR)
        poll(NULL, 0, 100);
    errno = error;
    return ready;
}

bool fd_read_all(int fd, size_t most, struct buf *out)
{
    char chunk[4096];
    for (size_t total = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got <= 0)
            return got == 0;
        total += (size_t)got;
        if (total > most) {
            errno = EFBIG;
            return false;
        }
        buf_add(out, chunk, (size_t)got);
    }
}

bool fd_read_file(int dir, const char *path, int flags, size_t most, struct buf *out)
{
    OWNED_FD fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return false;
    if (!S_ISREG(st.st_mode)) {
        errno = S_ISDIR(st.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    return fd_read_all(fd, most, out);
}
