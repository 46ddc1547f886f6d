#include "util/fd.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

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

int fd_holding_bytes(const void *bytes, size_t count)
{
    OWNED_FD fd = memfd_create("agentsup", MFD_CLOEXEC);
    bool filled = fd >= 0 && fd_write_all(fd, bytes, count) && lseek(fd, 0, SEEK_SET) == 0;
    return filled ? fd_take(&fd) : -1;
}

int fd_holding(const char *text)
{
    return fd_holding_bytes(text, strlen(text));
}

int fd_openat2(int dir, const char *path, int flags, mode_t mode, uint64_t resolve)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC), .mode = mode, .resolve = resolve};
    return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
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

bool fd_replace_file(int dir, const char *name, const void *bytes, size_t count, mode_t mode)
{
    const char *slash = strrchr(name, '/');
    OWNED char *fresh =
        xasprintf("%.*s.agentsup-%d", slash ? (int)(slash + 1 - name) : 0, name, getpid());
    unlinkat(dir, fresh, 0);
    OWNED_FD fd = openat(dir, fresh, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && fd_write_all(fd, bytes, count) && renameat(dir, fresh, dir, name) == 0)
        return true;
    int cause = errno;
    unlinkat(dir, fresh, 0);
    errno = cause;
    return false;
}

struct fd_name fd_name(int fd)
{
    struct fd_name name;
    char digits[sizeof name.text], *first = digits + sizeof digits;
    unsigned rest = (unsigned)fd;
    *--first = '\0';
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    memcpy(name.text, first, (size_t)(digits + sizeof digits - first));
    return name;
}

/* If someone opens the file in the instant that we hold the lease, the kernel signals us. The
 * default, SIGIO, would end the process, so ask for SIGURG, which is ignored. */
bool fd_could_lease(int fd, int type)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, type) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}
