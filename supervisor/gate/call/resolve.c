#include "supervisor/gate/call/resolve.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "supervisor/gate/call/caller.h"
#include "util/fd.h"
#include "util/path.h"

#define LINKS_MAX 40 /* as in the kernel */
#define PROC_ROOT_INODE 1
#define WALK_ON (-2)
#define SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

struct walk {
    const struct call *call;
    unsigned how;
    uint64_t resolve;
    int root; /* borrowed */
    int at;
    char *text; /* owns `rest` */
    char *rest;
    int links;
};

char *resolve_fd(const struct gate *gate, int fd)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(gate->own_fds, fd_name(fd).text, path, sizeof path);
    return length < 0 ? NULL : xstrndup(path, (size_t)length);
}

int folder_access_error(int dir, int mode, int otherwise)
{
    struct statx st;
    if (!stat_at(dir, "", &st) || !S_ISDIR(st.stx_mode))
        return ENOTDIR;
    return faccessat(dir, "", mode, AT_EMPTY_PATH | AT_EACCESS) < 0 ? errno : otherwise;
}

bool resolved_is_planted(const struct gate *gate, int dir, const struct statx *st)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct statx folder;
    if (st->stx_uid == 0 || st->stx_uid == gate->user)
        return false;
    return !stat_at(dir, "", &folder) ||
           ((folder.stx_mode & shared) == shared && folder.stx_uid != st->stx_uid);
}

static int move_to(struct walk *w, int fd)
{
    struct statx from, to;
    if (fd < 0)
        return errno;
    bool crossed = (w->resolve & RESOLVE_NO_XDEV) && w->at >= 0 && stat_at(w->at, "", &from) &&
                   stat_at(fd, "", &to) && from.stx_mnt_id != to.stx_mnt_id;
    fd_drop(&w->at);
    w->at = fd;
    return crossed ? EXDEV : WALK_ON;
}

/* Pass every folder before the last name in one call, when none is a symlink or leads upward. */
static int skip_plain_folders(struct walk *w)
{
    bool absolute = w->rest[0] == '/';
    if (absolute && (w->resolve & RESOLVE_BENEATH))
        return EXDEV;
    char *end = w->rest + strlen(w->rest);
    while (end > w->rest && end[-1] == '/')
        end--;
    while (end > w->rest && end[-1] != '/')
        end--;

    if (end > w->rest && !(w->resolve & RESOLVE_NO_XDEV) && !starts_with(w->rest, "/proc/")) {
        OWNED char *folders = xstrndup(w->rest, (size_t)(end - w->rest));
        int fd = fd_openat2(absolute ? w->root : w->at, folders, O_PATH | O_DIRECTORY, 0,
                            RESOLVE_NO_SYMLINKS | (absolute ? RESOLVE_IN_ROOT : RESOLVE_BENEATH));
        if (fd >= 0 || (errno != ELOOP && errno != EXDEV && errno != EAGAIN)) {
            w->rest = end;
            return move_to(w, fd);
        }
    }
    return absolute ? move_to(w, fcntl(w->root, F_DUPFD_CLOEXEC, 0)) : WALK_ON;
}

/* A folder may have been moved out of openat2's scope while the walk was in it. */
static int check_scope(const struct walk *w)
{
    OWNED char *root = resolve_fd(w->call->gate, w->root);
    OWNED char *here = resolve_fd(w->call->gate, w->at);
    return root && here && path_below(here, root) ? WALK_ON : EAGAIN;
}

static int go_up(struct walk *w)
{
    struct statx here, root;
    int error = folder_access_error(w->at, X_OK, 0);
    if (error)
        return error;
    if (!stat_at(w->at, "", &here) || !stat_at(w->root, "", &root))
        return errno;
    if (same_file(&here, &root) && here.stx_mnt_id == root.stx_mnt_id)
        return w->resolve & RESOLVE_BENEATH ? EXDEV : WALK_ON;
    int result = move_to(w, openat(w->at, "..", O_PATH | O_CLOEXEC));
    return result == WALK_ON && (w->resolve & SCOPED) ? check_scope(w) : result;
}

static int follow_link(struct walk *w, const char *name)
{
    char target[PATH_MAX];
    if (++w->links > LINKS_MAX || (w->resolve & RESOLVE_NO_SYMLINKS))
        return ELOOP;
    ssize_t length = readlinkat(w->at, name, target, sizeof target);
    if (length < 0)
        return errno;
    char *text = xasprintf("%.*s%s", (int)length, target, w->rest);
    free(w->text);
    w->text = w->rest = text;
    return skip_plain_folders(w);
}

static char *next_name(struct walk *w)
{
    w->rest += strspn(w->rest, "/");
    size_t length = strcspn(w->rest, "/");
    w->rest += length;
    return xstrndup(w->rest - length, length);
}

static bool at_end(const struct walk *w)
{
    return w->rest[strspn(w->rest, "/")] == '\0';
}

static long number_in(const char *name)
{
    char *end = NULL;
    long number = strtol(name, &end, 10);
    return *name >= '0' && *name <= '9' && !*end && number <= INT_MAX ? number : -1;
}

static bool names_caller(const struct walk *w, const char *name)
{
    bool self = streq(name, "self") || streq(name, "thread-self");
    long number = number_in(name);
    struct statx here;
    if ((!self && number < 0) || !stat_at(w->at, "", &here) ||
        !zones_is_proc(w->call->gate->zones, &here) || here.stx_ino != PROC_ROOT_INODE)
        return false;
    const struct proc_status *ids = self ? NULL : caller_status(w->call->caller);
    return self || (ids && (number == ids->inner_tgid || number == ids->inner_tid));
}

/* Every name here is a folder, so a dot changes nothing. */
static char *next_proc_name(struct walk *w)
{
    char *name = next_name(w);
    while (streq(name, ".")) {
        free(name);
        name = next_name(w);
    }
    return name;
}

/* Pass "task/TID", if that is next and names a thread of the caller's process. */
static void skip_own_task(struct walk *w)
{
    char *start = w->rest;
    OWNED char *name = next_proc_name(w);
    OWNED char *tid = next_proc_name(w);
    const struct proc_status *ids = streq(name, "task") ? caller_status(w->call->caller) : NULL;
    OWNED char *task = ids ? xasprintf("%d/task/%ld", ids->inner_tgid, number_in(tid)) : NULL;
    if (!task || faccessat(w->at, task, F_OK, 0) < 0)
        w->rest = start;
}

/* /proc/self means the caller, who is the only process whose links we follow: we may be able to
 * see into ones that it cannot. */
static int follow_own_link(struct walk *w)
{
    skip_own_task(w);
    OWNED char *name = next_proc_name(w);
    OWNED char *number = streq(name, "fd") ? next_proc_name(w) : NULL;
    bool follows = !at_end(w) || (w->how & WALK_FOLLOW) || (*w->rest && !(w->how & WALK_NAME));
    if (!follows || (w->resolve & ~(uint64_t)RESOLVE_CACHED))
        return WALK_FOREIGN;
    if (number && number_in(number) >= 0) {
        if ((w->how & WALK_CREATE) && *w->rest && at_end(w))
            return EISDIR;
        int result = move_to(w, caller_fd(w->call->caller, (int)number_in(number)));
        return result == EBADF ? ENOENT : result;
    }
    if (streq(name, "cwd") || streq(name, "root") || streq(name, "exe"))
        return move_to(w, openat(w->call->caller->proc, name, O_PATH | O_CLOEXEC));
    return WALK_FOREIGN;
}

/* A path that the kernel will not spell out or take back cannot be judged, shown or undone. */
static int refuse_unnamed(const struct walk *w, int error)
{
    struct gate *gate = w->call->gate;
    if (error == ENAMETOOLONG && !gate->told_of_depth) {
        gate->told_of_depth = true;
        approvals_notify(gate->config.approvals,
                         "a path is longer than %d bytes from /, so nothing there can be changed "
                         "or run: move its folder higher up",
                         PATH_MAX - 1);
    }
    return error;
}

/* Set-up covers the kernel's file systems. Should one show all the same, the broker keeps out: its
 * /proc/self is agentsup. */
static int find_keeper(const struct gate *gate, int dir, const char *name,
                       struct resolved_path *file)
{
    file->keeper = zones_kind_at(gate->zones, file->path, file->mount);
    int traits =
        file->keeper == KEEPER_GATE ? zones_traits(gate->zones, dir, name, file->mount) : 0;
    if (traits < 0)
        return errno;
    if (traits & TRAIT_KERNEL)
        file->keeper = KEEPER_KERNEL;
    return 0;
}

static bool is_stray(const struct gate *gate, const struct resolved_path *file)
{
    struct statx named;
    if (file->keeper != KEEPER_GATE || !resolved_is(file, S_IFREG) || file->st.stx_nlink == 0 ||
        !ends_with(file->path, " (deleted)"))
        return false;
    /* A file that was made with no name and then linked goes on under its first path. */
    int access = fcntl(file->object, F_GETFL) & O_ACCMODE;
    return access != O_WRONLY && access != O_RDWR &&
           !(sandbox_stat_path(gate->config.sandbox, file->path, &named) &&
             same_file(&named, &file->st));
}

/* The walk ended on an object that has no name of its own in the path. */
static int arrive_at_object(struct walk *w, struct resolved_path *file)
{
    const struct gate *gate = w->call->gate;
    if (w->how & WALK_NAME)
        return WALK_FOREIGN;
    if (!stat_at(w->at, "", &file->st) || !(file->path = resolve_fd(gate, w->at)))
        return refuse_unnamed(w, errno);
    file->exists = true;
    file->object = fd_take(&w->at);
    file->name = xasprintf("%d", file->object);
    file->dir = fcntl(gate->own_fds, F_DUPFD_CLOEXEC, 0);
    file->mount = file->st.stx_mnt_id;
    int error = file->dir < 0 ? errno : find_keeper(gate, file->object, "", file);
    file->stray = is_stray(gate, file);
    return error;
}

static int arrive_at_name(struct walk *w, const char *name, struct resolved_path *file)
{
    const struct gate *gate = w->call->gate;
    struct statx folder;
    OWNED char *parent = resolve_fd(gate, w->at);
    if (!parent || (!file->exists && !stat_at(w->at, "", &folder)))
        return refuse_unnamed(w, errno);
    file->orphan = !file->exists && folder.stx_nlink == 0;
    file->path = path_join(parent, name);
    file->name = xasprintf("%s%s", name, file->slash && (w->how & WALK_NAME) ? "/" : "");
    file->dir = fd_take(&w->at);
    file->mount = file->exists ? file->st.stx_mnt_id : folder.stx_mnt_id;
    int error = find_keeper(gate, file->dir, file->exists ? name : "", file);
    if (file->keeper == KEEPER_GATE && strlen(file->path) >= PATH_MAX)
        return refuse_unnamed(w, ENAMETOOLONG);
    /* A grant on a folder does not cover the folder's own name. */
    if (file->keeper == KEEPER_FREE && (w->how & WALK_NAME))
        file->keeper = zones_kind_at(gate->zones, parent, file->mount);
    return error;
}

static int meet_link(struct walk *w, const char *name, bool last, struct resolved_path *file)
{
    const struct gate *gate = w->call->gate;
    int traits = zones_traits(gate->zones, w->at, name, file->st.stx_mnt_id);
    if (traits < 0)
        return errno;
    if (traits & TRAIT_PROC)
        return WALK_FOREIGN;
    if (last && resolved_is_planted(gate, w->at, &file->st))
        return EACCES;
    if (traits & TRAIT_NO_SYMLINKS)
        return ELOOP;
    if (last && !file->link) {
        OWNED char *parent = resolve_fd(gate, w->at);
        if (!parent)
            return refuse_unnamed(w, errno);
        file->link = path_join(parent, name);
    }
    return follow_link(w, name);
}

static int step(struct walk *w, struct resolved_path *file)
{
    OWNED char *name = next_name(w);
    bool last = at_end(w);
    if (!*name)
        return arrive_at_object(w, file);
    if (streq(name, "."))
        return move_to(w, openat(w->at, ".", O_PATH | O_CLOEXEC));
    if (streq(name, ".."))
        return go_up(w);
    if (names_caller(w, name)) {
        int result = follow_own_link(w);
        file->slash |= *w->rest && at_end(w);
        return result;
    }

    file->slash |= last && *w->rest;
    if (last && file->slash && (w->how & WALK_CREATE))
        return folder_access_error(w->at, X_OK, EISDIR);
    file->exists = stat_at(w->at, name, &file->st);
    /* No call can succeed on such a name, and the kernel knows which error comes first. */
    if (!file->exists && errno == ENAMETOOLONG && last && (w->how & WALK_NAME))
        return WALK_FOREIGN;
    if (!file->exists && (errno != ENOENT || !last))
        return errno;
    bool follows = !last || (w->how & WALK_FOLLOW) || (file->slash && !(w->how & WALK_NAME));
    if (resolved_is(file, S_IFLNK) && follows)
        return meet_link(w, name, last, file);
    if (last)
        return arrive_at_name(w, name, file);
    return move_to(w, openat(w->at, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

int resolve_path(const struct call *call, const struct call_name *name, unsigned how,
                 uint64_t resolve, struct resolved_path *file)
{
    if (!name->path[0] && !(how & WALK_EMPTY_OK))
        return ENOENT;
    if (strlen(name->path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (name->path[0] == '/' && (resolve & RESOLVE_BENEATH))
        return EXDEV;
    struct walk w = {call, how, resolve, call->gate->config.sandbox->root, .at = -1};
    bool scoped = resolve & SCOPED;
    if ((name->path[0] != '/' || scoped) && (w.at = caller_fd(call->caller, name->dir)) < 0)
        return errno;
    OWNED_FD scope = scoped ? fcntl(w.at, F_DUPFD_CLOEXEC, 0) : -1;
    if (scoped)
        w.root = scope;

    w.text = w.rest = xstrdup(name->path);
    int result = skip_plain_folders(&w);
    while (result == WALK_ON)
        result = step(&w, file);
    fd_drop(&w.at);
    free(w.text);
    return result;
}

bool resolve_for_call(struct call *call, size_t which, unsigned how, struct resolved_path *file)
{
    int error = resolve_path(call, &call->names[which], how, 0, file);
    if (error == WALK_FOREIGN)
        call_continue_in_kernel(call);
    else if (error)
        call_reply_errno(call, error);
    return !error;
}

void resolved_free(struct resolved_path *file)
{
    fd_drop(&file->dir);
    fd_drop(&file->object);
    free(file->name);
    free(file->path);
    free(file->link);
    *file = (struct resolved_path)RESOLVED_INIT;
}

int resolved_open(const struct resolved_path *file, int flags)
{
    if (file->object >= 0)
        return fd_openat2(file->dir, file->name, flags & ~O_NOFOLLOW, 0, 0);
    OWNED_FD fd = fd_openat2(file->dir, file->name, flags, 0, RESOLVE_NO_SYMLINKS);
    struct statx st;
    if (fd < 0 ? errno == ENOENT || errno == ELOOP
               : !stat_at(fd, "", &st) || !same_file(&st, &file->st)) {
        errno = ESTALE;
        return -1;
    }
    return fd_take(&fd);
}
