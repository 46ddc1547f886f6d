#include "supervisor/gate/call/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "policy/policy.h"
#include "util/fd.h"
#include "util/path.h"

#define STATUS_MAX (1U << 20) /* the list of groups can be long */
#define CMDLINE_MAX (8U << 20)
#define PF_FORKNOEXEC 0x40

/* Of /proc/PID/stat, as proc(5) counts them. */
enum field {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_STARTED = 22,
    FIELD_CODE_START = 26,
    FIELD_CODE_END = 27,
    FIELD_STACK = 28,
};

int proc_open(pid_t pid)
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

char *proc_link(int proc, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(proc, name, target, sizeof target);
    return xstrndup(target, length < 0 ? 0 : (size_t)length);
}

bool proc_starved(void)
{
    return fd_ran_out(errno) || errno == ENOMEM;
}

/* The last number of a status line. The kernel escapes newlines in the process's name. */
static long status_number(const char *status, const char *label, int base)
{
    const char *line = strstr(status, label);
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab, NULL, base) : -1;
}

bool proc_status_text(int proc, struct buf *out)
{
    return proc_read(proc, "status", STATUS_MAX, out);
}

bool proc_status(int proc, struct proc_status *out)
{
    OWNED_BUF status = {0};
    if (!proc_status_text(proc, &status))
        return false;
    long mask = status_number(buf_str(&status), "\nUmask:", 8);
    *out = (struct proc_status){
        .tgid = (pid_t)status_number(buf_str(&status), "\nTgid:", 10),
        .inner_tid = (pid_t)status_number(buf_str(&status), "\nNSpid:", 10),
        .inner_tgid = (pid_t)status_number(buf_str(&status), "\nNStgid:", 10),
        .umask = (mode_t)mask,
    };
    errno = ESRCH; /* a process that is ending has no umask */
    return mask >= 0;
}

bool proc_stat(int proc, struct proc_stat *out)
{
    char text[1024];
    OWNED_FD fd = openat(proc, "stat", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (length < 0)
        return false;
    text[length] = '\0';

    /* The name in field 2 may hold anything, ")" included. */
    const char *fields[FIELD_STACK + 1], *at = strrchr(text, ')');
    for (size_t number = FIELD_STATE; at && number < COUNT(fields); number++)
        fields[number] = at = strchr(at + 1, ' ');
    errno = ESRCH;
    if (!at)
        return false;
    *out = (struct proc_stat){
        .parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
        .started = strtoull(fields[FIELD_STARTED], NULL, 10),
        .only_forked = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_FORKNOEXEC,
        .image = {strtoull(fields[FIELD_CODE_START], NULL, 10),
                  strtoull(fields[FIELD_CODE_END], NULL, 10),
                  strtoull(fields[FIELD_STACK], NULL, 10)},
    };
    return true;
}

bool image_same(const struct image *a, const struct image *b)
{
    return a->stack && memcmp(a, b, sizeof *a) == 0;
}

/* git is trusted with .git, so calling oneself git is not enough to be it. */
static char *vouch_for_git(int proc, const char *exe, const char *name)
{
    OWNED_FD file = openat(proc, "exe", O_PATH | O_CLOEXEC);
    if (file < 0 && proc_starved())
        return NULL;
    struct statvfs fs;
    bool installed = file >= 0 && fstatvfs(file, &fs) == 0 && (fs.f_flag & ST_RDONLY);
    return xstrdup(installed && starts_with(path_base(exe), "git") ? name : "not-git");
}

char *proc_program(int proc, struct strv *argv)
{
    OWNED_BUF cmdline = {0};
    if (proc_read(proc, "cmdline", CMDLINE_MAX, &cmdline))
        for (size_t at = 0; at < cmdline.len; at += strlen(cmdline.data + at) + 1)
            strv_add(argv, cmdline.data + at);
    else if (proc_starved())
        return NULL;
    OWNED char *exe = proc_link(proc, "exe");
    if (!argv->count)
        strv_add(argv, path_base(exe));

    /* A loose script goes by its interpreter, but this one is known for what it replaces. */
    if (argv->count > 1 && ends_with(path_base(exe), "sh") &&
        streq(path_base(argv->items[1]), "config.status"))
        return xstrdup("config.status");

    OWNED char *name = policy_chain_name(exe, argv);
    bool git = streq(name, "git") || starts_with(name, "git ");
    return git ? vouch_for_git(proc, exe, name) : TAKE(name);
}

static bool is_child(pid_t pid, pid_t parent)
{
    OWNED_FD proc = proc_open(pid);
    struct proc_stat stat;
    return proc >= 0 && proc_stat(proc, &stat) && stat.parent == parent;
}

/* The process is stopped first, so that it forks no more. That takes a moment, in which it could
 * reap a child and the pid pass to a stranger: so each child is checked once we hold it. */
static void kill_tree(pid_t pid, pid_t parent, int levels) /* NOLINT(misc-no-recursion): bounded */
{
    OWNED_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0 || (parent && !is_child(pid, parent)) ||
        syscall(SYS_pidfd_send_signal, pidfd, SIGSTOP, NULL, 0) < 0)
        return;
    OWNED char *path = xasprintf("/proc/%d/task", pid);
    DIR *tasks = levels > 0 ? opendir(path) : NULL;
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        OWNED char *list = path_join(task->d_name, "children");
        OWNED_BUF children = {0};
        if (!proc_read(dirfd(tasks), list, STATUS_MAX, &children) || !children.data)
            continue;
        char *rest = children.data;
        for (long child; (child = strtol(rest, &rest, 10)) > 0;)
            kill_tree((pid_t)child, pid, levels - 1);
    }
    if (tasks)
        closedir(tasks);
    syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
}

void proc_kill_tree(pid_t pid, int levels)
{
    kill_tree(pid, 0, levels);
}
