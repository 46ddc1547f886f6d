/* supervisor/sandbox/plan/system.c - plan the system folders, /dev, /proc, the temp folders and
 * the limits on resources. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/os/folders.h"
#include "util/path.h"

#define TEMP_SHARE_OF_MEMORY 4 /* by default, a temp folder may fill a quarter of memory */

USE_TABLE(system_folders);

static const struct {
    enum entry_kind kind;
    const char *path, *source;
} fixed[] = {
    {ENTRY_DEVICE, "/dev/full", "/dev/full"},
    {ENTRY_DEVICE, "/dev/null", "/dev/null"},
    {ENTRY_DEVICE, "/dev/random", "/dev/random"},
    {ENTRY_DEVICE, "/dev/tty", "/dev/tty"},
    {ENTRY_DEVICE, "/dev/urandom", "/dev/urandom"},
    {ENTRY_DEVICE, "/dev/zero", "/dev/zero"},
    {ENTRY_PTYS, "/dev/pts", NULL},
    {ENTRY_SYMLINK, "/dev/ptmx", "pts/ptmx"},
    {ENTRY_SYMLINK, "/dev/fd", "/proc/self/fd"},
    {ENTRY_SYMLINK, "/dev/stdin", "/proc/self/fd/0"},
    {ENTRY_SYMLINK, "/dev/stdout", "/proc/self/fd/1"},
    {ENTRY_SYMLINK, "/dev/stderr", "/proc/self/fd/2"},
    {ENTRY_TEMP, "/dev/shm", NULL},
    {ENTRY_PROC, "/proc", NULL},
    {ENTRY_READ_ONLY, "/proc/sys", NULL},
    {ENTRY_FOLDER, "/run", NULL},
    {ENTRY_TEMP, "/tmp", NULL},
    {ENTRY_TEMP, "/var/tmp", NULL},
};

/* For a run that root started. Root owns the kernel's own files in /proc, and needs no capability
 * to read them, write them or change their modes for the whole host. So each is made read-only, and
 * a file that is not public is covered by /dev/null, which cannot be opened on a nodev mount. */
static bool protect_proc(struct plan *plan, struct err *e)
{
    OWNED_DIR *proc = opendir("/proc");
    if (!proc)
        return err_set(e, errno, "list /proc");
    /* The kernel lists processes last, so the first number ends the search. */
    for (struct dirent *item;
         (item = folders_next(proc)) && !isdigit((unsigned char)*item->d_name);) {
        struct stat st;
        if (item->d_name[0] == '.' || item->d_type == DT_LNK ||
            fstatat(dirfd(proc), item->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        OWNED char *path = path_join("/proc", item->d_name);
        if (S_ISREG(st.st_mode) && !(st.st_mode & S_IROTH))
            plan_add(plan, ENTRY_HOST, path, "/dev/null");
        else
            plan_add(plan, ENTRY_READ_ONLY, path, NULL);
    }
    return true;
}

/* Before Linux 6.14 there is one pid_max, the host's, and root can write it from anywhere. */
static bool has_own_pid_max(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.14") >= 0;
}

static void choose_limits(struct plan *plan)
{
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
}

bool plan_system(struct plan *plan, struct err *e)
{
    TABLE_EACH (row, table_system_folders) {
        OWNED_SYMLINK_CHAIN chain = {0};
        if (!symlink_chain_find(&chain, row->cells[0]))
            continue;
        if (!plan_shows(plan, chain.real))
            plan_add(plan, ENTRY_HOST, chain.real, chain.real);
        plan_add_links(plan, &chain);
    }
    for (size_t i = 0; i < COUNT(fixed); i++)
        plan_add(plan, fixed[i].kind, fixed[i].path, fixed[i].source);

    struct stat st;
    if (stat("/proc/sys", &st) < 0)
        return err_set(e, errno, "agentsup needs /proc to be mounted in full: /proc/sys");
    if (st.st_uid == geteuid() && !protect_proc(plan, e))
        return false;
    if (access("/proc/keys", F_OK) == 0) /* it lists the user's kernel keys */
        plan_add(plan, ENTRY_HOST, "/proc/keys", "/dev/null");
    choose_limits(plan);
    return true;
}
