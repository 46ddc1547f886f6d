#include "supervisor/gate/caller.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "util/fd.h"
#include "util/path.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

#define STATUS_MOST (1U << 20) /* the list of groups can be long */
#define CMDLINE_MOST (8U << 20)

static int proc_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool proc_read(int proc, const char *name, size_t most, struct buf *out)
{
    OWNED_FD fd = openat(proc, name, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, most, out);
}

static char *proc_link(int proc, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(proc, name, target, sizeof target);
    return xstrndup(target, length < 0 ? 0 : (size_t)length);
}

/* The last number of a status line. The kernel escapes newlines in the process's name. */
static long status_number(const char *status, const char *label, int base)
{
    const char *line = strstr(status, label);
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab, NULL, base) : -1;
}

static void caller_free(struct caller *caller)
{
    if (!caller)
        return;
    fd_drop(&caller->proc);
    fd_drop(&caller->pidfd);
    strv_free(&caller->chain);
    strv_free(&caller->argv);
    free(caller);
}

static bool inspect(struct caller *caller)
{
    OWNED_BUF status = {0};
    caller->proc = proc_open(caller->tid);
    if (caller->proc < 0 || !proc_read(caller->proc, "status", STATUS_MOST, &status))
        return false;
    long mask = status_number(buf_str(&status), "\nUmask:", 8);
    caller->umask = (mode_t)mask;
    caller->tgid = (pid_t)status_number(buf_str(&status), "\nTgid:", 10);
    caller->inner_tid = (pid_t)status_number(buf_str(&status), "\nNSpid:", 10);
    caller->inner_tgid = (pid_t)status_number(buf_str(&status), "\nNStgid:", 10);

    caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tid, PIDFD_THREAD);
    caller->cacheable = caller->pidfd >= 0 || caller->tid == caller->tgid;
    if (caller->pidfd < 0)
        caller->pidfd = (int)syscall(SYS_pidfd_open, caller->tgid, 0);
    return mask >= 0 && caller->pidfd >= 0;
}

/* Another thread's umask call has been let through, and we may have looked before it ran. */
static bool umask_may_be_stale(const struct caller *caller)
{
    for (size_t i = 0; i < CALLER_CACHE; i++) {
        const struct caller *other = caller->gate->callers[i];
        if (other && other->tgid == caller->tgid && other->sets_umask &&
            other->umask != caller->umask)
            return true;
    }
    return false;
}

struct caller *caller_get(struct gate *gate, pid_t tid)
{
    struct caller **slot = NULL;
    for (size_t i = 0; i < CALLER_CACHE && !slot; i++)
        if (gate->callers[i] && gate->callers[i]->tid == tid)
            slot = &gate->callers[i];
    if (slot && (*slot)->cacheable &&
        poll(&(struct pollfd){.fd = (*slot)->pidfd, .events = POLLIN}, 1, 0) == 0)
        return *slot;
    if (!slot)
        slot = &gate->callers[gate->next_caller++ % CALLER_CACHE];

    caller_free(*slot);
    *slot = xcalloc(1, sizeof **slot);
    **slot = (struct caller){.gate = gate, .tid = tid, .proc = -1, .pidfd = -1};
    if (!inspect(*slot))
        caller_free(TAKE(*slot));
    else if (umask_may_be_stale(*slot))
        (*slot)->cacheable = false;
    return *slot;
}

void caller_forget(struct gate *gate, pid_t tgid)
{
    for (size_t i = 0; i < CALLER_CACHE; i++)
        if (gate->callers[i] && (!tgid || gate->callers[i]->tgid == tgid))
            caller_free(TAKE(gate->callers[i]));
}

void caller_expect_umask(struct caller *caller, mode_t mask)
{
    for (size_t i = 0; i < CALLER_CACHE; i++) {
        struct caller *other = caller->gate->callers[i];
        if (other && other->tgid == caller->tgid)
            other->cacheable = other->sets_umask = false;
    }
    caller->umask = mask;
    caller->sets_umask = true;
}

/* Fields 4 and 22 of /proc/PID/stat. The name in field 2 may hold anything, ")" included. */
static bool read_stat(int proc, pid_t *parent, uint64_t *started)
{
    OWNED_BUF text = {0};
    if (!proc_read(proc, "stat", STATUS_MOST, &text))
        return false;
    const char *field = strrchr(buf_str(&text), ')');
    for (int number = 3; field && number <= 22; number++) {
        field = strchr(field + 1, ' ');
        if (field && number == 4)
            *parent = (pid_t)strtol(field, NULL, 10);
    }
    if (field)
        *started = strtoull(field, NULL, 10);
    return field != NULL;
}

static bool is_installed(int proc)
{
    OWNED_FD exe = openat(proc, "exe", O_PATH | O_CLOEXEC);
    struct statvfs fs;
    return exe >= 0 && fstatvfs(exe, &fs) == 0 && (fs.f_flag & ST_RDONLY);
}

static char *read_program(int proc, struct strv *argv)
{
    OWNED_BUF cmdline = {0};
    if (proc_read(proc, "cmdline", CMDLINE_MOST, &cmdline))
        for (size_t at = 0; at < cmdline.len; at += strlen(cmdline.data + at) + 1)
            strv_add(argv, cmdline.data + at);
    OWNED char *exe = proc_link(proc, "exe");
    if (!argv->count)
        strv_add(argv, path_base(exe));

    /* A loose script goes by its interpreter, but this one is known for what it replaces. */
    if (argv->count > 1 && ends_with(path_base(exe), "sh") &&
        streq(path_base(argv->items[1]), "config.status"))
        return xstrdup("config.status");

    /* git is trusted with .git, so calling oneself git is not enough to be it. */
    char *name = policy_chain_name(exe, argv);
    if ((streq(name, "git") || starts_with(name, "git ")) &&
        (!starts_with(path_base(exe), "git") || !is_installed(proc))) {
        free(name);
        name = xstrdup("not-git");
    }
    return name;
}

struct caller *caller_trace(struct caller *caller)
{
    if (caller->depth)
        return caller;
    pid_t pid = caller->tgid, init = caller->gate->config.sandbox->init_pid;
    while (pid > 1 && pid != init && caller->depth < LINEAGE_MOST) {
        OWNED_FD proc = proc_open(pid);
        struct process_id id = {.pid = pid};
        if (proc < 0 || !read_stat(proc, &pid, &id.started))
            break;
        OWNED_STRV argv = {0};
        strv_add_owned(&caller->chain, read_program(caller->depth ? proc : caller->proc,
                                                    caller->depth ? &argv : &caller->argv));
        caller->lineage[caller->depth++] = id;
    }
    if (!caller->depth) {
        caller->lineage[caller->depth++] = (struct process_id){.pid = caller->tgid};
        strv_add(&caller->chain, "?");
        strv_add(&caller->argv, "?");
    }
    return caller;
}

bool process_same(struct process_id a, struct process_id b)
{
    return a.pid == b.pid && a.started == b.started;
}

bool caller_is_under(struct caller *caller, struct process_id process)
{
    for (size_t i = 0; i < caller_trace(caller)->depth; i++)
        if (process_same(caller->lineage[i], process))
            return true;
    return false;
}

bool caller_runs(struct caller *caller, const char *name)
{
    const char *program = caller_trace(caller)->chain.items[0];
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
        OWNED char *number = xasprintf("%d", fd);
        OWNED_FD pipe = openat(caller->gate->own_fds, number, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (pipe >= 0 && write(pipe, line, strlen(line)) < 0)
            return; /* full or closed: the caller still has its EPERM */
    } else if (caller_is_log_in_memory(fd, &st) && write(fd, line, strlen(line)) < 0) {
        return; /* likewise */
    }
}

/* The process is stopped first, so that it can neither fork nor reap while its children's pids are
 * in our hands. */
static void kill_tree(pid_t pid, int depth) /* NOLINT(misc-no-recursion): bounded by depth */
{
    OWNED_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0 || syscall(SYS_pidfd_send_signal, pidfd, SIGSTOP, NULL, 0) < 0)
        return;
    OWNED char *path = xasprintf("/proc/%d/task", pid);
    DIR *tasks = depth < LINEAGE_MOST ? opendir(path) : NULL;
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        OWNED char *list = path_join(task->d_name, "children");
        OWNED_BUF children = {0};
        if (!proc_read(dirfd(tasks), list, STATUS_MOST, &children) || !children.data)
            continue;
        char *rest = children.data;
        for (long child; (child = strtol(rest, &rest, 10)) > 0;)
            kill_tree((pid_t)child, depth + 1);
    }
    if (tasks)
        closedir(tasks);
    syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
}

void caller_kill(const struct caller *caller)
{
    kill_tree(caller->tgid, 0);
}
