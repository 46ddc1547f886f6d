#include "supervisor/sandbox/plan/kernelfs.h"

#include <fcntl.h>
#include <linux/magic.h>

#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/path.h"

#define MOUNT_TABLE_MAX (256U << 20)

/* The magic numbers that are written out are in no header that the kernel exports. */
static const struct {
    const char *name;
    uint32_t magic;
} kinds[] = {
    {"proc", PROC_SUPER_MAGIC},
    {"sysfs", SYSFS_MAGIC},
    {"cgroup", CGROUP_SUPER_MAGIC},
    {"cpuset", CGROUP_SUPER_MAGIC},
    {"cgroup2", CGROUP2_SUPER_MAGIC},
    {"resctrl", RDTGROUP_SUPER_MAGIC},
    {"debugfs", DEBUGFS_MAGIC},
    {"tracefs", TRACEFS_MAGIC},
    {"securityfs", SECURITYFS_MAGIC},
    {"selinuxfs", SELINUX_MAGIC},
    {"smackfs", SMACK_MAGIC},
    {"bpf", BPF_FS_MAGIC},
    {"efivarfs", EFIVARFS_MAGIC},
    {"pstore", PSTOREFS_MAGIC},
    {"binfmt_misc", BINFMTFS_MAGIC},
    {"binder", BINDERFS_SUPER_MAGIC},
    {"xenfs", XENFS_SUPER_MAGIC},
    {"nsfs", NSFS_MAGIC},
    {"devpts", DEVPTS_SUPER_MAGIC},
    {"configfs", 0x62656570},
    {"fusectl", 0x65735543},
    {"mqueue", 0x19800202},
    {"nfsd", 0x6e667364},
    {"rpc_pipefs", 0x67596969},
};

bool kernelfs_is(const struct statfs *fs)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if ((uint32_t)fs->f_type == kinds[i].magic)
            return true;
    return false;
}

static bool is_kernel_type(const char *type)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(type, kinds[i].name))
            return true;
    return streq(type, "devtmpfs");
}

/* Decodes mountinfo's octal escapes, such as \040 for a space, in place. */
static void unescape(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')); at++) {
        if (strspn(at + 1, "01234567") < 3)
            continue;
        *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
}

static bool stat_mount_point(const char *path, struct statx *st)
{
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
                 STATX_TYPE | STATX_UID | STATX_MNT_ID, st) == 0;
}

/* Plans an empty mount over the kernel file system that is mounted at `point`, with mount id `id`.
 * If a folder above it cannot be entered, that folder is covered instead. */
static bool cover_mount(struct plan *plan, uint64_t id, const char *point, const char *type,
                        struct err *e)
{
    OWNED char *path = xstrdup(point);
    struct statx st;
    while (!stat_mount_point(path, &st)) {
        if (errno == ENOENT || errno == ENOTDIR)
            return true;
        if (errno != EACCES || streq(path, "/"))
            return err_set(e, errno, "look at the %s mounted on %s", type, point);
        OWNED char *below = path;
        path = path_parent(below);
    }
    /* The mount needs no cover if another already lies over it. A folder that cannot be entered
     * needs one only if the agent could chmod it: the user owns it, and it is in a gated tree. */
    bool reachable = streq(path, point) ? st.stx_mnt_id == id
                                        : st.stx_uid == geteuid() && plan_gated_tree(plan, path);
    if (!reachable)
        return true;
    plan_add(plan, S_ISDIR(st.stx_mode) ? ENTRY_EMPTY_FOLDER : ENTRY_EMPTY_FILE, path, NULL);
    if (plan_gated_tree(plan, path))
        strv_add_owned(&plan->notices,
                       xasprintf("%s is empty inside: the host's %s is not shared", path, type));
    return true;
}

/* Covers every kernel file system in a shown tree. One look at the host's mounts is enough, because
 * later ones do not propagate into the sandbox. */
bool plan_kernelfs(struct plan *plan, struct err *e)
{
    OWNED_BUF table = {0};
    if (!fd_read_file(AT_FDCWD, "/proc/self/mountinfo", 0, MOUNT_TABLE_MAX, &table))
        return err_set(e, errno, "read /proc/self/mountinfo");
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        /* A line reads: ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
        char *tail = strstr(line, " - "), *point = NULL;
        uint64_t id = strtoull(line, NULL, 10);
        for (int field = 0; tail && field < 5; field++)
            point = strsep(&line, " ");
        if (!point || point > tail)
            return err_set(e, 0, "/proc/self/mountinfo has a line of an unknown form");
        tail += strlen(" - ");
        const char *type = strsep(&tail, " ");
        unescape(point);
        /* Whatever is shown of /sys was asked for by name, and is read-only. */
        if (is_kernel_type(type) && !path_below(point, "/sys") && plan_shows(plan, point) &&
            !cover_mount(plan, id, point, type, e))
            return false;
    }
    return true;
}
