#include "supervisor/gate/call/resolve.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "supervisor/gate/call/caller.h"
#include "util/fd.h"
#include "util/path.h"

#define LINKS_MOST 40 /* as in the kernel */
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

char *place_path_of(const struct gate *gate, int fd)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(gate->own_fds, fd_name(fd).text, path, sizeof path);
    return length < 0 ? NULL : xstrndup(path, (size_t)length);
}

int place_access(int dir, int mode, int otherwise)
{
    struct statx st;
    if (!tree_stat(dir, "", &st) || !S_ISDIR(st.stx_mode))
        return ENOTDIR;
    return faccessat(dir, "", mode, AT_EMPTY_PATH | AT_EACCESS) < 0 ? errno : otherwise;
}

bool place_is_planted(const struct gate *gate, int dir, const struct statx *st)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct statx folder;
    if (st->stx_uid == 0 || st->stx_uid == gate->user)
        return false;
    return !tree_stat(dir, "", &folder) ||
           ((folder.stx_mode & shared) == shared && folder.stx_uid != st->stx_uid);
}

static int move_to(struct walk *w, int fd)
{
    struct statx from, to;
    if (fd < 0)
        return errno;
    bool crossed = (w->resolve & RESOLVE_NO_XDEV) && w->at >= 0 && tree_stat(w->at, "", &from) &&
                   tree_stat(fd, "", &to) && from.stx_mnt_id != to.stx_mnt_id;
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
    OWNED char *root = place_path_of(w->call->gate, w->root);
    OWNED char *here = place_path_of(w->call->gate, w->at);
    return root && here && path_below(here, root) ? WALK_ON : EAGAIN;
}

static int go_up(struct walk *w)
{
    struct statx here, root;
    int error = place_access(w->at, X_OK, 0);
    if (error)
        return error;
    if (!tree_stat(w->at, "", &here) || !tree_stat(w->root, "", &root))
        return errno;
    if (same_file(&here, &root) && here.stx_mnt_id == root.stx_mnt_id)
        return w->resolve & RESOLVE_BENEATH ? EXDEV : WALK_ON;
    int result = move_to(w, openat(w->at, "..", O_PATH | O_CLOEXEC));
    return result == WALK_ON && (w->resolve & SCOPED) ? check_scope(w) : result;
}

static int follow_link(struct walk *w, const char *name)
{
    char target[PATH_MAX];
    if (++w->links > LINKS_MOST || (w->resolve & RESOLVE_NO_SYMLINKS))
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
    if ((!self && number < 0) || !tree_stat(w->at, "", &here) ||
        !tree_is_proc(w->call->gate->tree, &here) || here.stx_ino != PROC_ROOT_INODE)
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
    bool follows = !at_end(w) || (w->how & PLACE_FOLLOW) || (*w->rest && !(w->how & PLACE_NAME));
    if (!follows || (w->resolve & ~(uint64_t)RESOLVE_CACHED))
        return PLACE_FOREIGN;
    if (number && number_in(number) >= 0) {
        if ((w->how & PLACE_CREATE) && *w->rest && at_end(w))
            return EISDIR;
        int result = move_to(w, caller_fd(w->call->caller, (int)number_in(number)));
        return result == EBADF ? ENOENT : result;
    }
    if (streq(name, "cwd") || streq(name, "root") || streq(name, "exe"))
        return move_to(w, openat(w->call->caller->proc, name, O_PATH | O_CLOEXEC));
    return PLACE_FOREIGN;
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
static int find_keeper(const struct gate *gate, int dir, const char *name, struct place *place)
{
    place->keeper = tree_keeper(gate->tree, place->path, place->mount);
    int traits =
        place->keeper == KEEPER_GATE ? tree_traits(gate->tree, dir, name, place->mount) : 0;
    if (traits < 0)
        return errno;
    if (traits & TRAIT_KERNEL)
        place->keeper = KEEPER_KERNEL;
    return 0;
}

static bool is_stray(const struct gate *gate, const struct place *place)
{
    struct statx named;
    if (place->keeper != KEEPER_GATE || !place_is(place, S_IFREG) || place->st.stx_nlink == 0 ||
        !ends_with(place->path, " (deleted)"))
        return false;
    /* A file that was made with no name and then linked goes on under its first path. */
    int access = fcntl(place->object, F_GETFL) & O_ACCMODE;
    return access != O_WRONLY && access != O_RDWR &&
           !(tree_stat_path(gate->config.sandbox, place->path, &named) &&
             same_file(&named, &place->st));
}

/* The walk ended on an object that has no name of its own in the path. */
static int arrive_at_object(struct walk *w, struct place *place)
{
    const struct gate *gate = w->call->gate;
    if (w->how & PLACE_NAME)
        return PLACE_FOREIGN;
    if (!tree_stat(w->at, "", &place->st) || !(place->path = place_path_of(gate, w->at)))
        return refuse_unnamed(w, errno);
    place->exists = true;
    place->object = fd_take(&w->at);
    place->name = xasprintf("%d", place->object);
    place->dir = fcntl(gate->own_fds, F_DUPFD_CLOEXEC, 0);
    place->mount = place->st.stx_mnt_id;
    int error = place->dir < 0 ? errno : find_keeper(gate, place->object, "", place);
    place->stray = is_stray(gate, place);
    return error;
}

static int arrive_at_name(struct walk *w, const char *name, struct place *place)
{
    const struct gate *gate = w->call->gate;
    struct statx folder;
    OWNED char *parent = place_path_of(gate, w->at);
    if (!parent || (!place->exists && !tree_stat(w->at, "", &folder)))
        return refuse_unnamed(w, errno);
    place->orphan = !place->exists && folder.stx_nlink == 0;
    place->path = path_join(parent, name);
    place->name = xasprintf("%s%s", name, place->slash && (w->how & PLACE_NAME) ? "/" : "");
    place->dir = fd_take(&w->at);
    place->mount = place->exists ? place->st.stx_mnt_id : folder.stx_mnt_id;
    int error = find_keeper(gate, place->dir, place->exists ? name : "", place);
    if (place->keeper == KEEPER_GATE && strlen(place->path) >= PATH_MAX)
        return refuse_unnamed(w, ENAMETOOLONG);
    /* A grant on a folder does not cover the folder's own name. */
    if (place->keeper == KEEPER_FREE && (w->how & PLACE_NAME))
        place->keeper = tree_keeper(gate->tree, parent, place->mount);
    return error;
}

static int meet_link(struct walk *w, const char *name, bool last, struct place *place)
{
    const struct gate *gate = w->call->gate;
    int traits = tree_traits(gate->tree, w->at, name, place->st.stx_mnt_id);
    if (traits < 0)
        return errno;
    if (traits & TRAIT_PROC)
        return PLACE_FOREIGN;
    if (last && place_is_planted(gate, w->at, &place->st))
        return EACCES;
    if (traits & TRAIT_NO_SYMLINKS)
        return ELOOP;
    if (last && !place->link) {
        OWNED char *parent = place_path_of(gate, w->at);
        if (!parent)
            return refuse_unnamed(w, errno);
        place->link = path_join(parent, name);
    }
    return follow_link(w, name);
}

static int step(struct walk *w, struct place *place)
{
    OWNED char *name = next_name(w);
    bool last = at_end(w);
    if (!*name)
        return arrive_at_object(w, place);
    if (streq(name, "."))
        return move_to(w, openat(w->at, ".", O_PATH | O_CLOEXEC));
    if (streq(name, ".."))
        return go_up(w);
    if (names_caller(w, name)) {
        int result = follow_own_link(w);
        place->slash |= *w->rest && at_end(w);
        return result;
    }

    place->slash |= last && *w->rest;
    if (last && place->slash && (w->how & PLACE_CREATE))
        return place_access(w->at, X_OK, EISDIR);
    place->exists = tree_stat(w->at, name, &place->st);
    /* No call can succeed on such a name, and the kernel knows which error comes first. */
    if (!place->exists && errno == ENAMETOOLONG && last && (w->how & PLACE_NAME))
        return PLACE_FOREIGN;
    if (!place->exists && (errno != ENOENT || !last))
        return errno;
    bool follows = !last || (w->how & PLACE_FOLLOW) || (place->slash && !(w->how & PLACE_NAME));
    if (place_is(place, S_IFLNK) && follows)
        return meet_link(w, name, last, place);
    if (last)
        return arrive_at_name(w, name, place);
    return move_to(w, openat(w->at, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

int place_find(const struct call *call, const struct call_name *name, unsigned how,
               uint64_t resolve, struct place *place)
{
    if (!name->path[0] && !(how & PLACE_EMPTY_OK))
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
        result = step(&w, place);
    fd_drop(&w.at);
    free(w.text);
    return result;
}

bool place_for_call(struct call *call, size_t which, unsigned how, struct place *place)
{
    int error = place_find(call, &call->names[which], how, 0, place);
    if (error == PLACE_FOREIGN)
        call_pass(call);
    else if (error)
        call_finish(call, error);
    return !error;
}

void place_free(struct place *place)
{
    fd_drop(&place->dir);
    fd_drop(&place->object);
    free(place->name);
    free(place->path);
    free(place->link);
    *place = (struct place)PLACE_INIT;
}

int place_open(const struct place *place, int flags)
{
    if (place->object >= 0)
        return fd_openat2(place->dir, place->name, flags & ~O_NOFOLLOW, 0, 0);
    OWNED_FD fd = fd_openat2(place->dir, place->name, flags, 0, RESOLVE_NO_SYMLINKS);
    struct statx st;
    if (fd < 0 ? errno == ENOENT || errno == ELOOP
               : !tree_stat(fd, "", &st) || !same_file(&st, &place->st)) {
        errno = ESTALE;
        return -1;
    }
    return fd_take(&fd);
}
