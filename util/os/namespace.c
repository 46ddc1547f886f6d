#include "util/os/namespace.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool namespace_run(int pidfd, int namespaces, bool (*work)(const void *arg), const void *arg)
{
    int status;
    pid_t pid = (pid_t)syscall(SYS_clone, (long)CLONE_FILES, NULL, NULL, 0L, 0L);
    if (pid == 0)
        syscall(SYS_exit_group, setns(pidfd, namespaces) == 0 && work(arg) ? 0 : errno);
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) < 0)
        return false;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return errno == 0;
}
