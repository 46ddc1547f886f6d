/* supervisor/sandbox/plan/system.c - plan the system folders, /dev, /proc and the temp folders. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

static const char *const system_folders[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/sys/devices/system/cpu",
};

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

/* Root owns the kernel's own files in /proc, and needs no capability to read them, write them or
 * change their modes for the whole host. So seal each, and blank those that are not public. */
static bool protect_proc(struct plan *plan, struct err *e)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return err_set(e, errno, "list /proc");
    /* Processes are listed last. */
    for (struct dirent *item; (item = readdir(proc)) && !isdigit((unsigned char)*item->d_name);) {
        struct stat st;
        if (item->d_name[0] == '.' || item->d_type == DT_LNK ||
            fstatat(dirfd(proc), item->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        OWNED char *path = path_join("/proc", item->d_name);
        if (S_ISREG(st.st_mode) && !(st.st_mode & S_IROTH))
            plan_add(plan, ENTRY_HOST, path, "/dev/null"); /* nodev: it cannot be opened */
        else
            plan_add(plan, ENTRY_READ_ONLY, path, NULL);
    }
    closedir(proc);
    return true;
}

bool plan_system(struct plan *plan, struct err *e)
{
    for (size_t i = 0; i < COUNT(system_folders); i++) {
        OWNED_SYMLINK_CHAIN chain = {0};
        if (!symlink_chain_find(&chain, system_folders[i]))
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
    if (access("/proc/keys", F_OK) == 0) /* names the user's keys on the host */
        plan_add(plan, ENTRY_HOST, "/proc/keys", "/dev/null");
    return true;
}
