#include "supervisor/sandbox/enter/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/sandbox/enter/feature_errors.h"
#include "util/fd.h"
#include "util/path.h"

/* <sys/mount.h> clashes with <linux/mount.h>, and only newer ones wrap these calls. */
#define UMOUNT_DETACH 2

#define TEMP_BYTES_PER_FILE 4096
#define PLAIN (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)
#define READ_ONLY (PLAIN | MOUNT_ATTR_RDONLY)

/* Covers for files are bound from these, in the root's own file system. */
#define CLOSED_FILE "etc/.hidden"
#define EMPTY_FILE "etc/.empty"

struct mount_kind {
    const char *type; /* of a new file system; NULL to bind */
    unsigned attributes;
    const char *option, *value;
};

static const struct mount_kind root_kind = {"tmpfs", PLAIN, "mode", "755"};
static const struct mount_kind mount_kinds[] = {
    [ENTRY_HOST] = {.attributes = READ_ONLY},
    [ENTRY_GATED] = {.attributes = PLAIN},
    [ENTRY_HOME] = {.attributes = PLAIN},
    [ENTRY_TEMP] = {"tmpfs", PLAIN, "mode", "1777"},
    /* Still writable as a device, but the host's node keeps its mode and times. */
    [ENTRY_DEVICE] = {.attributes = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY},
    [ENTRY_PTYS] = {"devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC, "ptmxmode", "666"},
    [ENTRY_PROC] = {.type = "proc", .attributes = PLAIN | MOUNT_ATTR_NOEXEC},
    [ENTRY_READ_ONLY] = {.attributes = READ_ONLY},
    [ENTRY_CLOSED_FILE] = {.attributes = READ_ONLY},
    [ENTRY_EMPTY_FILE] = {.attributes = READ_ONLY},
    [ENTRY_CLOSED_FOLDER] = {"tmpfs", READ_ONLY, "mode", "0"},
    [ENTRY_EMPTY_FOLDER] = {"tmpfs", READ_ONLY, "mode", "555"},
};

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

/* `bytes` is 0 for no cap. */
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

/* Whether set-up may create names in `folder`. */
static bool is_ours(const struct plan *plan, const char *folder)
{
    const struct entry *mount = plan_mount_of(plan, folder);
    return !mount || mount->kind == ENTRY_HOME || mount->kind == ENTRY_TEMP;
}

/* An earlier run left something else under this name in the private home. */
static bool clear_away(int dir, const char *name, const struct stat *st)
{
    if (S_ISLNK(st->st_mode) || (S_ISREG(st->st_mode) && st->st_size == 0))
        return unlinkat(dir, name, 0) == 0 || errno == ENOENT;
    OWNED char *aside = xasprintf("%.200s.displaced-%ju", name, (uintmax_t)st->st_ino);
    return renameat(dir, name, dir, aside) == 0 || errno == ENOENT;
}

static bool make_node(int dir, const char *name, bool folder)
{
    return (folder ? mkdirat(dir, name, 0755) : mknodat(dir, name, S_IFREG | 0644, 0)) == 0;
}

/* Another run of the project may be doing the same, hence the last EEXIST is no failure. */
static bool ensure_node(int dir, const char *name, bool folder)
{
    struct stat st;
    if (make_node(dir, name, folder))
        return true;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
        if (folder ? S_ISDIR(st.st_mode) : S_ISREG(st.st_mode))
            return true;
        if (!clear_away(dir, name, &st))
            return false;
    }
    return make_node(dir, name, folder) || errno == EEXIST;
}

/* An O_PATH descriptor of `path` in the new root, made with its parents where that is allowed. */
static int open_folder(const struct plan *plan, int root, const char *path)
{
    int found = symlink_chain_open(root, path[1] ? path + 1 : ".", O_PATH | O_DIRECTORY);
    if (found >= 0 || !path[1])
        return found;
    OWNED char *parent = path_parent(path);
    OWNED_FD dir = is_ours(plan, parent) ? open_folder(plan, root, parent) : -1;
    if (dir < 0 || !ensure_node(dir, path_base(path), true))
        return -1;
    return symlink_chain_open(dir, path_base(path), O_PATH);
}

/* The folder that an entry goes in. The plan is sorted, so most share it with the one before, and
 * whatever is mounted on it or above it is already there. */
struct site {
    const struct plan *plan;
    int root;
    char *path;
    int dir; /* -1 until it is needed */
    bool ours;
};

static void site_leave(struct site *site)
{
    free(TAKE(site->path));
    fd_drop(&site->dir);
}

static void site_move(struct site *site, const struct entry *entry)
{
    OWNED char *parent = path_parent(entry->path);
    if (site->path && streq(site->path, parent))
        return;
    site_leave(site);
    site->ours = is_ours(site->plan, parent);
    site->path = TAKE(parent);
}

static bool site_open(struct site *site)
{
    if (site->dir < 0)
        site->dir = open_folder(site->plan, site->root, site->path);
    return site->dir >= 0;
}

/* An earlier run may have closed a folder of the private home that leads to a mount. */
static bool reopen_above(const struct plan *plan, int root, const char *path)
{
    OWNED char *parent = path_parent(path);
    const struct entry *mount = plan_mount_of(plan, parent);
    /* The home's own top has been seen to. */
    if (!mount || mount->kind != ENTRY_HOME || streq(parent, plan->spec->project->home))
        return true;
    struct stat st;
    OWNED_FD folder = symlink_chain_open(root, parent + 1, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && fstat(folder, &st) == 0 &&
           ((st.st_mode & S_IRWXU) == S_IRWXU || fchmod(folder, st.st_mode | S_IRWXU) == 0) &&
           reopen_above(plan, root, parent);
}

static const char *source_inside(const struct entry *entry)
{
    if (entry->kind == ENTRY_CLOSED_FILE)
        return CLOSED_FILE;
    return entry->kind == ENTRY_EMPTY_FILE ? EMPTY_FILE : entry->path + 1;
}

static bool make_cover_files(int root)
{
    return ensure_node(root, "etc", true) && mknodat(root, CLOSED_FILE, S_IFREG, 0) == 0 &&
           mknodat(root, EMPTY_FILE, S_IFREG | 0444, 0) == 0;
}

static bool place_mount(struct site *site, const struct entry *entry)
{
    const struct plan *plan = site->plan;
    const struct mount_kind *how = &mount_kinds[entry->kind];
    OWNED_FD tree = how->type
                        ? new_file_system(how, entry->kind == ENTRY_TEMP ? plan->temp_bytes : 0)
                    : entry->source ? copy_tree(AT_FDCWD, entry->source, how->attributes)
                                    : copy_tree(site->root, source_inside(entry), how->attributes);
    struct stat st;
    if (tree < 0 || fstat(tree, &st) < 0 || !site_open(site))
        return false;
    const char *name = path_base(entry->path);
    bool folder = S_ISDIR(st.st_mode);
    if (site->ours && !ensure_node(site->dir, name, folder))
        return false;
    OWNED_FD target = symlink_chain_open(site->dir, name, O_PATH | (folder ? O_DIRECTORY : 0));
    return target >= 0 && reopen_above(plan, site->root, entry->path) && attach(tree, target);
}

static bool place_symlink(int dir, const char *name, const char *target)
{
    char present[PATH_MAX] = "";
    struct stat st;
    if (symlinkat(target, dir, name) == 0)
        return true;
    if (readlinkat(dir, name, present, sizeof present - 1) > 0 && streq(present, target))
        return true;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && !clear_away(dir, name, &st))
        return false;
    return symlinkat(target, dir, name) == 0 || errno == EEXIST;
}

static bool place_secret(const struct sandbox_secrets *secrets, int dir, const char *name)
{
    const struct sandbox_secret *secret = secrets->files;
    while (!streq(secret->name, name))
        secret++;
    OWNED_FD file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    return file >= 0 && fd_write_all(file, secret->value.data, secret->value.len);
}

static bool place_node(struct site *site, const struct entry *entry)
{
    if (!site->ours)
        return true; /* a tree of the host's lies over it */
    if (!site_open(site))
        return false;
    const char *name = path_base(entry->path);
    int dir = site->dir;
    if (entry->kind == ENTRY_FOLDER)
        return ensure_node(dir, name, true);
    if (entry->kind == ENTRY_SECRET)
        return place_secret(site->plan->spec->secrets, dir, name);
    if (entry->kind == ENTRY_SYMLINK)
        return place_symlink(dir, name, entry->source);
    OWNED_FD file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return file >= 0 && fd_write_all(file, entry->source, strlen(entry->source));
}

static bool place(struct site *site, const struct entry *entry, struct err *e)
{
    site_move(site, entry);
    if (entry->kind < ENTRY_FOLDER ? place_mount(site, entry) : place_node(site, entry))
        return true;
    if (entry->kind == ENTRY_PROC && errno == EPERM)
        return feature_error_explain(e, FEATURE_PROC, errno);
    return err_set(e, errno, "set up %s in the sandbox", entry->path);
}

/* The new root is stacked on the old. Lookups start below it until the pivot, so it hides no
 * source, and needs no folder of the host's to stand on. */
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
    __attribute__((cleanup(site_leave))) struct site site = {plan, root, .dir = -1};
    for (size_t i = 0; i < plan->entry_count; i++)
        if (!place(&site, &plan->entries[i], e))
            return false;
    if (!restrict_mount(root, READ_ONLY, 0))
        return err_set(e, errno, "make the sandbox's root read-only");
    if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
        syscall(SYS_umount2, ".", UMOUNT_DETACH) < 0 || chdir("/") < 0)
        return err_set(e, errno, "pivot_root (it cannot work from an initramfs or a chroot)");
    return true;
}

bool mounts_is_bare(const struct sandbox *sandbox, const char *path)
{
    struct statx st;
    OWNED_FD fd = symlink_chain_open(sandbox->root, path + 1, O_PATH);
    return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &st) == 0 &&
           !(st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* In a child of a process with threads: system calls only. */
static bool cover_from_inside(const struct sandbox *sandbox, const char *path)
{
    struct stat st;
    if (setns(sandbox->init_pidfd, CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return false;
    OWNED_FD target = symlink_chain_open(sandbox->root, path + 1, O_PATH);
    if (target < 0 || fstat(target, &st) < 0)
        return false;
    OWNED_FD tree = S_ISDIR(st.st_mode) ? new_file_system(&mount_kinds[ENTRY_CLOSED_FOLDER], 0)
                                        : copy_tree(sandbox->root, CLOSED_FILE, READ_ONLY);
    return tree >= 0 && attach(tree, target);
}

bool mounts_cover_again(const struct sandbox *sandbox, const char *path)
{
    int status;
    pid_t pid = (pid_t)syscall(SYS_clone, 0L, NULL, NULL, 0L, 0L); /* sends no SIGCHLD */
    if (pid == 0) /* ENOENT: replaced once more, which the caller will hear of */
        syscall(SYS_exit_group, cover_from_inside(sandbox, path) || errno == ENOENT ? 0 : errno);
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) < 0)
        return false;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return errno == 0;
}
