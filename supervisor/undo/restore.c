#include "supervisor/undo/restore.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>

#include "util/fd.h"
#include "util/path.h"

#define PLAN "plan"
#define DRAFT "draft"

struct restorer {
    int folder, journal;
    uint64_t last_copy;
};

/* One path, with its folder held open and writable. */
struct spot {
    const struct journal_entry *wanted;
    const char *name;
    int dir;
    mode_t dir_mode; /* to put back, or 0 */
    struct imprint now;
};

/* Where a file with several names only has its content back, all of them should. */
static bool stays_in_place(const struct step *step)
{
    struct stat st;
    return S_ISREG(step->then.mode) && identity_same(&step->now.id, &step->then.id) &&
           lstat(step->path, &st) == 0 && (st.st_nlink > 1 || !step->copy);
}

/* The person may have saved a file while the plan was on the screen. */
static bool is_as_planned(const struct step *step)
{
    struct imprint now = {.mode = 0};
    OWNED_FD fd = undo_open(step->path, O_PATH | O_NOFOLLOW);
    if (fd >= 0 && !imprint_read(fd, "", &now))
        return false;
    return identity_same(&now.id, &step->now.id) &&
           (S_ISDIR(now.mode) || now.modified_ns == step->now.modified_ns);
}

static bool stage(int folder, const struct steps *steps, const struct step *step, uint64_t number)
{
    OWNED_FD from = step_open_then(steps, step);
    if (from < 0)
        return !step->copy && errno == EACCES &&
               copy_link(folder, number, step->source, &step->then.id);
    return copy_make(folder, number, from);
}

bool restore_prepare(int folder, const struct steps *steps, struct err *e)
{
    OWNED_FD draft = journal_create(folder, DRAFT);
    for (size_t i = 0; i < steps->count && draft >= 0; i++) {
        const struct step *step = &steps->items[i];
        if (step->skip || step->by_git)
            continue;
        if (!is_as_planned(step))
            return err_set(
                e, 0, "nothing was changed: %s is no longer as the plan found it; run undo again",
                step->path);
        bool in_place = stays_in_place(step);
        bool mode_only = in_place && !step->copy;
        struct journal_entry wanted = {OP_WANTED,
                                       .flags = in_place ? ENTRY_IN_PLACE : 0,
                                       .copy = S_ISREG(step->then.mode) && !mode_only ? i + 1 : 0,
                                       .imprint = step->then,
                                       .path = step->path,
                                       .other = S_ISLNK(step->then.mode) ? step->source : NULL};
        if ((wanted.copy && !stage(folder, steps, step, wanted.copy)) ||
            !journal_append(draft, &wanted))
            return err_set(e, errno, "nothing was changed: set aside the earlier %s", step->path);
    }
    return (draft >= 0 && renameat(folder, DRAFT, folder, PLAN) == 0) ||
           err_set(e, errno, "nothing was changed: write the plan");
}

bool restore_is_unfinished(int folder)
{
    return faccessat(folder, PLAN, F_OK, 0) == 0;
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
                          &(struct journal_entry){op, .copy = copy, .imprint = spot->now,
                                                  .path = spot->wanted->path, .other = other});
}

static bool note_result(const struct restorer *r, struct spot *spot)
{
    return imprint_read(spot->dir, spot->name, &spot->now) && note(r, OP_STAMP, spot, 0, NULL);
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
    return imprint_read(spot->dir, spot->name, &spot->now) || errno == ENOENT;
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
        (S_ISDIR(spot.now.mode) && S_ISDIR(wanted->imprint.mode)) ||
        ((wanted->flags & ENTRY_IN_PLACE) && identity_same(&spot.now.id, &wanted->imprint.id));
    return !spot.now.mode || stays || remove_now(r, &spot);
}

static bool fill(const struct restorer *r, const struct spot *spot, int flags)
{
    OWNED_FD from = copy_open(r->folder, spot->wanted->copy);
    OWNED_FD to =
        from < 0 ? -1
                 : openat(spot->dir, spot->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
    return to >= 0 && copy_content(from, to) &&
           fchmod(to, spot->wanted->imprint.mode & ALLPERMS) == 0;
}

static bool rewrite(struct restorer *r, struct spot *spot)
{
    OWNED_FD object = openat(spot->dir, spot->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (object < 0 || !note(r, OP_CHMOD, spot, 0, NULL) ||
        !set_mode(object, spot->now.mode | S_IRUSR | S_IWUSR))
        return false;
    uint64_t copy = keep(r, spot, false);
    return copy && note(r, OP_WRITE, spot, copy, NULL) && fill(r, spot, O_TRUNC) &&
           note_result(r, spot);
}

static bool put_back(struct restorer *r, const struct journal_entry *wanted)
{
    __attribute__((cleanup(spot_close))) struct spot spot = {.dir = -1};
    mode_t mode = (mode_t)wanted->imprint.mode;
    if (!mode)
        return true;
    if (!spot_open(&spot, wanted, true))
        return false;
    if (spot.now.mode && (wanted->flags & ENTRY_IN_PLACE))
        return !wanted->copy || rewrite(r, &spot);
    if (S_ISDIR(spot.now.mode) && S_ISDIR(mode))
        return true;
    if (!note(r, OP_CREATE, &(struct spot){wanted, .dir = -1}, 0, NULL))
        return false;
    bool made = S_ISDIR(mode)   ? mkdirat(spot.dir, spot.name, 0700) == 0
                : S_ISLNK(mode) ? symlinkat(wanted->other, spot.dir, spot.name) == 0
                : S_ISREG(mode) ? fill(r, &spot, O_CREAT | O_EXCL)
                                : mkfifoat(spot.dir, spot.name, 0600) == 0;
    return made && note_result(r, &spot);
}

static bool put_mode_back(struct restorer *r, const struct journal_entry *wanted)
{
    __attribute__((cleanup(spot_close))) struct spot spot = {.dir = -1};
    uint64_t mode = wanted->imprint.mode;
    if (!mode || !spot_open(&spot, wanted, false) || spot.now.mode == mode ||
        ((spot.now.mode ^ mode) & S_IFMT))
        return true; /* any failure has been reported */
    OWNED_FD object = openat(spot.dir, spot.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return object >= 0 && note(r, OP_CHMOD, &spot, 0, NULL) && set_mode(object, mode);
}

bool restore_run(int folder, size_t *failures, struct err *e)
{
    static const struct {
        bool (*run)(struct restorer *r, const struct journal_entry *wanted);
        bool deepest_first;
    } passes[] = {{clear_way, true}, {put_back, false}, {put_mode_back, true}};
    __attribute__((cleanup(journal_entries_free))) struct journal_entries plan = {0};
    if (!journal_read(folder, PLAN, &plan, e))
        return false;
    OWNED_FD journal = journal_create(folder, "journal");
    struct restorer r = {folder, journal, 0};
    /* Random, to stay clear of the plan's copies and those of an attempt that was interrupted. */
    if (journal < 0 || getrandom(&r.last_copy, sizeof r.last_copy, 0) < 0)
        return err_set(e, errno, "start the undo's own journal");
    r.last_copy = r.last_copy >> 2 | 1ULL << 62;

    for (size_t pass = 0; pass < COUNT(passes); pass++) {
        for (size_t i = 0; i < plan.count; i++) {
            const struct journal_entry *wanted =
                &plan.items[passes[pass].deepest_first ? plan.count - 1 - i : i];
            if (passes[pass].run(&r, wanted))
                continue;
            say("left %s: %s", wanted->path,
                errno == ENOTEMPTY ? "it holds files that the agent did not make"
                : errno == ELOOP   ? "a symlink is in the way"
                                   : strerror(errno));
            ++*failures;
        }
    }
    return unlinkat(folder, PLAN, 0) == 0 || err_set(e, errno, "mark the undo as finished");
}
