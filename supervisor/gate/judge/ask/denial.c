#include "supervisor/gate/judge/ask/denial.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define CHILDREN_BYTES_MAX (1U << 20)

char *denial_line(const struct request *request, const char *by, const char *message)
{
    OWNED char *text = decision_denial(request, by, message);
    OWNED char *escaped = text_escaped(text);
    return xasprintf("agentsup: %s\n", escaped);
}

/* Claude Code collects a command's output in such a file. Appending to it loses nothing, waits for
 * no disk or server, and does not depend on who writes, as a file in /proc would. */
static bool is_log_in_memory(int fd, const struct stat *st)
{
    struct statfs fs;
    return S_ISREG(st->st_mode) && (fcntl(fd, F_GETFL) & O_APPEND) && fstatfs(fd, &fs) == 0 &&
           fs.f_type == TMPFS_MAGIC;
}

/* A line that cannot be written is dropped: the caller still has its EPERM. */
void denial_tell(const struct call *call, const char *line)
{
    OWNED_FD fd = caller_fd(call->caller, STDERR_FILENO);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return;
    /* A pipe is opened anew, because the caller would see O_NONBLOCK on its own description. */
    OWNED_FD pipe = S_ISFIFO(st.st_mode) ? openat(call->context->own_fds, fd_name(fd).text,
                                                  O_WRONLY | O_NONBLOCK | O_CLOEXEC)
                                         : -1;
    int out = is_log_in_memory(fd, &st) ? fd : pipe;
    if (S_ISSOCK(st.st_mode))
        send(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
    else if (out >= 0 && write(out, line, strlen(line)) < 0)
        return;
}

void denial_tell_rule(const struct call *call, const struct request *request,
                      const struct gate_match *match)
{
    /* A profile denies only what the agent's program does by itself, which no model waits for. */
    if (match_is_of(match, LAYER_PROFILE))
        return;
    OWNED char *by = xasprintf("the user's rule `%.300s`", match->rule);
    OWNED char *line = denial_line(request, by, NULL);
    denial_tell(call, line);
}

static bool is_child(pid_t pid, pid_t parent)
{
    OWNED_FD proc = proc_open(pid);
    struct proc_stat stat;
    return proc >= 0 && proc_stat(proc, &stat) && stat.parent == parent;
}

/* The process is stopped first, so that it forks no more. Stopping takes a moment, in which it
 * could reap a child whose pid then passes to a stranger. So each child is checked once its pidfd
 * is held. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by levels */
static void kill_tree(pid_t pid, pid_t parent, int levels)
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
        if (!fd_read_file(dirfd(tasks), list, 0, CHILDREN_BYTES_MAX, &children) || !children.data)
            continue;
        char *rest = children.data;
        for (long child; (child = strtol(rest, &rest, 10)) > 0;)
            kill_tree((pid_t)child, pid, levels - 1);
    }
    if (tasks)
        closedir(tasks);
    syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
}

void denial_kill(const struct call *call)
{
    const struct caller *caller = callers_get(&call->context->callers, (pid_t)call->notif.pid);
    if (caller && call_is_live(call))
        kill_tree(caller->tgid, 0, LINEAGE_MAX);
    if (call_is_live(call)) /* with no descriptor left, only the process itself can be killed */
        kill((pid_t)call->notif.pid, SIGKILL);
}
