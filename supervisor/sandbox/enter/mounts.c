#include "supervisor/sandbox/enter/mounts.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "supervisor/sandbox/enter/feature_errors.h"
#include "supervisor/sandbox/enter/nodes.h"
#include "util/fd.h"
#include "util/path.h"

/* MNT_DETACH. <sys/mount.h> is not included because it clashes with <linux/mount.h>, and only newer
 * versions of it wrap the calls that are used here. */
#define UMOUNT_DETACH 2

#define TEMP_BYTES_PER_FILE 4096
#define PLAIN (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)
#define READ_ONLY (PLAIN | MOUNT_ATTR_RDONLY)

/* A file is hidden by binding one of these over it. They lie in the root's own file system. */
#define CLOSED_FILE "etc/.hidden"
#define EMPTY_FILE "etc/.empty"

/* How an entry of one kind is mounted. */
struct mount_kind {
    const char *type; /* of a new file system; NULL for a bind mount */
    unsigned attributes;
    const char *option, *value;
    const char *cover; /* for a bind mount that hides a file: its source in the new root */
};

static const struct mount_kind root_kind = {"tmpfs", PLAIN, "mode", "755", NULL};
static const struct mount_kind mount_kinds[] = {
    [ENTRY_HOST] = {.attributes = READ_ONLY},
    [ENTRY_STAND_IN] = {.attributes = READ_ONLY},
    /* Writable, because the broker writes through this mount. Landlock stops the command. */
    [ENTRY_GATED] = {.attributes = PLAIN},
    [ENTRY_HOME] = {.attributes = PLAIN},
    [ENTRY_TEMP] = {"tmpfs", PLAIN, "mode", "1777", NULL},
    /* A device on a read-only mount can still be written, but its mode and times cannot change. */
    [ENTRY_DEVICE] = {.attributes = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY},
    [ENTRY_PTYS] = {"devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC, "ptmxmode", "666", NULL},
    [ENTRY_PROC] = {.type = "proc", .attributes = PLAIN | MOUNT_ATTR_NOEXEC},
    [ENTRY_READ_ONLY] = {.attributes = READ_ONLY},
    [ENTRY_CLOSED_FILE] = {.attributes = READ_ONLY, .cover = CLOSED_FILE},
    [ENTRY_EMPTY_FILE] = {.attributes = READ_ONLY, .cover = EMPTY_FILE},
    [ENTRY_CLOSED_FOLDER] = {"tmpfs", READ_ONLY, "mode", "0", NULL},
    [ENTRY_EMPTY_FOLDER] = {"tmpfs", READ_ONLY, "mode", "555", NULL},
};

/* Only adds attributes, so a mount that the host has made read-only or noexec stays so. */
static bool restrict_mount(int mount, unsigned attributes, unsigned flags)
{
    struct mount_attr attr = {.attr_set = attributes};
    return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &attr, sizeof attr) == 0;
}

static bool configure(int context, unsigned command, const char *key, const char *value)
{
    return syscall(SYS_fsconfig, context, command, key, value, 0) == 0;
}

/* Empty files take memory too, so their number is capped along with the size. */
static bool cap_size(int context, uint64_t bytes)
{
    OWNED char *size = xasprintf("%ju", (uintmax_t)bytes);
    OWNED char *files = xasprintf("%ju", (uintmax_t)bytes / TEMP_BYTES_PER_FILE);
    return configure(context, FSCONFIG_SET_STRING, "size", size) &&
           configure(context, FSCONFIG_SET_STRING, "nr_inodes", files);
}

/* A detached mount of a new file system, or -1. `bytes` caps its size, unless it is 0. */
static int new_file_system(const struct mount_kind *how, uint64_t bytes)
{
    OWNED_FD context = (int)syscall(SYS_fsopen, how->type, FSOPEN_CLOEXEC);
    if (context < 0 || !configure(context, FSCONFIG_SET_STRING, "source", how->type) ||
        (how->option && !configure(context, FSCONFIG_SET_STRING, how->option, how->value)) ||
        (bytes && !cap_size(context, bytes)) ||
        !configure(context, FSCONFIG_CMD_CREATE, NULL, NULL))
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, how->attributes);
}

/* A detached bind mount of `path` and of every mount below it, or -1. The plan's paths are free of
 * symlinks, so a symlink here was swapped in since, and the open fails. All the mounts are
 * restricted before they are attached, so none is ever writable by mistake. */
static int copy_tree(int dir, const char *path, unsigned attributes)
{
    OWNED_FD source = symlink_chain_open(dir, path, O_PATH);
    if (source < 0)
        return -1;
    OWNED_FD tree = (int)syscall(SYS_open_tree, source, "",
                                 OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    return tree >= 0 && restrict_mount(tree, attributes, AT_RECURSIVE) ? fd_take(&tree) : -1;
}

static bool attach(int tree, int target)
{
    return syscall(SYS_move_mount, tree, "", target, "",
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

static bool attach_at(int tree, int dir, const char *path, int flags)
{
    OWNED_FD target = symlink_chain_open(dir, path, O_PATH | flags);
    return target >= 0 && attach(tree, target);
}

/* The closed file has mode 0. Its owner cannot change that, because the root becomes read-only. */
static bool make_cover_files(int root)
{
    return mkdirat(root, "etc", 0755) == 0 && mknodat(root, CLOSED_FILE, S_IFREG, 0) == 0 &&
           mknodat(root, EMPTY_FILE, S_IFREG | 0444, 0) == 0;
}

/* A detached mount for the entry, or -1. A bind mount with neither a source nor a cover is a copy
 * of what the new root already has at that path. */
static int make_mount(const struct plan *plan, int root, const struct entry *entry)
{
    const struct mount_kind *how = &mount_kinds[entry->kind];
    if (how->type)
        return new_file_system(how, entry->kind == ENTRY_TEMP ? plan->temp_bytes : 0);
    return entry->source
               ? copy_tree(AT_FDCWD, entry->source, how->attributes)
               : copy_tree(root, how->cover ? how->cover : entry->path + 1, how->attributes);
}

/* The mount is attached to a descriptor that was opened without following a symlink, so a link that
 * an agent left in the workspace or the private home cannot send it elsewhere. */
static bool place_mount(struct nodes *nodes, const struct entry *entry)
{
    struct stat st;
    OWNED_FD tree = make_mount(nodes->plan, nodes->root, entry);
    if (tree < 0 || fstat(tree, &st) < 0 ||
        !nodes_make_mount_point(nodes, entry->path, S_ISDIR(st.st_mode)))
        return false;
    int flags = entry->kind == ENTRY_STAND_IN ? O_NOFOLLOW : S_ISDIR(st.st_mode) ? O_DIRECTORY : 0;
    return attach_at(tree, nodes->root, entry->path + 1, flags);
}

static bool place(struct nodes *nodes, const struct entry *entry, struct err *e)
{
    if (entry_is_mount(entry) ? place_mount(nodes, entry) : nodes_make(nodes, entry))
        return true;
    if (entry->kind == ENTRY_PROC && errno == EPERM)
        return feature_error_explain(e, FEATURE_PROC, errno);
    return err_set(e, errno, "set up %s in the sandbox", entry->path);
}

/* Mounts an empty tmpfs on top of /, and returns it. All mounts are first made private, so that
 * none made here reaches the host and none made later on the host appears here. Until pivot_root,
 * absolute paths still start at the old root underneath, so the new one hides no source and needs
 * no folder of the host as a mount point. */
static int stack_root(void)
{
    if (syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return -1;
    OWNED_FD old = open("/", O_PATH | O_CLOEXEC);
    OWNED_FD root = old < 0 ? -1 : new_file_system(&root_kind, 0);
    return root >= 0 && attach(root, old) ? fd_take(&root) : -1;
}

bool mounts_enter(const struct plan *plan, struct err *e)
{
    OWNED_FD root = stack_root();
    if (root < 0)
        return feature_error_explain(e, FEATURE_CAPABILITIES, errno);
    if (!make_cover_files(root))
        return err_set(e, errno, "make the covers for hidden files");
    __attribute__((cleanup(nodes_close))) struct nodes nodes = {plan, root, .parent_fd = -1};
    for (size_t i = 0; i < plan->entry_count; i++)
        if (!place(&nodes, &plan->entries[i], e))
            return false;
    if (!restrict_mount(root, READ_ONLY, 0))
        return err_set(e, errno, "make the sandbox's root read-only");
    /* pivot_root(".", ".") leaves the old root mounted over the new, and the unmount removes it
     * from the namespace. Unlike after a chroot, no path leads back. */
    if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
        syscall(SYS_umount2, ".", UMOUNT_DETACH) < 0 || chdir("/") < 0)
        return err_set(e, errno, "pivot_root (it cannot work from an initramfs or a chroot)");
    return true;
}

bool mounts_cover(int root, const char *path)
{
    struct stat st;
    OWNED_FD target = symlink_chain_open(root, path + 1, O_PATH);
    if (target < 0 || fstat(target, &st) < 0)
        return false;
    OWNED_FD tree = S_ISDIR(st.st_mode) ? new_file_system(&mount_kinds[ENTRY_CLOSED_FOLDER], 0)
                                        : copy_tree(root, CLOSED_FILE, READ_ONLY);
    return tree >= 0 && attach(tree, target);
}

int mounts_detach_tree(const struct plan *plan, const struct entry *tree)
{
    OWNED_FD covers = stack_root();
    if (covers < 0 || !make_cover_files(covers))
        return -1;
    for (const struct entry *entry = plan->entries; entry < plan->entries + plan->entry_count;
         entry++) {
        if (entry == tree || !entry_is_mount(entry) || !path_below(entry->path, tree->path))
            continue;
        OWNED_FD cover = make_mount(plan, covers, entry);
        if (cover < 0 || !attach_at(cover, AT_FDCWD, entry->path, 0))
            return -1;
    }
    return make_mount(plan, covers, tree);
}

int mounts_detach_writable(int root)
{
    struct mount_attr attr = {.attr_clr = MOUNT_ATTR_RDONLY};
    OWNED_FD copy = copy_tree(root, ".", 0);
    return copy >= 0 && syscall(SYS_mount_setattr, copy, "", AT_EMPTY_PATH, &attr, sizeof attr) == 0
               ? fd_take(&copy)
               : -1;
}

bool mounts_attach(int tree, int root, const char *path)
{
    return attach_at(tree, root, path + 1, 0);
}
