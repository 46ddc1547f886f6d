#include "supervisor/sandbox/enter/nodes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "util/fd.h"
#include "util/path.h"

/* Whether the folder that holds `path` belongs to the sandbox, and not to the host. */
static bool may_create(const struct plan *plan, const char *path)
{
    OWNED char *parent = path_parent(path);
    const struct entry *mount = plan_mount_of(plan, parent);
    return !mount || entry_is_scratch(mount);
}

/* Frees a name in the private home that an earlier run left occupied. Content is never deleted. */
static bool move_aside(int dir, const char *name, const struct stat *st)
{
    if (S_ISLNK(st->st_mode) || (S_ISREG(st->st_mode) && st->st_size == 0))
        return unlinkat(dir, name, 0) == 0 || errno == ENOENT;
    OWNED char *aside = xasprintf("%.200s.displaced-%ju", name, (uintmax_t)st->st_ino);
    return renameat(dir, name, dir, aside) == 0 || errno == ENOENT;
}

static bool make_node(int dir, const char *name, mode_t type, const char *target)
{
    if (type == S_IFLNK)
        return symlinkat(target, dir, name) == 0;
    return (type == S_IFDIR ? mkdirat(dir, name, 0755) : mknodat(dir, name, type | 0644, 0)) == 0;
}

static bool link_leads_to(int dir, const char *name, const char *target)
{
    char present[PATH_MAX] = "";
    return readlinkat(dir, name, present, sizeof present - 1) > 0 && streq(present, target);
}

/* Makes `name` a folder, a regular file or a symlink to `target`, whatever is there. Another run of
 * the project may be doing the same, so EEXIST on the second attempt is no failure. */
static bool ensure_node(int dir, const char *name, mode_t type, const char *target)
{
    struct stat st;
    if (make_node(dir, name, type, target))
        return true;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
        if (type == S_IFLNK ? link_leads_to(dir, name, target) : (st.st_mode & S_IFMT) == type)
            return true;
        if (!move_aside(dir, name, &st))
            return false;
    }
    return make_node(dir, name, type, target) || errno == EEXIST;
}

static bool write_new_file(int dir, const char *name, mode_t mode, const char *bytes, size_t count)
{
    OWNED_FD file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file >= 0 && fd_write_all(file, bytes, count);
}

/* The supervisor holds the same socket, and accepts its connections. */
static bool name_socket(int dir, const char *name, int sock)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    return fchdir(dir) == 0 && bind(sock, (struct sockaddr *)&address, sizeof address) == 0 &&
           listen(sock, SOMAXCONN) == 0 && fchmodat(dir, name, 0600, 0) == 0;
}

/* An O_PATH descriptor of `path` in the new root, made with its parents where that is allowed. */
static int open_folder(const struct nodes *nodes, const char *path)
{
    int found = symlink_chain_open(nodes->root, path[1] ? path + 1 : ".", O_PATH | O_DIRECTORY);
    if (found >= 0 || !path[1])
        return found;
    OWNED char *parent = path_parent(path);
    OWNED_FD dir = may_create(nodes->plan, path) ? open_folder(nodes, parent) : -1;
    if (dir < 0 || !ensure_node(dir, path_base(path), S_IFDIR, NULL))
        return -1;
    return symlink_chain_open(dir, path_base(path), O_PATH);
}

/* The folder that holds `path`, or -1. The descriptor belongs to `nodes`. */
static int open_parent(struct nodes *nodes, const char *path)
{
    OWNED char *parent = path_parent(path);
    if (!nodes->parent || !streq(nodes->parent, parent)) {
        nodes_close(nodes);
        nodes->parent_fd = open_folder(nodes, parent);
        nodes->parent = TAKE(parent);
    }
    return nodes->parent_fd;
}

/* An earlier run may have taken the permissions off a folder of the private home that leads to a
 * mount, which the command could then not reach. plan_home restores the home's own. */
static bool restore_access_above(const struct nodes *nodes, const char *path)
{
    OWNED char *parent = path_parent(path);
    const struct entry *mount = plan_mount_of(nodes->plan, parent);
    if (!mount || mount->kind != ENTRY_HOME || streq(parent, nodes->plan->spec->project->home))
        return true;
    struct stat st;
    OWNED_FD folder = symlink_chain_open(nodes->root, parent + 1, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && fstat(folder, &st) == 0 &&
           ((st.st_mode & S_IRWXU) == S_IRWXU || fchmod(folder, st.st_mode | S_IRWXU) == 0) &&
           restore_access_above(nodes, parent);
}

bool nodes_make_mount_point(struct nodes *nodes, const char *path, bool folder)
{
    if (!may_create(nodes->plan, path))
        return true;
    int dir = open_parent(nodes, path);
    return dir >= 0 && ensure_node(dir, path_base(path), folder ? S_IFDIR : S_IFREG, NULL) &&
           restore_access_above(nodes, path);
}

bool nodes_make(struct nodes *nodes, const struct entry *entry)
{
    if (!may_create(nodes->plan, entry->path))
        return true;
    const char *name = path_base(entry->path);
    int dir = open_parent(nodes, entry->path);
    if (dir < 0)
        return false;
    if (entry->kind == ENTRY_FOLDER)
        return ensure_node(dir, name, S_IFDIR, NULL);
    if (entry->kind == ENTRY_SYMLINK)
        return ensure_node(dir, name, S_IFLNK, entry->source);
    if (entry->kind == ENTRY_SOCKET)
        return name_socket(dir, name, (int)strtol(entry->source, NULL, 10));
    if (entry->kind == ENTRY_FILE)
        return write_new_file(dir, name, 0644, entry->source, strlen(entry->source));
    const struct sandbox_secret *secret = nodes->plan->spec->secrets->files;
    while (!streq(secret->name, name))
        secret++;
    return write_new_file(dir, name, 0400, secret->value.data, secret->value.len);
}

void nodes_close(struct nodes *nodes)
{
    free(TAKE(nodes->parent));
    fd_drop(&nodes->parent_fd);
}
