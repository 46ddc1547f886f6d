/* supervisor/verify/doctor.c - the checks of `agentsup doctor`: use each thing that a run needs of
 * the host once, to see if it works. A failure gives the same advice as a run that cannot start.
 * Promises: the checks create no file, and change nothing about the calling process but SIGCHLD. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "supervisor/git/wire.h"
#include "supervisor/sandbox/enter/feature_errors.h"
#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "supervisor/secrets/wire.h"
#include "supervisor/verify/protocol.h"
#include "supervisor/verify/verify.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"

#define ALL_NAMESPACES                                                                             \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)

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

/* Run `trial` in a throwaway child, in new namespaces if there are CLONE_NEW flags in `namespaces`.
 * Whatever the trial leaves in its struct err is copied to *e. */
static bool try_in_child(long namespaces, bool (*trial)(struct err *), struct err *e)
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

static bool map_user(struct err *e)
{
    OWNED char *map = xasprintf("1000 %u 1", host_uid);
    prctl(PR_SET_DUMPABLE, 1);
    OWNED_FD fd = open("/proc/self/uid_map", O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && fd_write_all(fd, map, strlen(map))) ||
           feature_error_explain(e, FEATURE_CAPABILITIES, errno);
}

static bool use_namespaces(struct err *e)
{
    if (!map_user(e))
        return false;
    if (sethostname("trial", strlen("trial")) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return feature_error_explain(e, FEATURE_CAPABILITIES, errno);
    OWNED_FD context = (int)syscall(SYS_fsopen, "tmpfs", 0);
    return context >= 0 || feature_error_explain(e, FEATURE_CAPABILITIES, errno);
}

static bool mount_proc(struct err *e)
{
    return use_namespaces(e) &&
           (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
            feature_error_explain(e, FEATURE_PROC, errno));
}

static bool enforce_landlock(struct err *e)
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

static bool open_listener(struct err *e)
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

/* Read the memory and borrow a descriptor of a child in a new user namespace, as the gate does. */
static bool inspect_child(struct err *e)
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

static bool describe_host(struct err *e)
{
    struct utsname host;
    if (uname(&host) < 0)
        return err_set(e, errno, "ask for the kernel's version");
    bool contained = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
    err_format(e, 0, "Linux %s on %s%s%s", host.release, host.machine,
               strcasestr(host.release, "microsoft") ? ", under WSL" : "",
               contained ? ", in a container" : "");
    return true;
}

static bool check_landlock_abi(struct err *e)
{
    if (!landlock_check(e))
        return false;
    int abi = landlock_abi();
    err_format(e, 0, "ABI %d%s%s; host unix sockets in shared folders are refused by %s", abi,
               abi < LANDLOCK_ABI_TRUNCATE ? "; only the gate stops truncation" : "",
               abi < LANDLOCK_ABI_SCOPES ? "; the command can signal the sandbox's pid 1" : "",
               abi >= LANDLOCK_ABI_SOCKETS
                   ? "the kernel"
                   : "the gate alone, which a race or a datagram can pass; ABI 9 closes that");
    return abi >= LANDLOCK_ABI_SOCKETS;
}

static bool check_birth_times(struct err *e)
{
    OWNED_PROJECT project = {0};
    struct statx st;
    if (!project_find(&project, NULL, e))
        return false;
    if (statx(AT_FDCWD, project.workspace, 0, STATX_BTIME, &st) < 0)
        return err_set(e, errno, "look at %s", project.workspace);
    if (!(st.stx_mask & STATX_BTIME))
        return err_set(e, 0,
                       "%s has none, so deleting the agent's own files there asks too; work on "
                       "ext4, XFS or Btrfs (under WSL, outside /mnt)",
                       project.workspace);
    err_format(e, 0, "kept in %s", project.workspace);
    return true;
}

static bool check_helpers(struct err *e)
{
    static const char *const names[] = {INIT_PROGRAM, GIT_PROGRAM, KEYS_PROGRAM, PROBE_PROGRAM,
                                        WORKTREE_PROGRAM};
    for (size_t i = 0; i < COUNT(names); i++) {
        OWNED_FD fd = helper_open(names[i], e);
        if (fd < 0)
            return false;
        OWNED char *link = xasprintf("/proc/self/fd/%d", fd);
        if (access(link, X_OK) < 0)
            return err_set(e, 0, "%s cannot be executed; run `make install` again", names[i]);
    }
    return true;
}

/* If the state folder is missing, its nearest existing parent must let a run create it. */
static bool check_state(struct err *e)
{
    OWNED_PROJECT project = {0};
    if (!project_find(&project, NULL, e))
        return false;
    OWNED char *folder = xstrdup(project.state_dir);
    while (access(folder, F_OK) < 0 && errno == ENOENT && !streq(folder, "/")) {
        OWNED char *missing = folder;
        folder = path_clean(missing, "..");
    }
    OWNED char *inside = xasprintf("%s/.", folder);
    if (access(inside, R_OK | W_OK | X_OK) < 0)
        return err_set(e, 0,
                       "cannot write in %s (%s); mend that, or point XDG_STATE_HOME elsewhere",
                       folder, strerror(errno));
    err_format(e, 0, "%s", project.state_dir);
    return true;
}

static const struct check {
    const char *name;
    bool (*run)(struct err *e); /* leaves the detail to show in *e, after a success too */
    const char *fine;           /* the detail for a success that leaves none of its own */
    const char *needs;          /* an earlier check that must have succeeded */
    bool optional;              /* a run can work without it */
    bool in_child;              /* `run` changes its process for good, so it runs in a child */
    long namespaces;            /* the CLONE_NEW flags for that child */
} checks[] = {
    {"host", describe_host, .optional = true},
    {"user-namespace", map_user, "can be created", .in_child = true, CLONE_NEWUSER},
    {"namespaces", use_namespaces, "mount, pid, network, ipc, uts and cgroup work",
     .needs = "user-namespace", .in_child = true, ALL_NAMESPACES},
    {"proc", mount_proc, "a private one can be mounted", .needs = "namespaces", .in_child = true,
     ALL_NAMESPACES},
    {"landlock", enforce_landlock, "refuses a write", .in_child = true},
    {"landlock-abi", check_landlock_abi, .needs = "landlock", .optional = true},
    {"listener", open_listener, "works, with killable waits and restarts", .in_child = true},
    {"inspection", inspect_child, "a command's memory and descriptors can be read",
     .needs = "user-namespace"},
    {"birth-times", check_birth_times, .optional = true},
    {"helpers", check_helpers, .fine = "all installed"},
    {.name = "state", check_state},
};

void doctor_run(check_result_fn *each, void *arg)
{
    (void)signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, waitpid would fail */
    OWNED_STRV working = {0};
    for (const struct check *check = checks; check < checks + COUNT(checks); check++) {
        struct err e = {0};
        enum check_result result = DOCTOR_UNCHECKED;
        if (check->needs && !strv_has(&working, check->needs))
            err_format(&e, 0, "needs %s", check->needs);
        else if (check->in_child ? try_in_child(check->namespaces, check->run, &e) : check->run(&e))
            result = DOCTOR_OK;
        else
            result = check->optional ? DOCTOR_LIMITED : DOCTOR_FAILED;
        if (result == DOCTOR_OK)
            strv_add(&working, check->name);
        each(arg, check->name, result, e.text[0] ? e.text : check->fine);
    }
}
