#include "supervisor/verify/kernel.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "supervisor/sandbox/enter/feature_errors.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "util/fd.h"

/* These SECCOMP_FILTER_FLAG_ values are missing from older kernel headers. */
#define FILTER_WAIT_KILLABLE_RECV 32U
#define FILTER_RESTART_BEFORE_RECV 64U

static uid_t host_uid; /* a child in a new user namespace cannot ask for it */

/* Start a child that runs `trial` and exits with 0 if that succeeds. If `trial` is NULL, the child
 * waits to be killed. */
static pid_t start_child(long namespaces, bool (*trial)(struct err *), struct err *shared)
{
    host_uid = geteuid();
    pid_t pid = (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, NULL, NULL, 0L, 0L);
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!trial)
        pause();
    _exit(!trial || !trial(shared));
}

bool kernel_try_in_child(long namespaces, bool (*trial)(struct err *), struct err *e)
{
    struct err *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return err_set(e, errno, "map memory");
    int status = -1;
    pid_t pid = start_child(namespaces, trial, shared);
    if (pid < 0 && namespaces)
        feature_error_explain(shared, FEATURE_NAMESPACES, errno);
    else if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        err_format(shared, errno, "start a process for the trial");
    else if (WIFSIGNALED(status))
        err_format(shared, 0, "the trial was killed (%s); run agentsup outside any other sandbox",
                   strsignal(WTERMSIG(status)));
    *e = *shared;
    munmap(shared, sizeof *shared);
    return status == 0;
}

bool kernel_map_user(struct err *e)
{
    OWNED char *map = xasprintf("1000 %u 1", host_uid);
    prctl(PR_SET_DUMPABLE, 1);
    OWNED_FD fd = open("/proc/self/uid_map", O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && fd_write_all(fd, map, strlen(map))) ||
           feature_error_explain(e, FEATURE_CAPABILITIES, errno);
}

bool kernel_use_namespaces(struct err *e)
{
    if (!kernel_map_user(e))
        return false;
    if (sethostname("trial", strlen("trial")) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return feature_error_explain(e, FEATURE_CAPABILITIES, errno);
    OWNED_FD context = (int)syscall(SYS_fsopen, "tmpfs", 0);
    return context >= 0 || feature_error_explain(e, FEATURE_CAPABILITIES, errno);
}

bool kernel_mount_proc(struct err *e)
{
    return kernel_use_namespaces(e) &&
           (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
            feature_error_explain(e, FEATURE_PROC, errno));
}

bool kernel_enforce_landlock(struct err *e)
{
    struct landlock_ruleset_attr attr = {.handled_access_fs = LANDLOCK_ACCESS_FS_WRITE_FILE};
    if (!landlock_check(e))
        return false;
    OWNED_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof attr, 0);
    if (ruleset < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return feature_error_explain(e, FEATURE_LANDLOCK, errno);
    if (!landlock_enforce(ruleset, e))
        return false;
    OWNED_FD refused = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return refused < 0 || err_set(e, 0, "Landlock accepts rules, but does not enforce them");
}

bool kernel_open_listener(struct err *e)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {1, &allow};
    unsigned required = SECCOMP_FILTER_FLAG_NEW_LISTENER | FILTER_WAIT_KILLABLE_RECV;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, required | FILTER_RESTART_BEFORE_RECV,
                &filter) >= 0)
        return true;
    if (errno != EINVAL || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, required, &filter) < 0)
        return feature_error_explain(e, FEATURE_SECCOMP_NOTIFY, errno);
    err_format(e, 0,
               "works, with killable waits; this kernel lets a signal interrupt a call that "
               "agentsup has not yet received");
    return true;
}

bool kernel_inspect_child(struct err *e)
{
    char byte = 0;
    struct iovec memory = {&byte, 1};
    pid_t pid = start_child(CLONE_NEWUSER, NULL, NULL);
    if (pid < 0)
        return feature_error_explain(e, FEATURE_NAMESPACES, errno);
    OWNED_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    OWNED_FD copy = pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, STDERR_FILENO, 0);
    bool ok = (copy >= 0 && process_vm_readv(pid, &memory, 1, &memory, 1, 0) == 1) ||
              feature_error_explain(e, FEATURE_INSPECTION, errno);
    kill(pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return ok;
}
