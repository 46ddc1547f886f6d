#include "supervisor/verify/doctor.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "supervisor/config/project.h"
#include "supervisor/git/wire.h"
#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "supervisor/secrets/wire.h"
#include "supervisor/verify/kernel.h"
#include "supervisor/verify/protocol.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"

#define ALL_NAMESPACES                                                                             \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)

/* Each check leaves its detail in *e, after a success too. */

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
    bool (*run)(struct err *e);
    const char *fine;  /* the detail for a success that leaves none of its own */
    const char *needs; /* an earlier check that must have succeeded */
    bool optional;     /* a run can work without it */
    bool in_child;     /* `run` changes its process for good, so it runs in a child */
    long namespaces;   /* the CLONE_NEW flags for that child */
} checks[] = {
    {"host", describe_host, .optional = true},
    {"user-namespace", kernel_map_user, "can be created", .in_child = true, CLONE_NEWUSER},
    {"namespaces", kernel_use_namespaces, "mount, pid, network, ipc, uts and cgroup work",
     .needs = "user-namespace", .in_child = true, ALL_NAMESPACES},
    {"proc", kernel_mount_proc, "a private one can be mounted", .needs = "namespaces",
     .in_child = true, ALL_NAMESPACES},
    {"landlock", kernel_enforce_landlock, "refuses a write", .in_child = true},
    {"landlock-abi", check_landlock_abi, .needs = "landlock", .optional = true},
    {"listener", kernel_open_listener, "works, with killable waits and restarts", .in_child = true},
    {"inspection", kernel_inspect_child, "a command's memory and descriptors can be read",
     .needs = "user-namespace"},
    {"birth-times", check_birth_times, .optional = true},
    {"helpers", check_helpers, .fine = "all installed"},
    {"state", check_state, .fine = "writable"},
};

static enum doctor_result run_check(const struct check *check, struct strv *working, struct err *e)
{
    if (check->needs && !strv_has(working, check->needs)) {
        err_format(e, 0, "needs %s", check->needs);
        return DOCTOR_UNCHECKED;
    }
    if (!(check->in_child ? kernel_try_in_child(check->namespaces, check->run, e) : check->run(e)))
        return check->optional ? DOCTOR_LIMITED : DOCTOR_FAILED;
    strv_add(working, check->name);
    return DOCTOR_OK;
}

bool doctor_run(doctor_fn *each, void *arg)
{
    (void)signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, waitpid would fail */
    OWNED_STRV working = {0};
    bool ready = true;
    for (const struct check *check = checks; check < checks + COUNT(checks); check++) {
        struct err e = {0};
        enum doctor_result result = run_check(check, &working, &e);
        each(arg, check->name, result, e.text[0] ? e.text : check->fine);
        ready &= result == DOCTOR_OK || result == DOCTOR_LIMITED;
    }
    return ready;
}
