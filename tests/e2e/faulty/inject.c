/* tests/e2e/faulty/inject.c - preloaded into agentsup, fails its Nth change to the disk.
 * INJECT_PATHS:  prefixes, with ':' between, of the paths whose changes count.
 * INJECT_WAY:    "full" and "error" fail that change and all later ones with ENOSPC and EIO, or
 *                with "-once" only that one. "short" writes half and fails the next two.
 *                "kill" is SIGKILL and "stop" SIGSTOP, just before it. "no-sync" counts only syncs.
 * INJECT_REPORT: a file that gets a line for each call that was struck. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */

static atomic_long changes;

static bool is_watched(const char *path)
{
    for (const char *at = getenv("INJECT_PATHS"); at && *at;) {
        size_t length = strcspn(at, ":");
        if (strncmp(path, at, length) == 0)
            return true;
        at += length + (at[length] == ':');
    }
    return false;
}

static void find_path(int fd, const char *name, char path[static 2 * PATH_MAX])
{
    char link[64] = "/proc/self/cwd";
    if (fd != AT_FDCWD)
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = *name == '/' ? 0 : readlink(link, path, PATH_MAX - 1);
    snprintf(path + (length < 0 ? 0 : length), PATH_MAX, "%s%s", *name && *name != '/' ? "/" : "",
             name);
}

static void report(const char *call, const char *path)
{
    char line[3 * PATH_MAX];
    long fd = syscall(SYS_openat, AT_FDCWD, getenv("INJECT_REPORT"), O_WRONLY | O_APPEND);
    syscall(SYS_write, fd, line, snprintf(line, sizeof line, "%s %s\n", call, path));
    syscall(SYS_close, fd);
}

/* Whether the call is to fail, with errno set. It may halve *size instead. */
static bool strikes(const char *call, int fd, const char *name, size_t *size)
{
    const char *way = getenv("INJECT_WAY"), *nth = getenv("INJECT_NTH");
    char path[2 * PATH_MAX];
    if (!way || !nth || strcmp(program_invocation_short_name, "agentsup") != 0)
        return false;
    find_path(fd, name, path);
    if (!is_watched(path) || (strcmp(way, "no-sync") == 0 && !strstr(call, "sync")))
        return false;
    long past = ++changes - strtol(nth, NULL, 10);
    bool lasts = strcmp(way, "full") == 0 || strcmp(way, "error") == 0;
    bool shortens = strcmp(way, "short") == 0;
    if (past < 0 || (past > (shortens ? 2 : 0) && !lasts))
        return false;
    report(call, path);
    if (strcmp(way, "kill") == 0 || strcmp(way, "stop") == 0)
        return raise(*way == 'k' ? SIGKILL : SIGSTOP) != 0;
    if (shortens && past == 0) {
        if (size && *size > 1)
            *size /= 2;
        return false;
    }
    errno = strchr("en", *way) ? EIO : ENOSPC;
    return true;
}

#define REAL(call) ((__typeof__(call) *)dlsym(RTLD_NEXT, #call))
#define WRAP(type, call, parameters, arguments, ...)                                               \
    type call parameters                                                                           \
    {                                                                                              \
        return strikes(#call, __VA_ARGS__) ? -1 : REAL(call) arguments;                            \
    }

/* clang-format off */
WRAP(ssize_t, write, (int fd, const void *p, size_t n), (fd, p, n), fd, "", &n)
WRAP(ssize_t, pwrite, (int fd, const void *p, size_t n, off_t at), (fd, p, n, at), fd, "", &n)
WRAP(ssize_t, pwrite64, (int fd, const void *p, size_t n, off64_t at), (fd, p, n, at), fd, "", &n)
WRAP(ssize_t, sendfile, (int fd, int in, off_t *at, size_t n), (fd, in, at, n), fd, "", &n)
WRAP(ssize_t, sendfile64, (int fd, int in, off64_t *at, size_t n), (fd, in, at, n), fd, "", &n)
WRAP(ssize_t, copy_file_range, (int in, off64_t *a, int fd, off64_t *b, size_t n, unsigned f),
     (in, a, fd, b, n, f), fd, "", &n)
WRAP(int, fsync, (int fd), (fd), fd, "", NULL)
WRAP(int, fdatasync, (int fd), (fd), fd, "", NULL)
WRAP(int, ftruncate, (int fd, off_t n), (fd, n), fd, "", NULL)
WRAP(int, ftruncate64, (int fd, off64_t n), (fd, n), fd, "", NULL)
WRAP(int, fallocate, (int fd, int m, off_t at, off_t n), (fd, m, at, n), fd, "", NULL)
WRAP(int, fallocate64, (int fd, int m, off64_t at, off64_t n), (fd, m, at, n), fd, "", NULL)
WRAP(int, fchmod, (int fd, mode_t m), (fd, m), fd, "", NULL)
WRAP(int, mkdir, (const char *s, mode_t m), (s, m), AT_FDCWD, s, NULL)
WRAP(int, mkdirat, (int fd, const char *s, mode_t m), (fd, s, m), fd, s, NULL)
WRAP(int, mknod, (const char *s, mode_t m, dev_t d), (s, m, d), AT_FDCWD, s, NULL)
WRAP(int, symlinkat, (const char *to, int fd, const char *s), (to, fd, s), fd, s, NULL)
WRAP(int, linkat, (int a, const char *b, int fd, const char *s, int f), (a, b, fd, s, f), fd, s, NULL)
WRAP(int, rename, (const char *b, const char *s), (b, s), AT_FDCWD, s, NULL)
WRAP(int, renameat, (int a, const char *b, int fd, const char *s), (a, b, fd, s), fd, s, NULL)
WRAP(int, unlink, (const char *s), (s), AT_FDCWD, s, NULL)
WRAP(int, unlinkat, (int fd, const char *s, int f), (fd, s, f), fd, s, NULL)
/* clang-format on */

/* Only an open that creates a file is a change. */
#define WRAP_OPEN(call, dir, ...)                                                                  \
    int call(__VA_ARGS__, int flags, ...)                                                          \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = va_arg(rest, mode_t);                                                        \
        va_end(rest);                                                                              \
        if ((flags & O_CREAT) && faccessat(dir, name, F_OK, 0) < 0 &&                              \
            strikes(#call, dir, name, NULL))                                                       \
            return -1;                                                                             \
        return REAL(openat64)(dir, name, flags, mode);                                             \
    }

WRAP_OPEN(open, AT_FDCWD, const char *name)
WRAP_OPEN(open64, AT_FDCWD, const char *name)
WRAP_OPEN(openat, fd, int fd, const char *name)
WRAP_OPEN(openat64, fd, int fd, const char *name)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
