#include "supervisor/sandbox/enter/feature_errors.h"

#include <fcntl.h>

#include "util/fd.h"

#define ANY (-1)
#define NEWER_KERNEL "agentsup needs Linux 5.19 or later (on WSL2, run `wsl --update`)"
#define IN_CONTAINER                                                                               \
    "start the container with `--security-opt seccomp=unconfined --security-opt "                  \
    "apparmor=unconfined --security-opt systempaths=unconfined`"

struct fix {
    enum feature feature;
    int code;
    const char *sysctl, *value; /* if set, the row fits only while the sysctl has this value */
    const char *text;
};

static const char *const failures[] = {
    [FEATURE_NAMESPACES] = "cannot create user namespaces",
    [FEATURE_CAPABILITIES] = "cannot set up the new user namespace",
    [FEATURE_PROC] = "cannot mount a private /proc",
    [FEATURE_LANDLOCK] = "cannot use Landlock",
    [FEATURE_SECCOMP_NOTIFY] = "cannot use seccomp user notification",
    [FEATURE_INSPECTION] = "cannot inspect the calls of a command",
};

static const char apparmor[] =
    "AppArmor restricts user namespaces. Put " PKGDATADIR "/apparmor/agentsup (in the source, "
    "contrib/apparmor/agentsup) in /etc/apparmor.d and load it with `sudo apparmor_parser -r "
    "/etc/apparmor.d/agentsup`, or run `sudo sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0`";

/* The first row that fits is shown. The last row of each feature fits every errno. */
static const struct fix fixes[] = {
    {FEATURE_NAMESPACES, ENOSPC, "user/max_user_namespaces", "0\n",
     "they are switched off. Run `sudo sysctl user.max_user_namespaces=16384`"},
    {FEATURE_NAMESPACES, ENOSPC,
     .text = "a limit on namespaces is reached. Raise user.max_user_namespaces, or whichever "
             "limit in /proc/sys/user is too low"},
    {FEATURE_NAMESPACES, EPERM, "kernel/unprivileged_userns_clone", "0\n",
     "they are switched off. Run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
    {FEATURE_NAMESPACES, EACCES, "kernel/apparmor_restrict_unprivileged_userns", "1\n", apparmor},
    {FEATURE_NAMESPACES, EINVAL,
     .text = "the kernel lacks a kind of namespace. Use one built with CONFIG_USER_NS, "
             "CONFIG_PID_NS, CONFIG_NET_NS, CONFIG_IPC_NS and CONFIG_UTS_NS"},
    {FEATURE_NAMESPACES, EAGAIN, .text = "too many processes. End some, or raise `ulimit -u`"},
    {FEATURE_NAMESPACES, ENOMEM, .text = "free some memory and try again"},
    {FEATURE_NAMESPACES, ANY,
     .text = "a container, a chroot or another sandbox (agentsup too) forbids them. Run agentsup "
             "outside it, or " IN_CONTAINER},

    {FEATURE_CAPABILITIES, ENOSYS, .text = "mount calls are missing. " NEWER_KERNEL},
    {FEATURE_CAPABILITIES, ANY, "kernel/apparmor_restrict_unprivileged_userns", "1\n", apparmor},
    {FEATURE_CAPABILITIES, ANY,
     .text = "a security module or a container forbids it. Run agentsup outside, or " IN_CONTAINER},

    {FEATURE_PROC, ANY,
     .text = "parts of the host's /proc are masked, as containers do. Run agentsup outside, "
             "or " IN_CONTAINER " (Podman: `--security-opt unmask=ALL`)"},

    {FEATURE_LANDLOCK, 0, .text = "its ABI is older than 2. " NEWER_KERNEL},
    {FEATURE_LANDLOCK, EOPNOTSUPP,
     .text = "it is switched off. Add `landlock` to the lsm= list on the kernel's command line"},
    {FEATURE_LANDLOCK, E2BIG, .text = "too many sandboxes are nested. Run agentsup outside them"},
    {FEATURE_LANDLOCK, ANY,
     .text = "the kernel lacks it, or a container hides it. " NEWER_KERNEL
             ", built with CONFIG_SECURITY_LANDLOCK"},

    {FEATURE_SECCOMP_NOTIFY, EBUSY,
     .text = "another supervisor already holds this process's one listener. Run agentsup outside "
             "it; on WSL2, set networkingMode=nat in .wslconfig"},
    {FEATURE_SECCOMP_NOTIFY, EINVAL, .text = "the kernel is too old. " NEWER_KERNEL},
    {FEATURE_SECCOMP_NOTIFY, ANY,
     .text = "the kernel lacks it, or a container hides it. " NEWER_KERNEL
             ", built with CONFIG_SECCOMP_FILTER"},

    {FEATURE_INSPECTION, EPERM, "kernel/yama/ptrace_scope", "3\n",
     "Yama forbids it. Set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and reboot"},
    {FEATURE_INSPECTION, ENOSYS,
     .text = "pidfd_getfd or process_vm_readv is missing. " NEWER_KERNEL},
    {FEATURE_INSPECTION, ANY,
     .text = "a security module or a container forbids pidfd_getfd or process_vm_readv. Run "
             "agentsup outside, or " IN_CONTAINER},
};

static bool sysctl_is(const char *name, const char *value)
{
    OWNED char *path = xasprintf("/proc/sys/%s", name);
    OWNED_BUF text = {0};
    return fd_read_file(AT_FDCWD, path, 0, 64, &text) && streq(buf_str(&text), value);
}

static const char *find_fix(enum feature feature, int code)
{
    for (const struct fix *row = fixes; row < fixes + COUNT(fixes); row++)
        if (row->feature == feature && (row->code == ANY || row->code == code) &&
            (!row->sysctl || sysctl_is(row->sysctl, row->value)))
            return row->text;
    abort();
}

bool feature_error_explain(struct err *e, enum feature feature, int code)
{
    const char *fix = find_fix(feature, code);
    if (code)
        err_format(e, 0, "%s (%s): %s", failures[feature], strerror(code), fix);
    else
        err_format(e, 0, "%s: %s", failures[feature], fix);
    e->code = code;
    return false;
}
