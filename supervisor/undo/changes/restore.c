#include "supervisor/undo/changes/restore.h"

#include <fcntl.h>
#include <sys/random.h>

#include "supervisor/undo/changes/resume.h"
#include "util/fd.h"
#include "util/path.h"

#define FAULTS_NAMED 10

struct restorer {
    int folder, journal;
    uint64_t last_copy;
    size_t left, faults; /* paths that stay as they are, and those to try again */
    int first_fault;
    bool halted; /* a name is not stamped, and is recognised only as the journal's last entry */
};

/* One path, with its folder held open and writable. */
struct spot {
    const struct journal_entry *wanted;
    const char *name;
    int dir;
    mode_t dir_mode; /* to put back, or 0 */
    struct file_state now;
};

static bool may_pass(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO || error == EROFS ||
           fd_ran_out(error) || error == ENOMEM;
}

/* Of the object itself, which may be a symlink only by a race: that then fails. */
static bool set_mode(int object, uint64_t mode)
{
    OWNED char *link = xasprintf("/proc/self/fd/%d", object);
    return chmod(link, mode & ALLPERMS) == 0;
}

static bool note(const struct restorer *r, enum op op, const struct spot *spot, uint64_t copy,
                 const char *other)
{
    return journal_append(r->journal,
                          &(struct journal_entry){op, .copy = copy, .state = spot->now,
                                                  .path = spot->wanted->path, .other = other});
}

static bool stamp(const struct restorer *r, struct spot *spot, uint64_t flags)
{
    return file_state_read(spot->dir, spot->name, &spot->now) &&
           journal_append(r->journal,
                          &(struct journal_entry){OP_STAMP, .flags = flags, .state = spot->now});
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each missing folder */
static int open_folder(const char *path, bool create)
{
    int fd = undo_open(path, O_PATH | O_DIRECTORY);
    if (fd >= 0 || errno != ENOENT || !create)
        return fd;
    OWNED char *above = path_parent(path);
    OWNED_FD parent = open_folder(above, true);
    return parent >= 0 && mkdirat(parent, path_base(path), 0777) == 0 ? open_folder(path, false)
                                                                      : -1;
}

static bool spot_open(struct spot *spot, const struct journal_entry *wanted, bool create)
{
    OWNED char *parent = path_parent(wanted->path);
    struct stat st;
    *spot = (struct spot){wanted, path_base(wanted->path), .dir = open_folder(parent, create)};
    if (spot->dir < 0 || fstat(spot->dir, &st) < 0)
        return false;
    if ((st.st_mode & S_IRWXU) != S_IRWXU && set_mode(spot->dir, st.st_mode | S_IRWXU))
        spot->dir_mode = st.st_mode;
    return file_state_read(spot->dir, spot->name, &spot->now) || errno == ENOENT;
}

static void spot_close(struct spot *spot)
{
    int error = errno;
    if (spot->dir_mode)
        set_mode(spot->dir, spot->dir_mode);
    fd_drop(&spot->dir);
    errno = error;
}

/* Returns the copy's number, or 0. */
static uint64_t keep(struct restorer *r, const struct spot *spot, bool by_link)
{
    struct stat st;
    uint64_t number = ++r->last_copy;
    OWNED_FD fd = openat(spot->dir, spot->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool alone = fd < 0 || (fstat(fd, &st) == 0 && st.st_nlink == 1);
    bool kept =
        (by_link && alone && copy_link(r->folder, number, spot->wanted->path, &spot->now.id)) ||
        (fd >= 0 && copy_make(r->folder, number, fd));
    return kept ? number : 0;
}

static bool remove_now(struct restorer *r, struct spot *spot)
{
    uint64_t copy = S_ISREG(spot->now.mode) ? keep(r, spot, true) : 0;
    OWNED char *target = S_ISLNK(spot->now.mode) ? undo_read_link(spot->wanted->path) : NULL;
    return (copy || !S_ISREG(spot->now.mode)) && note(r, OP_REMOVE, spot, copy, target) &&
           unlinkat(spot->dir, spot->name, S_ISDIR(spot->now.mode) ? AT_REMOVEDIR : 0) == 0;
}

static bool clear_way(struct restorer *r, const struct journal_entry *wanted)
{
    __attribute__((cleanup(spot_close))) struct spot spot = {.dir = -1};
    if (!spot_open(&spot, wanted, false))
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
    bool stays =
        (S_ISDIR(spot.now.mode) && S_ISDIR(wanted->state.mode)) ||
        ((wanted->flags & ENTRY_IN_PLACE) && file_id_same(&spot.now.id, &wanted->state.id));
    return !spot.now.mode || stays || remove_now(r, &spot);
}

static int open_to_fill(const struct spot *spot, int flags)
{
    return openat(spot->dir, spot->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
}

static bool fill(const struct spot *spot, int from, int to)
{
    return copy_content(from, to) && fchmod(to, spot->wanted->state.mode & ALLPERMS) == 0;
}

static bool rewrite(struct restorer *r, struct spot *spot)
{
    OWNED_FD from = copy_open(r->folder, spot->wanted->copy);
    OWNED_FD object =
        from < 0 ? -1 : openat(spot->dir, spot->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (object < 0 || !note(r, OP_CHMOD, spot, 0, NULL) ||
        !set_mode(object, spot->now.mode | S_IRUSR | S_IWUSR))
        return false;
    uint64_t copy = keep(r, spot, false);
    if (!copy || !note(r, OP_WRITE, spot, copy, NULL) || !stamp(r, spot, ENTRY_OPEN))
        return false;
    OWNED_FD to = open_to_fill(spot, O_TRUNC);
    return to >= 0 && fill(spot, from, to) && stamp(r, spot, 0);
}

/* Take away what has just been made. Returns false, and leaves errno alone. */
static bool retract(struct restorer *r, const struct spot *spot)
{
    int error = errno;
    int flags = S_ISDIR(spot->wanted->state.mode) ? AT_REMOVEDIR : 0;
    r->halted = unlinkat(spot->dir, spot->name, flags) < 0 && may_pass(error);
    errno = error;
    return false;
}

/* Half a file would pass for the whole, so it does not stay. */
static bool create_file(struct restorer *r, struct spot *spot)
{
    OWNED_FD from = copy_open(r->folder, spot->wanted->copy);
    OWNED_FD to = from < 0 ? -1 : open_to_fill(spot, O_CREAT | O_EXCL);
    if (to < 0)
        return false;
    if (!stamp(r, spot, ENTRY_OPEN))
        return retract(r, spot);
    if (fill(spot, from, to))
        return stamp(r, spot, 0);
    int error = errno;
    if (ftruncate(to, 0) == 0 && note(r, OP_REMOVE, spot, 0, NULL)) /* the room may be needed */
        retract(r, spot);
    errno = error;
    return false;
}

static bool put_back(struct restorer *r, const struct journal_entry *wanted)
{
    __attribute__((cleanup(spot_close))) struct spot spot = {.dir = -1};
    mode_t mode = (mode_t)wanted->state.mode;
    if (!mode)
        return true;
    if (!spot_open(&spot, wanted, !r->faults)) /* else its folder may be what failed */
        return false;
    if (spot.now.mode && (wanted->flags & ENTRY_IN_PLACE))
        return !wanted->copy || rewrite(r, &spot);
    if (S_ISDIR(spot.now.mode) && S_ISDIR(mode))
        return true;
    if (!note(r, OP_CREATE, &(struct spot){wanted, .dir = -1}, 0, NULL))
        return false;
    if (S_ISREG(mode))
        return create_file(r, &spot);
    bool made = S_ISDIR(mode)   ? mkdirat(spot.dir, spot.name, 0700) == 0
                : S_ISLNK(mode) ? symlinkat(wanted->other, spot.dir, spot.name) == 0
                                : mkfifoat(spot.dir, spot.name, 0600) == 0;
    return made && (stamp(r, &spot, 0) || retract(r, &spot));
}

static bool put_mode_back(struct restorer *r, const struct journal_entry *wanted)
{
    __attribute__((cleanup(spot_close))) struct spot spot = {.dir = -1};
    uint64_t mode = wanted->state.mode;
    if (!mode || !spot_open(&spot, wanted, false) || spot.now.mode == mode ||
        ((spot.now.mode ^ mode) & S_IFMT))
        return true; /* any failure has been reported */
    OWNED_FD object = openat(spot.dir, spot.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return object >= 0 && note(r, OP_CHMOD, &spot, 0, NULL) && set_mode(object, mode);
}

static void report(struct restorer *r, const char *path, int error)
{
    if (may_pass(error)) {
        if (!r->faults)
            r->first_fault = error;
        if (++r->faults <= FAULTS_NAMED)
            say("cannot put back %s: %s", path, strerror(error));
    } else if (!r->faults) { /* else it may follow from one, and the next attempt will tell */
        r->left++;
        say("left %s: %s", path,
            error == ENOTEMPTY ? "it holds files that the agent did not make"
            : error == ELOOP   ? "a symlink is in the way"
                               : strerror(error));
    }
}

static void run_passes(struct restorer *r, const struct journal_entries *plan,
                       enum progress *progress)
{
    static const struct {
        bool (*run)(struct restorer *r, const struct journal_entry *wanted);
        bool deepest_first;
        enum progress up_to;
    } passes[] = {{clear_way, true, PROGRESS_DUE},
                  {put_back, false, PROGRESS_DUE},
                  {put_mode_back, true, PROGRESS_DONE}};
    for (size_t pass = 0; pass < COUNT(passes); pass++) {
        for (size_t step = 0; step < plan->count && !r->halted; step++) {
            size_t i = passes[pass].deepest_first ? plan->count - 1 - step : step;
            if (progress[i] > passes[pass].up_to || passes[pass].run(r, &plan->items[i]))
                continue;
            report(r, plan->items[i].path, errno);
            progress[i] = PROGRESS_FAILED;
        }
    }
}

bool restore_run(int folder, bool again, size_t *left, struct err *e)
{
    __attribute__((cleanup(journal_entries_free))) struct journal_entries plan = {0};
    if (!undo_plan_read(folder, &plan, e))
        return false;
    OWNED_FD journal = journal_create(folder, "journal");
    struct restorer r = {.folder = folder, .journal = journal};
    /* Random, to stay clear of the plan's copies and those of an attempt that was interrupted. */
    if (journal < 0 || getrandom(&r.last_copy, sizeof r.last_copy, 0) < 0)
        return err_set(e, errno, "start the undo's own journal");
    r.last_copy = r.last_copy >> 2 | 1ULL << 62;

    OWNED enum progress *progress = xcalloc(plan.count + 1, sizeof *progress);
    if (again && !progress_find(folder, journal, &plan, progress, e))
        return false;
    for (size_t i = 0; i < plan.count; i++)
        if (progress[i] == PROGRESS_CHANGED && ++r.left)
            say("left %s: it was changed from outside afterwards", plan.items[i].path);
    run_passes(&r, &plan, progress);
    *left += r.left;
    if (r.faults)
        return err_set(e, r.first_fault, "put back %zu path%s", r.faults, r.faults == 1 ? "" : "s");
    return undo_plan_drop(folder, e);
}
