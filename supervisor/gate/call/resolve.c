#include "supervisor/gate/call/resolve.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "util/fd.h"
#include "util/path.h"

#define LINKS_MAX 40 /* as in the kernel */
#define PROC_ROOT_INODE 1
#define WALK_ON (-2) /* returned by a step after which the walk goes on */
#define SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

struct walk {
    const struct call *call;
    unsigned how;
    uint64_t resolve;
    int root;   /* where "/" leads and ".." stops; borrowed */
    int at;     /* the folder that has been reached */
    char *text; /* the path, with each symlink so far replaced by its target */
    char *rest; /* the part of `text` that is left to walk */
    int links;  /* followed so far */
};

char *resolve_fd(const struct context *context, int fd)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(context->own_fds, fd_name(fd).text, path, sizeof path);
    return length < 0 ? NULL : xstrndup(path, (size_t)length);
}

int folder_access_error(int dir, int mode, int otherwise)
{
    struct statx st;
    if (!stat_at(dir, "", &st) || !S_ISDIR(st.stx_mode))
        return ENOTDIR;
    return faccessat(dir, "", mode, AT_EMPTY_PATH | AT_EACCESS) < 0 ? errno : otherwise;
}

bool is_strangers_in_sticky_folder(const struct context *context, int dir, const struct statx *st)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct statx folder;
    if (st->stx_uid == 0 || st->stx_uid == context->user)
        return false;
    return !stat_at(dir, "", &folder) ||
           ((folder.stx_mode & shared) == shared && folder.stx_uid != st->stx_uid);
}

/* Makes `fd`, which may be the result of a failed open, the folder that has been reached. */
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

/* Lets the kernel pass all folders before the last name in one call. It is told to follow no
 * symlink and to stay below the start, and where that stops it, the walk goes name by name. */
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

    if (end > w->rest && end - w->rest < PATH_MAX && !(w->resolve & RESOLVE_NO_XDEV) &&
        !starts_with(w->rest, "/proc/")) {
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

/* With RESOLVE_BENEATH or RESOLVE_IN_ROOT, a folder that was moved away while the walk was in it
 * would let ".." escape. The kernel answers that with EAGAIN too. */
static int check_scope(const struct walk *w)
{
    OWNED char *root = resolve_fd(w->call->context, w->root);
    OWNED char *here = resolve_fd(w->call->context, w->at);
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

static int go_on_from(struct walk *w, const char *start)
{
    char *text = xasprintf("%s%s", start, w->rest);
    free(w->text);
    w->text = w->rest = text;
    return skip_plain_folders(w);
}

/* The target is read as text and walked here, so an absolute one starts at the sandbox's root. */
static int follow_link(struct walk *w, const char *name)
{
    char target[PATH_MAX];
    if (++w->links > LINKS_MAX || (w->resolve & RESOLVE_NO_SYMLINKS))
        return ELOOP;
    ssize_t length = readlinkat(w->at, name, target, sizeof target - 1);
    if (length < 0)
        return errno;
    target[length] = '\0';
    return go_on_from(w, target);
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

/* Whether the walk is at the top of /proc, and `name` stands for the caller there. */
static bool names_caller(const struct walk *w, const char *name)
{
    bool self = streq(name, "self") || streq(name, "thread-self");
    long number = number_in(name);
    struct statx here;
    if ((!self && number < 0) || !stat_at(w->at, "", &here) ||
        !zones_is_proc(w->call->context->zones, &here) || here.stx_ino != PROC_ROOT_INODE)
        return false;
    const struct proc_status *ids = self ? NULL : caller_status(w->call->caller);
    return self || (ids && (number == ids->inner_tgid || number == ids->inner_tid));
}

/* The next name below /proc/PID, passing over dots. */
static char *next_proc_name(struct walk *w)
{
    char *name = next_name(w);
    while (streq(name, ".")) {
        free(name);
        name = next_name(w);
    }
    return name;
}

/* Passes "task/TID", if that comes next and names a thread of the caller's process. */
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

/* Follows /proc/self/fd/N, cwd, root or exe for the caller. No other process's links are followed,
 * because the supervisor may be able to look into processes that the caller cannot. */
static int follow_own_link(struct walk *w)
{
    skip_own_task(w);
    OWNED char *name = next_proc_name(w);
    OWNED char *number = streq(name, "fd") ? next_proc_name(w) : NULL;
    bool follows = !at_end(w) || (w->how & WALK_FOLLOW) || (*w->rest && !(w->how & WALK_NAME));
    if (!follows || (w->resolve & ~(uint64_t)RESOLVE_CACHED))
        return WALK_DECLINED;
    if (number && number_in(number) >= 0) {
        if ((w->how & WALK_CREATE) && *w->rest && at_end(w))
            return EISDIR;
        int result = move_to(w, caller_fd(w->call->caller, (int)number_in(number)));
        return result == EBADF ? ENOENT : result;
    }
    if (streq(name, "cwd") || streq(name, "root") || streq(name, "exe"))
        return move_to(w, openat(w->call->caller->proc, name, O_PATH | O_CLOEXEC));
    return WALK_DECLINED;
}

/* Passes `error` on. A file whose path is too long for the kernel to spell out cannot be judged,
 * shown or undone, and the person is told so. */
static int fail_to_name(const struct walk *w, int error)
{
    struct context *context = w->call->context;
    if (error == ENAMETOOLONG && notice_is_new(context, NOTICE_LONG_PATH))
        approvals_notify(context->approvals,
                         "a path is longer than %d bytes from /, so nothing there can be changed "
                         "or run: move its folder higher up",
                         PATH_MAX - 1);
    return error;
}

/* The sandbox's set-up covers any proc or sysfs that is mounted in a gated tree. If one shows all
 * the same, the broker must keep out: there, /proc/self would be the supervisor. */
static int find_zone(const struct context *context, int dir, const char *name,
                     struct resolved_path *file)
{
    file->zone = zones_kind_at(context->zones, file->path, file->mount);
    int traits =
        file->zone == ZONE_GATED ? zones_mount_traits(context->zones, dir, name, file->mount) : 0;
    if (traits < 0)
        return errno;
    if (traits & MOUNT_KERNEL_FS)
        file->zone = ZONE_NONE;
    return 0;
}

static bool has_unknown_name(const struct context *context, const struct resolved_path *file)
{
    struct statx named;
    if (file->zone != ZONE_GATED || !resolved_is(file, S_IFREG) || file->st.stx_nlink == 0 ||
        !ends_with(file->path, " (deleted)"))
        return false;
    /* An O_TMPFILE file reads as deleted even after it has been linked, but its descriptor writes.
     */
    int access = fcntl(file->object, F_GETFL) & O_ACCMODE;
    return access != O_WRONLY && access != O_RDWR &&
           !(sandbox_stat_path(context->sandbox, file->path, &named) &&
             same_file(&named, &file->st));
}

/* Ends a walk whose path has no last name: it ends in a descriptor, a dot or the root. */
static int arrive_at_object(struct walk *w, struct resolved_path *file)
{
    const struct context *context = w->call->context;
    if (w->how & WALK_NAME)
        return WALK_DECLINED;
    if (!stat_at(w->at, "", &file->st) || !(file->path = resolve_fd(context, w->at)))
        return fail_to_name(w, errno);
    file->exists = true;
    file->object = fd_take(&w->at);
    file->name = xasprintf("%d", file->object);
    file->dir = fcntl(context->own_fds, F_DUPFD_CLOEXEC, 0);
    file->mount = file->st.stx_mnt_id;
    int error = file->dir < 0 ? errno : find_zone(context, file->object, "", file);
    file->name_unknown = has_unknown_name(context, file);
    return error;
}

/* `file->dir` is set, and `parent` is its path. */
static int name_file(const struct walk *w, const char *parent, const char *name,
                     const struct statx *folder, struct resolved_path *file)
{
    const struct context *context = w->call->context;
    file->folder_deleted = !file->exists && folder->stx_nlink == 0;
    file->folder = file_state_of(folder).id;
    file->path = path_join(parent, name);
    file->name = file->slash && (w->how & WALK_NAME) ? xasprintf("%s/", name) : xstrdup(name);
    file->mount = file->exists ? file->st.stx_mnt_id : folder->stx_mnt_id;
    int error = find_zone(context, file->dir, file->exists ? name : "", file);
    if (file->zone == ZONE_GATED && strlen(file->path) >= PATH_MAX)
        return fail_to_name(w, ENAMETOOLONG);
    /* A Landlock grant on a folder does not cover the folder's own name, which lies in its parent.
     */
    if (file->zone == ZONE_FREE && (w->how & WALK_NAME))
        file->zone = zones_kind_at(context->zones, parent, file->mount);
    return error;
}

static bool may_use_cache(const struct walk *w)
{
    return (w->how & WALK_ALONE) && !w->resolve && w->call->context->loop.burst;
}

static int arrive_at_name(struct walk *w, const char *name, struct resolved_path *file)
{
    struct context *context = w->call->context;
    struct statx folder = {0};
    OWNED char *parent = resolve_fd(context, w->at);
    if (!parent || ((!file->exists || may_use_cache(w)) && !stat_at(w->at, "", &folder)))
        return fail_to_name(w, errno);
    file->dir = fd_take(&w->at);
    int error = name_file(w, parent, name, &folder, file);
    if (!error && may_use_cache(w) && file->zone == ZONE_GATED && folder.stx_nlink > 0)
        folder_cache_add(&context->folders, file->dir, parent, &folder);
    return error;
}

/* Does the whole walk for a plain name in a cached folder. Returns WALK_ON for any other path. */
static int try_cached_folder(const struct walk *w, const struct call_name *given,
                             struct resolved_path *file)
{
    const char *name = path_base(given->path);
    if (!may_use_cache(w) || !*name || streq(name, ".") || streq(name, ".."))
        return WALK_ON;
    const struct cached_folder *folder = folder_cache_find(
        &w->call->context->folders, w->call->context->sandbox, w->call->caller, given->dir,
        given->path, name == given->path ? 0 : (size_t)(name - given->path) - 1);
    if (!folder)
        return WALK_ON;
    file->exists = stat_at(folder->fd, name, &file->st);
    if (file->exists ? resolved_is(file, S_IFLNK) && (w->how & WALK_FOLLOW) : errno != ENOENT)
        return WALK_ON;
    file->dir = folder->fd;
    file->dir_is_borrowed = true;
    return name_file(w, folder->path, name, &folder->st, file);
}

/* Follows a symlink, unless the kernel would not follow it for the caller. */
static int meet_link(struct walk *w, const char *name, bool last, struct resolved_path *file)
{
    const struct context *context = w->call->context;
    int traits = zones_mount_traits(context->zones, w->at, name, file->st.stx_mnt_id);
    if (traits < 0)
        return errno;
    if (traits & MOUNT_PROC) { /* a walk that began in /proc learns whose link it is from the top */
        OWNED char *folder = *w->text == '/' || w->resolve ? NULL : resolve_fd(context, w->at);
        OWNED char *link = folder && *folder == '/' ? path_join(folder, name) : NULL;
        return link ? go_on_from(w, link) : WALK_DECLINED;
    }
    if (last && is_strangers_in_sticky_folder(context, w->at, &file->st))
        return EACCES;
    if (traits & MOUNT_NO_SYMLINKS)
        return ELOOP;
    if (last && !file->link) {
        OWNED char *parent = resolve_fd(context, w->at);
        if (!parent)
            return fail_to_name(w, errno);
        file->link = path_join(parent, name);
    }
    return follow_link(w, name);
}

/* Takes one name. Every open here refuses symlinks, so one that is swapped in cannot be followed.
 */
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
    /* No call can succeed on a name this long, and only the kernel knows which error comes first.
     */
    if (!file->exists && errno == ENAMETOOLONG && last && (w->how & WALK_NAME))
        return WALK_DECLINED;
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
    struct walk w = {call, how, resolve, call->context->sandbox->root, .at = -1};
    int result = try_cached_folder(&w, name, file);
    if (result != WALK_ON)
        return result;
    bool scoped = resolve & SCOPED;
    if ((name->path[0] != '/' || scoped) && (w.at = caller_fd(call->caller, name->dir)) < 0)
        return errno;
    OWNED_FD scope = scoped ? fcntl(w.at, F_DUPFD_CLOEXEC, 0) : -1;
    if (scoped)
        w.root = scope;

    w.text = w.rest = xstrdup(name->path);
    result = skip_plain_folders(&w);
    while (result == WALK_ON)
        result = step(&w, file);
    fd_drop(&w.at);
    free(w.text);
    return result;
}

void resolved_free(struct resolved_path *file)
{
    if (!file->dir_is_borrowed)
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
