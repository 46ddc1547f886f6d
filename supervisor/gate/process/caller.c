#include "supervisor/gate/process/caller.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/fd.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

#define CACHED_MAX 1024
#define CACHED_BYTES_MAX (16U << 20)
#define DESCRIPTORS_EACH                                                                           \
    8 /* a caller holds two, so the cache takes at most a quarter of the limit */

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

static void cache(struct callers *callers, struct caller *caller)
{
    callers->bytes += caller->cache.bytes;
    HASH_ADD_INT(callers->by_tid, tid, caller); /* NOLINT(clang-analyzer-*): uthash */
}

static void uncache(struct callers *callers, struct caller *caller)
{
    callers->bytes -= caller->cache.bytes;
    HASH_DEL(callers->by_tid, caller); /* NOLINT(clang-analyzer-*): uthash */
}

static void drop(struct callers *callers, struct caller *caller)
{
    uncache(callers, caller);
    caller_free(caller);
}

static bool is_alive(const struct caller *caller)
{
    return caller->cache.reusable &&
           poll(&(struct pollfd){.fd = caller->pidfd, .events = POLLIN}, 1, 0) == 0;
}

static struct caller *find(struct callers *callers, pid_t tid)
{
    struct caller *caller = NULL;
    HASH_FIND_INT(callers->by_tid, &tid, caller); /* NOLINT(clang-analyzer-*): uthash */
    if (caller && !is_alive(caller))
        drop(callers, TAKE(caller));
    return caller;
}

/* Makes room for a new entry. The two oldest are checked each time, so the callers that have ended
 * never outnumber the living by much. */
static void evict(struct callers *callers)
{
    while (callers->by_tid && callers->bytes > CACHED_BYTES_MAX)
        drop(callers, callers->by_tid); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    struct rlimit files = {0};
    bool full = HASH_COUNT(callers->by_tid) >= CACHED_MAX ||
                (HASH_COUNT(callers->by_tid) > 8 && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
                 HASH_COUNT(callers->by_tid) >= files.rlim_cur / DESCRIPTORS_EACH);
    for (int i = 0; i < 2 && callers->by_tid; i++) {
        struct caller *oldest = callers->by_tid;
        uncache(callers, oldest); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
        if (full || !is_alive(oldest))
            caller_free(oldest);
        else
            cache(callers, oldest);
    }
}

const struct proc_status *caller_status(struct caller *caller)
{
    if (!caller->has_status)
        caller->has_status = proc_status(caller->proc, &caller->status);
    return caller->has_status ? &caller->status : NULL;
}

/* Finds the thread's process. A plain pidfd exists only for the first thread of a process, so when
 * one can be opened, the slow read of its status is not needed. */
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
    caller->cache.reusable = caller->pidfd >= 0;
    if (caller->pidfd < 0)
        caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tgid, 0);
    return caller->pidfd >= 0;
}

static struct caller *inspect(struct callers *callers, pid_t tid, size_t levels);

/* The parent, from the cache if that is still good. NULL with errno set, which is ESRCH at the top
 * of the sandbox or after `levels` ancestors. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by levels */
static const struct caller *find_parent(struct callers *callers, const struct proc_stat *child,
                                        size_t levels)
{
    if (!levels || child->parent <= 1 || child->parent == callers->init_pid) {
        errno = ESRCH;
        return NULL;
    }
    struct caller *parent = find(callers, child->parent);
    if (parent && parent->cache.as_parent && child->only_forked &&
        !image_same(&parent->cache.image, &child->image))
        drop(callers, TAKE(parent));
    if (parent && parent->cache.partial && parent->depth < levels)
        drop(callers, TAKE(parent));
    if (!parent && (parent = inspect(callers, child->parent, levels - 1)))
        parent->cache.as_parent = true;
    return parent;
}

/* Whether another thread of this process may still be in an exec. That thread takes over the first
 * thread's pid and pidfd, so what is cached about the first would pass for the new program. */
static bool awaits_thread_exec(struct callers *callers, const struct caller *caller)
{
    bool awaits = false;
    for (size_t i = 0; i < callers->thread_exec_count && i < COUNT(callers->thread_execs); i++) {
        struct thread_exec *exec = &callers->thread_execs[i];
        if (exec->tgid != caller->tid)
            continue;
        bool loaded = caller->cache.image.stack && caller->cache.image.code_end;
        if (loaded && exec->image.stack && !image_same(&exec->image, &caller->cache.image))
            exec->tgid = 0;
        else
            awaits = true;
    }
    return awaits;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by levels */
static bool read_lineage(struct callers *callers, struct caller *caller, size_t levels)
{
    OWNED_FD leader = caller->tid == caller->tgid ? -1 : proc_open(caller->tgid);
    struct proc_stat stat;
    if ((caller->tid != caller->tgid && leader < 0) ||
        !proc_stat(leader < 0 ? caller->proc : leader, &stat))
        return false;
    const struct caller *parent = find_parent(callers, &stat, levels);
    if (!parent && proc_lacks_resources())
        return false;

    /* Most callers are a shell or a make that has forked to run something. Those need no reading.
     */
    bool runs_parents_program =
        parent && stat.only_forked && image_same(&parent->cache.image, &stat.image);
    if (runs_parents_program)
        strv_extend(&caller->argv, &parent->argv);
    char *name = runs_parents_program ? xstrdup(parent->chain.items[0])
                                      : proc_program(caller->proc, &caller->argv);
    if (!name)
        return false;
    caller->cache.image = stat.image;
    caller->cache.reusable &= !awaits_thread_exec(callers, caller);
    caller->cache.partial = parent ? parent->cache.partial : !levels;
    caller->cache.bytes = strv_size(&caller->argv);
    strv_add_owned(&caller->chain, name);
    caller->lineage[caller->depth++] = (struct process_id){caller->tgid, stat.started};
    for (size_t i = 0; parent && i < parent->depth && caller->depth < LINEAGE_MAX; i++) {
        strv_add(&caller->chain, parent->chain.items[i]);
        caller->lineage[caller->depth++] = parent->lineage[i];
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by levels */
static struct caller *inspect(struct callers *callers, pid_t tid, size_t levels)
{
    struct caller *caller = xcalloc(1, sizeof *caller);
    *caller = (struct caller){tid, tid, .proc = -1, .pidfd = -1, .cache.reusable = true};
    if (identify(caller) && read_lineage(callers, caller, levels))
        cache(callers, caller);
    else
        caller_free(TAKE(caller));
    return caller;
}

struct caller *callers_get(struct callers *callers, pid_t tid)
{
    struct caller *caller = find(callers, tid);
    if (caller && !caller->cache.as_parent) {
        caller->was_cached = true;
        caller->umask.changing = false; /* a new call shows that its umask call has finished */
        return caller;
    }
    if (caller)
        drop(callers, caller);
    evict(callers);
    caller = inspect(callers, tid, LINEAGE_MAX);
    if (caller || !proc_lacks_resources())
        return caller;
    callers_forget(callers, 0);
    return inspect(callers, tid, LINEAGE_MAX);
}

void callers_forget(struct callers *callers, pid_t tgid)
{
    struct caller *caller, *next;
    HASH_ITER (hh, callers->by_tid, caller, next)
        if (!tgid || caller->tgid == tgid)
            drop(callers, caller);
}

void callers_expect_exec(struct callers *callers, struct caller *caller)
{
    if (caller->tid != caller->tgid)
        callers->thread_execs[callers->thread_exec_count++ % COUNT(callers->thread_execs)] =
            (struct thread_exec){caller->tgid, caller->cache.image};
    callers_forget(callers, caller->tgid);
}

/* Whether another thread's umask call was let through, but had not yet run when the status was
 * read. */
static bool umask_may_be_stale(struct callers *callers, const struct caller *caller)
{
    for (const struct caller *other = callers->by_tid; other; other = other->hh.next)
        if (other->tgid == caller->tgid && other->umask.changing &&
            other->umask.next != caller->status.umask)
            return true;
    return false;
}

bool callers_adopt_umask(struct callers *callers, struct caller *caller)
{
    if (!caller->umask.known) {
        caller->has_status = false;
        if (!caller_status(caller))
            return false;
        caller->umask.known = !umask_may_be_stale(callers, caller);
    }
    umask(caller->status.umask);
    return true;
}

void callers_expect_umask(struct callers *callers, struct caller *caller, mode_t mask)
{
    for (struct caller *other = callers->by_tid; other; other = other->hh.next)
        if (other->tgid == caller->tgid)
            other->umask.known = other->umask.changing = false;
    caller->umask.next = mask;
    caller->umask.changing = true;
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
