/* supervisor/cli/cmd_doctor.c - `agentsup doctor`: can this host run it, and if not, the fix. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "supervisor/cli/cli.h"
#include "supervisor/git/wire.h"
#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "supervisor/secrets/wire.h"
#include "supervisor/verify/kernel.h"
#include "supervisor/verify/protocol.h"
#include "supervisor/verify/report.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"

/* The examinations leave what they saw in *e, also when they succeed. */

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

static bool examine_landlock_abi(struct err *e)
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

static bool examine_birth_times(struct err *e)
{
    __attribute__((cleanup(project_free))) struct project project = {0};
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

static bool examine_helpers(struct err *e)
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

/* Creates nothing: a folder that is missing needs a parent in which it can be made. */
static bool examine_state(struct err *e)
{
    __attribute__((cleanup(project_free))) struct project project = {0};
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

static const struct examination {
    const char *name;
    bool (*run)(struct err *e);
    const char *fine;  /* said when it succeeds in silence */
    const char *needs; /* an earlier one, without which this tells nothing */
    bool optional;
} examinations[] = {
    {"host", describe_host, .optional = true},
    {"user-namespace", kernel_try_user_namespace, .fine = "can be created"},
    {"namespaces", kernel_try_namespaces, .fine = "mount, pid, network, ipc, uts and cgroup work",
     .needs = "user-namespace"},
    {"proc", kernel_try_proc, .fine = "a private one can be mounted", .needs = "namespaces"},
    {"landlock", kernel_try_landlock, .fine = "refuses a write"},
    {"landlock-abi", examine_landlock_abi, .needs = "landlock", .optional = true},
    {"listener", kernel_try_listener, .fine = "works, with killable waits and restarts"},
    {"inspection", kernel_try_inspection, .fine = "a command's memory and descriptors can be read",
     .needs = "user-namespace"},
    {"birth-times", examine_birth_times, .optional = true},
    {"helpers", examine_helpers, .fine = "all installed"},
    {"state", examine_state, .fine = "writable"},
};

/* Prints one row. Returns false if it stands in the way of a run. */
static bool examine(const struct examination *row, struct strv *working, bool json)
{
    struct err e = {0};
    if (row->needs && !strv_has(working, row->needs)) {
        err_format(&e, 0, "needs %s", row->needs);
        verify_report_row(json, row->name, "unchecked", "not checked", e.text);
        return false;
    }
    if (row->run(&e)) {
        strv_add(working, row->name);
        verify_report_row(json, row->name, "ok", "ok", e.text[0] ? e.text : row->fine);
        return true;
    }
    verify_report_row(json, row->name, row->optional ? "limited" : "failed",
                      row->optional ? "limited" : "FAILED", e.text);
    return row->optional;
}

int cli_doctor(int argc, char **argv)
{
    const char *json = NULL;
    const struct flag flags[] = {{"--json", NULL, "one object a check", &json}};
    const struct syntax syntax = {"doctor [--json]",
                                  "Try each feature that agentsup needs of this host, and name the "
                                  "fix for any that is missing.",
                                  flags, COUNT(flags), 0};
    int status = STATUS_OK;
    if (!args_parse(&syntax, argc, argv, NULL, &status))
        return status;
    (void)signal(SIGCHLD, SIG_DFL);
    OWNED_STRV working = {0};
    bool ready = true;
    for (size_t i = 0; i < COUNT(examinations); i++)
        ready &= examine(&examinations[i], &working, json);
    if (!json)
        puts(ready ? "\nThis host can run agentsup. `agentsup verify` tests the boundary."
                   : "\nagentsup cannot run here until what FAILED is mended.");
    return ready ? STATUS_OK : STATUS_NEGATIVE;
}
