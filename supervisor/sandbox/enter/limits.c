#include "supervisor/sandbox/enter/limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "util/fd.h"

#define RESERVED_PIDS 300 /* once numbers wrap, the kernel skips these */

/* The kernel exempts the host's root from RLIMIT_NPROC, so the pid namespace's own pid_max is
 * lowered instead. Root could also write the host's pid_max here, so the file is first compared
 * with the one that the plan opened outside, and is written only if it is another. */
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
    /* Each user namespace has its own count, so the user's other processes do not use up the limit.
     * The hard limit is lowered too, so the command cannot raise it again. */
    uint64_t processes = plan->spec->settings->processes;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0)
        return err_set(e, errno, "read the limit on processes");
    limit.rlim_cur = limit.rlim_max = processes < limit.rlim_max ? processes : limit.rlim_max;
    if (setrlimit(RLIMIT_NPROC, &limit) < 0)
        return err_set(e, errno, "cap the number of processes");
    return plan->host_pid_max < 0 || cap_pid_numbers(plan, processes, e);
}
