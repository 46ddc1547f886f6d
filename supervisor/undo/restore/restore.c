#include "supervisor/undo/restore/restore.h"

#include <fcntl.h>
#include <sys/random.h>

#include "supervisor/undo/restore/resume.h"
#include "util/fd.h"
#include "util/path.h"

#define FAULTS_NAMED_MAX 10

struct restorer {
    const struct restore *job;
    int folder, journal; /* the undo's own */
    uint64_t last_copy;
    size_t left;   /* how many paths can never be put back */
    size_t faults; /* how many paths met a temporary error, and are worth another attempt */
    int first_fault;
    /* A file was made whose OP_STATE entry is missing. Nothing more may be written, because the
     * file is recognised as the undo's only while its OP_CREATE is the journal's last entry. */
    bool halted;
};

/* A path that is being restored. Every change goes through `dir`, which was opened through no
 * symlink, and a `name` of one component, which is never followed. */
struct target {
    const struct journal_entry *wanted;
    const char *name;
    int dir;
    mode_t dir_mode; /* the folder's own mode if it had to be made writable, or 0 */
    struct file_state now;
};

#define OWNED_TARGET __attribute__((cleanup(target_close))) struct target

static bool is_temporary(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO || error == EROFS ||
           fd_ran_out(error) || error == ENOMEM;
}

/* fchmod refuses an O_PATH descriptor. The link in /proc leads to exactly the object that was
 * opened, and if a race has made that a symlink, its target is not touched. */
static bool set_mode(int object, uint64_t mode)
{
    OWNED char *link = xasprintf("/proc/self/fd/%d", object);
    return chmod(link, mode & ALLPERMS) == 0;
}

/* Enter a change in the undo's own journal, before it is made. */
static bool record(const struct restorer *r, enum op op, const struct target *target, uint64_t copy,
                   const char *other)
{
    struct journal_entry entry = {op, .copy = copy, .state = target->now,
                                  .path = target->wanted->path, .other = other};
    if (copy && r->job->whose)
        entry.flags = r->job->whose(r->job->arg, entry.path);
    return journal_append(r->journal, &entry);
}

/* Read the target's state again, and enter it in the undo's own journal. */
static bool record_state(const struct restorer *r, struct target *target, uint64_t flags)
{
    return file_state_read(target->dir, target->name, &target->now) &&
           journal_append(r->journal,
                          &(struct journal_entry){OP_STATE, .flags = flags, .state = target->now});
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each missing folder */
static int open_folder(const char *path, bool create)
{
    int fd = file_open(path, O_PATH | O_DIRECTORY);
    if (fd >= 0 || errno != ENOENT || !create)
        return fd;
    OWNED char *above = path_parent(path);
    OWNED_FD parent = open_folder(above, true);
    return parent >= 0 && mkdirat(parent, path_base(path), 0777) == 0 ? open_folder(path, false)
                                                                      : -1;
}

/* Open the path's folder, and make it writable until target_close. The path need not exist. */
static bool target_open(struct target *target, const struct journal_entry *wanted, bool make_folder)
{
    OWNED char *parent = path_parent(wanted->path);
    struct stat st;
    *target =
        (struct target){wanted, path_base(wanted->path), .dir = open_folder(parent, make_folder)};
    if (target->dir < 0 || fstat(target->dir, &st) < 0)
        return false;
    if ((st.st_mode & S_IRWXU) != S_IRWXU && set_mode(target->dir, st.st_mode | S_IRWXU))
        target->dir_mode = st.st_mode;
    return file_state_read(target->dir, target->name, &target->now) || errno == ENOENT;
}

static void target_close(struct target *target)
{
    int error = errno;
    if (target->dir_mode)
        set_mode(target->dir, target->dir_mode);
    fd_drop(&target->dir);
    errno = error;
}

static int open_name(const struct target *target, int flags)
{
    return openat(target->dir, target->name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Store the present content of a regular file. Returns the copy's number, or 0. A hard link will do
 * for a file that is `being_removed`, unless another name could still be used to change it. */
static uint64_t keep_content(struct restorer *r, const struct target *target, bool being_removed)
{
    struct stat st;
    uint64_t number = ++r->last_copy;
    OWNED_FD fd = open_name(target, O_RDONLY | O_NONBLOCK);
    bool may_link = being_removed && (fd < 0 || (fstat(fd, &st) == 0 && st.st_nlink == 1));
    bool kept = (may_link && copy_link(r->folder, number, target->wanted->path, &target->now.id)) ||
                (fd >= 0 && copy_make(r->folder, number, fd));
    return kept ? number : 0;
}

/* Pass 1: remove what is at the path, unless it is a folder or a file that can stay. */
static bool remove_present(struct restorer *r, const struct journal_entry *wanted)
{
    OWNED_TARGET target = {.dir = -1};
    if (!target_open(&target, wanted, false)) /* without its folder, nothing is at the path */
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
    uint64_t mode = target.now.mode;
    if (!mode || (S_ISDIR(mode) && S_ISDIR(wanted->state.mode)) ||
        ((wanted->flags & ENTRY_IN_PLACE) && file_id_same(&target.now.id, &wanted->state.id)))
        return true;
    uint64_t copy = S_ISREG(mode) ? keep_content(r, &target, true) : 0;
    OWNED char *link_text = S_ISLNK(mode) ? file_read_link(wanted->path) : NULL;
    return (copy || !S_ISREG(mode)) && record(r, OP_REMOVE, &target, copy, link_text) &&
           unlinkat(target.dir, target.name, S_ISDIR(mode) ? AT_REMOVEDIR : 0) == 0;
}

/* A file that is made anew belongs to whoever runs undo. Under another owner or group than before,
 * a setuid or setgid bit would grant rights that the earlier file never had. */
static uint64_t safe_mode(const struct target *target)
{
    const struct journal_entry *wanted = target->wanted;
    struct stat st;
    bool known = (wanted->flags & ENTRY_HAS_OWNER) &&
                 fstatat(target->dir, target->name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    uint64_t unsafe = (known && st.st_uid == wanted->ticket >> 32 ? 0 : S_ISUID) |
                      (known && st.st_gid == (uint32_t)wanted->ticket ? 0 : S_ISGID);
    return S_ISREG(wanted->state.mode) ? wanted->state.mode & ~unsafe : wanted->state.mode;
}

static bool fill(const struct target *target, int from, int to)
{
    return copy_content(from, to) && fchmod(to, safe_mode(target) & ALLPERMS) == 0;
}

static bool rewrite_in_place(struct restorer *r, struct target *target)
{
    OWNED_FD from = copy_open(r->job->plan_folder, target->wanted->copy);
    OWNED_FD object = from < 0 ? -1 : open_name(target, O_PATH);
    if (object < 0 || !record(r, OP_CHMOD, target, 0, NULL) ||
        !set_mode(object, target->now.mode | S_IRUSR | S_IWUSR))
        return false;
    uint64_t copy = keep_content(r, target, false);
    if (!copy || !record(r, OP_WRITE, target, copy, NULL) || !record_state(r, target, ENTRY_OPEN))
        return false;
    OWNED_FD to = open_name(target, O_WRONLY | O_TRUNC);
    return to >= 0 && fill(target, from, to) && record_state(r, target, 0);
}

/* Remove what has just been made, after a failure. Returns false, and leaves errno alone. */
static bool remove_and_fail(struct restorer *r, const struct target *target)
{
    int error = errno;
    int flags = S_ISDIR(target->wanted->state.mode) ? AT_REMOVEDIR : 0;
    r->halted = unlinkat(target->dir, target->name, flags) < 0 && is_temporary(error);
    errno = error;
    return false;
}

static bool create_file(struct restorer *r, struct target *target)
{
    OWNED_FD from = copy_open(r->job->plan_folder, target->wanted->copy);
    OWNED_FD to = from < 0 ? -1 : open_name(target, O_WRONLY | O_CREAT | O_EXCL);
    if (to < 0)
        return false;
    if (!record_state(r, target, ENTRY_OPEN))
        return remove_and_fail(r, target);
    if (fill(target, from, to))
        return record_state(r, target, 0);
    /* Half a file could be mistaken for the whole, so it is removed. It is emptied first, because
     * on a full disk the journal may need the room. */
    int error = errno;
    if (ftruncate(to, 0) == 0 && record(r, OP_REMOVE, target, 0, NULL))
        remove_and_fail(r, target);
    errno = error;
    return false;
}

/* Pass 2: make the wanted file, folder, symlink or FIFO. */
static bool put_back(struct restorer *r, const struct journal_entry *wanted)
{
    OWNED_TARGET target = {.dir = -1};
    mode_t mode = (mode_t)wanted->state.mode;
    if (!mode)
        return true;
    /* After a fault, a missing folder may be one that the plan has yet to make, in its mode. */
    if (!target_open(&target, wanted, !r->faults))
        return false;
    if (target.now.mode && (wanted->flags & ENTRY_IN_PLACE))
        return !wanted->copy || rewrite_in_place(r, &target);
    if (S_ISDIR(target.now.mode) && S_ISDIR(mode))
        return true;
    if (!journal_append(r->journal, &(struct journal_entry){OP_CREATE, .path = wanted->path}))
        return false;
    if (S_ISREG(mode))
        return create_file(r, &target);
    bool made = S_ISDIR(mode)   ? mkdirat(target.dir, target.name, 0700) == 0
                : S_ISLNK(mode) ? symlinkat(wanted->other, target.dir, target.name) == 0
                                : mkfifoat(target.dir, target.name, 0600) == 0;
    return made && (record_state(r, &target, 0) || remove_and_fail(r, &target));
}

/* Pass 3: set the mode. It comes last, since a folder's mode may forbid entering the folder. */
static bool put_mode_back(struct restorer *r, const struct journal_entry *wanted)
{
    OWNED_TARGET target = {.dir = -1};
    if (!wanted->state.mode || !target_open(&target, wanted, false) ||
        ((target.now.mode ^ wanted->state.mode) & S_IFMT))
        return true; /* a path that is missing or of the wrong type was reported in pass 2 */
    uint64_t mode = safe_mode(&target);
    if (mode != wanted->state.mode) {
        r->left++;
        strv_add_owned(r->job->remarks,
                       xasprintf("left %s without its setuid or setgid bit: its content, owner "
                                 "or group may have changed; check them, then chmod %o",
                                 wanted->path, (unsigned)(wanted->state.mode & ALLPERMS)));
    }
    if (target.now.mode == mode)
        return true;
    OWNED_FD object = open_name(&target, O_PATH);
    return object >= 0 && record(r, OP_CHMOD, &target, 0, NULL) && set_mode(object, mode);
}

/* After a fault, an error that seems lasting may only follow from the fault. It is not reported,
 * since the next attempt will tell. */
static void report(struct restorer *r, const char *path, int error)
{
    if (is_temporary(error)) {
        if (!r->faults)
            r->first_fault = error;
        if (++r->faults <= FAULTS_NAMED_MAX)
            strv_add_owned(r->job->remarks,
                           xasprintf("cannot put back %s: %s", path, strerror(error)));
    } else if (!r->faults) {
        r->left++;
        strv_add_owned(r->job->remarks,
                       xasprintf("left %s: %s", path,
                                 error == ENOTEMPTY ? "it holds files that the agent did not make"
                                 : error == ELOOP   ? "a symlink is in the way"
                                                    : strerror(error)));
    }
}

static void run_passes(struct restorer *r, const struct journal_entries *plan,
                       enum resume_status *status)
{
    static const struct {
        bool (*run)(struct restorer *r, const struct journal_entry *wanted);
        bool deepest_first;
        enum resume_status up_to; /* the pass leaves out paths with a later status */
    } passes[] = {{remove_present, true, RESUME_TODO},
                  {put_back, false, RESUME_TODO},
                  {put_mode_back, true, RESUME_DONE}};
    for (size_t pass = 0; pass < COUNT(passes); pass++) {
        for (size_t nth = 0; nth < plan->count && !r->halted; nth++) {
            size_t i = passes[pass].deepest_first ? plan->count - 1 - nth : nth;
            if (status[i] > passes[pass].up_to || passes[pass].run(r, &plan->items[i]))
                continue;
            report(r, plan->items[i].path, errno);
            status[i] = RESUME_FAILED;
            if (!r->halted) /* an OP_CREATE that failed must not stay the last entry */
                (void)!journal_append(r->journal, &(struct journal_entry){.op = OP_STATE});
        }
    }
}

bool restore_run(const struct restore *restore, struct err *e)
{
    int folder = restore->folder;
    OWNED_ENTRIES plan = {0};
    if (!journal_read(restore->plan_folder, PLAN_FILE_NAME, &plan, e))
        return false;
    OWNED_FD journal = journal_create(folder, JOURNAL_NAME);
    struct restorer r = {restore, folder, .journal = journal};
    /* The copies are numbered from a large random start, to stay clear of the plan's copies and of
     * those of an earlier attempt. */
    if (journal < 0 || getrandom(&r.last_copy, sizeof r.last_copy, 0) < 0)
        return err_set(e, errno, "start the undo's own journal");
    r.last_copy = r.last_copy >> 2 | 1ULL << 62;

    OWNED enum resume_status *status = xcalloc(plan.count + 1, sizeof *status);
    if (restore->resuming && !resume_find_status(folder, journal, &plan, status, e))
        return false;
    for (size_t i = 0; i < plan.count; i++)
        if (status[i] == RESUME_CHANGED && ++r.left)
            strv_add_owned(restore->remarks,
                           xasprintf("left %s: " UNDO_CHANGED_OUTSIDE, plan.items[i].path));
    run_passes(&r, &plan, status);
    *restore->left += r.left;
    if (r.faults)
        return err_set(e, r.first_fault, "put back %zu path%s", r.faults, r.faults == 1 ? "" : "s");
    return plan_file_drop(restore->plan_folder, e);
}
