#include "supervisor/undo/copy.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "util/fd.h"
#include "util/text.h"

#define CHUNK_BYTES (1 << 24)

static struct short_text name_of(uint64_t number)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%" PRIx64, number);
    return name;
}

static bool drop_and_fail(int folder, uint64_t number, int error)
{
    copy_drop(folder, number);
    errno = error;
    return false;
}

/* The fchmod overrides the umask, which on the gate's thread is that of the last caller. */
bool copy_make(int folder, uint64_t number, int from)
{
    OWNED_FD to =
        openat(folder, name_of(number).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return to >= 0 && ((fchmod(to, 0600) == 0 && copy_content(from, to)) ||
                       drop_and_fail(folder, number, errno));
}

/* The link is made by the host's path, because a descriptor from the sandbox belongs to another
 * mount, and linkat would fail with EXDEV. A symlink among the path's folders could lead to some
 * other file, so the link is kept only if it turns out to be the file that was meant. */
bool copy_link(int folder, uint64_t number, const char *path, const struct file_id *id)
{
    struct file_state kept;
    if (linkat(AT_FDCWD, path, folder, name_of(number).text, 0) < 0)
        return false;
    return (file_state_read(folder, name_of(number).text, &kept) && file_id_same(&kept.id, id)) ||
           drop_and_fail(folder, number, ESTALE);
}

bool copy_share(int folder, uint64_t number, int from_folder, uint64_t from_number)
{
    return linkat(from_folder, name_of(from_number).text, folder, name_of(number).text, 0) == 0;
}

int copy_open(int folder, uint64_t number)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = openat(folder, name_of(number).text, flags);
    /* A copy made by copy_link has the mode of the original, which may forbid reading. */
    if (fd < 0 && errno == EACCES && fchmodat(folder, name_of(number).text, 0600, 0) == 0)
        fd = openat(folder, name_of(number).text, flags);
    return fd;
}

void copy_drop(int folder, uint64_t number)
{
    unlinkat(folder, name_of(number).text, 0);
}

static bool copy_range(int from, int to, off_t at, off_t end)
{
    while (at < end) {
        off_t left = end - at;
        ssize_t sent = sendfile(to, from, &at, left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES);
        if (sent == 0)
            break;
        if (sent < 0 && errno != EINTR)
            return false;
    }
    return true;
}

/* It stops at the present size, or copying a file that keeps growing would never end. */
bool copy_content(int from, int to)
{
    struct stat st;
    if (ioctl(to, FICLONE, from) == 0)
        return true;
    if (fstat(from, &st) < 0)
        return false;
    if (st.st_blocks * 512 >= st.st_size)
        return copy_range(from, to, 0, st.st_size);
    for (off_t at = 0; at < st.st_size;) {
        off_t data = lseek(from, at, SEEK_DATA);
        if (data < 0 && errno == ENXIO) /* the rest is a hole */
            break;
        if (data < 0 || (at = lseek(from, data, SEEK_HOLE)) < 0 || lseek(to, data, SEEK_SET) < 0 ||
            !copy_range(from, to, data, at < st.st_size ? at : st.st_size))
            return false;
    }
    return ftruncate(to, st.st_size) == 0;
}

bool copy_is_same(int a, int b)
{
    char in_a[16384], in_b[sizeof in_a];
    for (off_t at = 0;;) {
        ssize_t length = pread(a, in_a, sizeof in_a, at);
        if (length < 0 || pread(b, in_b, sizeof in_b, at) != length ||
            memcmp(in_a, in_b, (size_t)length) != 0)
            return false;
        if (length == 0)
            return true;
        at += length;
    }
}
