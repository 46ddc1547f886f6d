#include "supervisor/sandbox/enter/limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "util/fd.h"

#define PID_MAX_FILE "/proc/sys/kernel/pid_max"
#define RESERVED_PIDS 300 /* once numbers wrap, the kernel skips these */
#define TEMP_SHARE_OF_MEMORY 4

/* Before Linux 6.14 there is one pid_max, the host's, and root can write it from anywhere. */
static bool has_own_pid_max(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.14") >= 0;
}

bool plan_limits(struct plan *plan, struct err *e)
{
    (void)e;
    plan->temp_bytes = plan->spec->settings->temp_bytes;
    if (!plan->temp_bytes)
        plan->temp_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) /
                           TEMP_SHARE_OF_MEMORY;
    /* The kernel exempts root from RLIMIT_NPROC, so its pid numbers are capped instead. */
    if (geteuid() == 0 && has_own_pid_max() && access(PID_MAX_FILE, W_OK) == 0)
        plan->host_pid_max = open(PID_MAX_FILE, O_PATH | O_CLOEXEC);
    if (geteuid() == 0 && plan->host_pid_max < 0)
        strv_add(&plan->notices, "root's processes cannot be capped on this system; run "
                                 "agentsup as an ordinary user");
    return true;
}

static bool cap_pid_numbers(const struct plan *plan, uint64_t processes, struct err *e)
{
    OWNED_FD own = open(PID_MAX_FILE, O_WRONLY | O_CLOEXEC);
    OWNED char *text = xasprintf("%" PRIu64, processes + RESERVED_PIDS);
    struct stat ours, hosts;
    if (own < 0 || fstat(own, &ours) < 0 || fstat(plan->host_pid_max, &hosts) < 0)
        return err_set(e, errno, "cap root's processes (run agentsup as an ordinary user): open %s",
                       PID_MAX_FILE);
    if (ours.st_ino == hosts.st_ino)
        return err_set(e, 0,
                       "cannot cap root's processes, as %s is the host's; run agentsup as an "
                       "ordinary user",
                       PID_MAX_FILE);
    return fd_write_all(own, text, strlen(text)) || err_set(e, errno, "write %s", PID_MAX_FILE);
}

bool limits_apply(const struct plan *plan, struct err *e)
{
    /* Each user namespace has its own count, so the user's other processes are not part of it. */
    uint64_t processes = plan->spec->settings->processes;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0)
        return err_set(e, errno, "read the limit on processes");
    limit.rlim_cur = limit.rlim_max = processes < limit.rlim_max ? processes : limit.rlim_max;
    if (setrlimit(RLIMIT_NPROC, &limit) < 0)
        return err_set(e, errno, "cap the number of processes");
    return plan->host_pid_max < 0 || cap_pid_numbers(plan, processes, e);
}
