#include "supervisor/gate/call/caller.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "util/fd.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

#define CACHED_MAX 1024
#define CACHED_BYTES_MAX (16U << 20)
#define DESCRIPTORS_EACH 8 /* it holds two, so the cache takes a quarter of our limit at most */

static void caller_free(struct caller *caller)
{
    int error = errno;
    fd_drop(&caller->proc);
    fd_drop(&caller->pidfd);
    strv_free(&caller->chain);
    strv_free(&caller->argv);
    free(caller);
    errno = error;
}

static void cache(struct caller *caller)
{
    caller->gate->callers_bytes += caller->bytes;
    HASH_ADD_INT(caller->gate->callers, tid, caller); /* NOLINT(clang-analyzer-*): uthash */
}

static void uncache(struct caller *caller)
{
    caller->gate->callers_bytes -= caller->bytes;
    HASH_DEL(caller->gate->callers, caller); /* NOLINT(clang-analyzer-*): uthash */
}

static void drop(struct caller *caller)
{
    uncache(caller);
    caller_free(caller);
}

static bool is_alive(const struct caller *caller)
{
    return caller->cacheable &&
           poll(&(struct pollfd){.fd = caller->pidfd, .events = POLLIN}, 1, 0) == 0;
}

static struct caller *find(struct gate *gate, pid_t tid)
{
    struct caller *caller = NULL;
    HASH_FIND_INT(gate->callers, &tid, caller); /* NOLINT(clang-analyzer-*): uthash */
    if (caller && !is_alive(caller))
        drop(TAKE(caller));
    return caller;
}

/* Two are looked at for each one that is added, so the dead never outnumber the living by much. */
static void sweep(struct gate *gate)
{
    while (gate->callers && gate->callers_bytes > CACHED_BYTES_MAX)
        drop(gate->callers); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    struct rlimit files = {0};
    bool full = HASH_COUNT(gate->callers) >= CACHED_MAX ||
                (HASH_COUNT(gate->callers) > 8 && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
                 HASH_COUNT(gate->callers) >= files.rlim_cur / DESCRIPTORS_EACH);
    for (int i = 0; i < 2 && gate->callers; i++) {
        struct caller *oldest = gate->callers;
        uncache(oldest); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
        if (full || !is_alive(oldest))
            caller_free(oldest);
        else
            cache(oldest);
    }
}

const struct proc_status *caller_status(struct caller *caller)
{
    if (!caller->has_status)
        caller->has_status = proc_status(caller->proc, &caller->status);
    return caller->has_status ? &caller->status : NULL;
}

/* Only the first thread of a process has a plain pidfd, and that spares reading its status. */
static bool identify(struct caller *caller)
{
    caller->proc = proc_open(caller->tid);
    if (caller->proc < 0)
        return false;
    caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tid, 0);
    if (caller->pidfd >= 0)
        return true;
    if (!caller_status(caller))
        return false;
    caller->tgid = caller->status.tgid;
    caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tid, PIDFD_THREAD);
    caller->cacheable = caller->pidfd >= 0;
    if (caller->pidfd < 0)
        caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tgid, 0);
    return caller->pidfd >= 0;
}

static struct caller *inspect(struct gate *gate, pid_t tid, size_t levels);

/* NULL with errno set: ESRCH at the top of the sandbox. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by levels */
static const struct caller *find_parent(struct gate *gate, const struct proc_stat *child,
                                        size_t levels)
{
    if (!levels || child->parent <= 1 || child->parent == gate->config.sandbox->init_pid) {
        errno = ESRCH;
        return NULL;
    }
    struct caller *parent = find(gate, child->parent);
    if (parent && parent->hearsay && child->only_forked &&
        !image_same(&parent->image, &child->image))
        drop(TAKE(parent));
    if (parent && parent->cut && parent->depth < levels)
        drop(TAKE(parent));
    if (!parent && (parent = inspect(gate, child->parent, levels - 1)))
        parent->hearsay = true;
    return parent;
}

/* A thread that execs takes over the first thread's pid and pidfd. Until then the first can make
 * calls, and what we learn from them would pass for the new program. */
static bool awaits_takeover(const struct caller *caller)
{
    struct gate *gate = caller->gate;
    bool awaits = false;
    for (size_t i = 0; i < gate->takeover_count && i < COUNT(gate->takeovers); i++) {
        struct takeover *takeover = &gate->takeovers[i];
        if (takeover->tgid != caller->tid)
            continue;
        bool loaded = caller->image.stack && caller->image.code_end;
        if (loaded && takeover->image.stack && !image_same(&takeover->image, &caller->image))
            takeover->tgid = 0;
        else
            awaits = true;
    }
    return awaits;
}

static bool trace(struct caller *caller, size_t levels) /* NOLINT(misc-no-recursion): likewise */
{
    OWNED_FD leader = caller->tid == caller->tgid ? -1 : proc_open(caller->tgid);
    struct proc_stat stat;
    if ((caller->tid != caller->tgid && leader < 0) ||
        !proc_stat(leader < 0 ? caller->proc : leader, &stat))
        return false;
    const struct caller *parent = find_parent(caller->gate, &stat, levels);
    if (!parent && proc_starved())
        return false;

    /* Most callers are a shell or a make that has forked in order to run something. */
    bool twin = parent && stat.only_forked && image_same(&parent->image, &stat.image);
    if (twin)
        strv_extend(&caller->argv, &parent->argv);
    char *name = twin ? xstrdup(parent->chain.items[0]) : proc_program(caller->proc, &caller->argv);
    if (!name)
        return false;
    caller->image = stat.image;
    caller->cacheable &= !awaits_takeover(caller);
    caller->cut = parent ? parent->cut : !levels;
    caller->bytes = strv_size(&caller->argv);
    strv_add_owned(&caller->chain, name);
    caller->lineage[caller->depth++] = (struct process_id){caller->tgid, stat.started};
    for (size_t i = 0; parent && i < parent->depth && caller->depth < LINEAGE_MAX; i++) {
        strv_add(&caller->chain, parent->chain.items[i]);
        caller->lineage[caller->depth++] = parent->lineage[i];
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static struct caller *inspect(struct gate *gate, pid_t tid, size_t levels)
{
    struct caller *caller = xcalloc(1, sizeof *caller);
    *caller = (struct caller){gate, tid, tid, .proc = -1, .pidfd = -1, .cacheable = true};
    if (identify(caller) && trace(caller, levels))
        cache(caller);
    else
        caller_free(TAKE(caller));
    return caller;
}

struct caller *caller_get(struct gate *gate, pid_t tid)
{
    struct caller *caller = find(gate, tid);
    if (caller && !caller->hearsay) {
        caller->sets_umask = false; /* that call is over, for this is a later one */
        return caller;
    }
    if (caller)
        drop(caller);
    sweep(gate);
    caller = inspect(gate, tid, LINEAGE_MAX);
    if (caller || !proc_starved())
        return caller;
    caller_forget(gate, 0);
    return inspect(gate, tid, LINEAGE_MAX);
}

void caller_forget(struct gate *gate, pid_t tgid)
{
    struct caller *caller, *next;
    HASH_ITER (hh, gate->callers, caller, next)
        if (!tgid || caller->tgid == tgid)
            drop(caller);
}

void caller_expect_exec(struct caller *caller)
{
    struct gate *gate = caller->gate;
    if (caller->tid != caller->tgid)
        gate->takeovers[gate->takeover_count++ % COUNT(gate->takeovers)] =
            (struct takeover){caller->tgid, caller->image};
    caller_forget(gate, caller->tgid);
}

/* Another thread's umask call has been let through, and we may have looked before it ran. */
static bool umask_may_be_stale(const struct caller *caller)
{
    for (const struct caller *other = caller->gate->callers; other; other = other->hh.next)
        if (other->tgid == caller->tgid && other->sets_umask &&
            other->next_umask != caller->status.umask)
            return true;
    return false;
}

bool caller_adopt_umask(struct caller *caller)
{
    if (!caller->has_umask) {
        caller->has_status = false;
        if (!caller_status(caller))
            return false;
        caller->has_umask = !umask_may_be_stale(caller);
    }
    umask(caller->status.umask);
    return true;
}

void caller_expect_umask(struct caller *caller, mode_t mask)
{
    for (struct caller *other = caller->gate->callers; other; other = other->hh.next)
        if (other->tgid == caller->tgid)
            other->has_umask = other->sets_umask = false;
    caller->next_umask = mask;
    caller->sets_umask = true;
}

bool process_same(struct process_id a, struct process_id b)
{
    return a.pid == b.pid && a.started == b.started;
}

bool caller_is_under(const struct caller *caller, struct process_id process)
{
    for (size_t i = 0; i < caller->depth; i++)
        if (process_same(caller->lineage[i], process))
            return true;
    return false;
}

bool caller_runs(const struct caller *caller, const char *name)
{
    const char *program = caller->chain.items[0];
    return starts_with(program, name) && strchr(" ", program[strlen(name)]);
}

int caller_fd(const struct caller *caller, int fd)
{
    if (fd == AT_FDCWD)
        return openat(caller->proc, "cwd", O_PATH | O_CLOEXEC);
    return (int)syscall(SYS_pidfd_getfd, caller->pidfd, fd, 0);
}

char *caller_cwd(const struct caller *caller)
{
    return proc_link(caller->proc, "cwd");
}

/* Claude Code collects a command's output in such a file. Appending to it loses nothing, waits for
 * no disk or server, and does not depend on who writes, as a file in /proc would. */
static bool caller_is_log_in_memory(int fd, const struct stat *st)
{
    struct statfs fs;
    return S_ISREG(st->st_mode) && (fcntl(fd, F_GETFL) & O_APPEND) && fstatfs(fd, &fs) == 0 &&
           fs.f_type == TMPFS_MAGIC;
}

void caller_tell(const struct caller *caller, const char *line)
{
    OWNED_FD fd = caller_fd(caller, STDERR_FILENO);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return;
    if (S_ISSOCK(st.st_mode)) {
        send(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
    } else if (S_ISFIFO(st.st_mode)) {
        /* Opened anew, because O_NONBLOCK on the caller's own description would be seen. */
        OWNED_FD pipe =
            openat(caller->gate->own_fds, fd_name(fd).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (pipe >= 0 && write(pipe, line, strlen(line)) < 0)
            return; /* full or closed: the caller still has its EPERM */
    } else if (caller_is_log_in_memory(fd, &st) && write(fd, line, strlen(line)) < 0) {
        return; /* likewise */
    }
}

void caller_kill(const struct caller *caller)
{
    proc_kill_tree(caller->tgid, LINEAGE_MAX);
}
