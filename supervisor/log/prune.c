#include "supervisor/log/prune.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"
#include "util/text.h"

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)
#define BYTES_MAX ((int64_t)5 << 30)
#define DEPTH_MAX 256
#define PRUNED_SUFFIX ".pruned" /* marks a folder that is being emptied */

/* The contents of sessions/. */
struct session_folders {
    int fd;
    struct stored_session *items;
    size_t count;
};

static bool list_names(int folder, struct strv *names)
{
    OWNED_FD fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (dir)
        fd_take(&fd);
    for (const struct dirent *entry; (entry = folders_next(dir));)
        strv_add(names, entry->d_name);
    return dir;
}

/* Add the sizes of the files in a tree to *bytes, and with `remove` delete the tree. Every name is
 * looked up from its folder's descriptor and no symlink is followed, so the walk cannot leave the
 * tree. False leaves the cause in errno. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool walk_tree(int parent, const char *name, int depth, bool remove, int64_t *bytes)
{
    struct stat st;
    if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(st.st_mode)) {
        /* A copy, which is named by a number, keeps the holes of its file. */
        bool has_holes = !name[strspn(name, "0123456789abcdef")] && st.st_blocks * 512 < st.st_size;
        *bytes += !S_ISREG(st.st_mode) ? 0 : has_holes ? st.st_blocks * 512 : st.st_size;
        return !remove || unlinkat(parent, name, 0) == 0;
    }
    if (depth > DEPTH_MAX) {
        errno = ELOOP;
        return false;
    }
    if (remove && (st.st_mode & S_IRWXU) != S_IRWXU &&
        fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    OWNED_FD folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    OWNED_STRV names = {0};
    if (folder < 0 || !list_names(folder, &names))
        return !remove;
    for (size_t i = 0; i < names.count; i++)
        if (!walk_tree(folder, names.items[i], depth + 1, remove, bytes))
            return false;
    return !remove || unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool prune_tree(int parent, const char *name, bool remove, int64_t *bytes)
{
    return walk_tree(parent, name, 0, remove, bytes);
}

/* If `name` begins with a session's id, the rest of it. Otherwise NULL. */
static const char *after_session_id(const char *name)
{
    return strspn(name, "0123456789abcdef") == DB_NAME_LENGTH ? name + DB_NAME_LENGTH : NULL;
}

/* A struct stored_session begins with its name, so either argument may be a bare name too. */
static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int by_age(const void *a, const void *b)
{
    int64_t x = ((const struct stored_session *)a)->ended_ms,
            y = ((const struct stored_session *)b)->ended_ms;
    return x == y ? by_name(a, b) : (x > y) - (x < y);
}

static void note_session(void *arg, const struct db_session *session)
{
    const struct session_folders *folders = arg;
    struct stored_session *stored =
        bsearch(session->name, folders->items, folders->count, sizeof *stored, by_name);
    if (!stored)
        return;
    stored->id = session->id;
    stored->running = session->running;
    stored->ended_ms = session->ended_ms;
}

/* A run whose database was replaced is unknown to the new one, but still holds its lock. If the
 * lock cannot be examined, the run counts as alive. */
static bool holds_lock(const char *state_dir, const char *name)
{
    OWNED char *folder = db_running_folder(state_dir);
    OWNED char *path = xasprintf("%s/%s.lock", folder, name);
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno != ENOENT : flock(fd, LOCK_SH | LOCK_NB) < 0;
}

/* Fill in the sessions among `names`, oldest first. A session that the database does not know is
 * as old as the last change to its folder. */
static bool find_sessions(struct session_folders *folders, struct db *db, const struct strv *names,
                          struct err *e)
{
    folders->items = xcalloc(names->count + 1, sizeof *folders->items);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *rest = after_session_id(name);
        struct stat st;
        if (!rest || *rest || fstatat(folders->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        struct stored_session *stored = &folders->items[folders->count++];
        memcpy(stored->name, name, sizeof stored->name);
        stored->ended_ms = (int64_t)st.st_mtime * 1000;
    }
    qsort(folders->items, folders->count, sizeof *folders->items, by_name);
    if (!db_sessions(db, 0, note_session, folders, e))
        return false;
    qsort(folders->items, folders->count, sizeof *folders->items, by_age);
    return true;
}

/* Lock the session's undo copies, so that no undo or diff can start on them while *lock is open.
 * Returns NULL if they may be dropped, and otherwise the reason to keep them. */
static const char *lock_copies(int sessions, const char *name, int *lock)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    OWNED_FD session = openat(sessions, name, flags);
    *lock = session < 0 ? -1 : openat(session, "undo", flags);
    if (*lock < 0)
        return NULL;
    if (flock(*lock, LOCK_EX | LOCK_NB) < 0)
        return "an undo or a diff is using its copies";
    return faccessat(*lock, PRUNE_UNDO_PLAN, F_OK, 0) == 0
               ? "it is an unfinished undo; `agentsup undo` says how to finish it"
               : NULL;
}

static bool drop(struct prune *prune, int sessions, const struct stored_session *stored, bool old,
                 struct err *e)
{
    OWNED char *renamed = xasprintf("%s" PRUNED_SUFFIX, stored->name);
    OWNED_FD lock = -1;
    const char *reason_to_keep = lock_copies(sessions, stored->name, &lock);
    if (reason_to_keep && prune->on_drop)
        say("session %s stays: %s", stored->name, reason_to_keep);
    if (reason_to_keep)
        return true;
    if (!prune->dry_run && (renameat(sessions, stored->name, sessions, renamed) < 0 ||
                            !walk_tree(sessions, renamed, 0, true, &(int64_t){0})))
        return err_set(e, errno, "remove the files of session %s", stored->name);
    prune->dropped++;
    prune->dropped_for_size += !old;
    if (!old && stored->deleted_unasked)
        say("%s session %s for size, with the only copies of files that it deleted without asking",
            prune->dry_run ? "would drop" : "dropped", stored->name);
    prune->freed += stored->bytes;
    prune->kept -= stored->bytes;
    if (prune->on_drop)
        prune->on_drop(prune, stored, old ? "age" : "size");
    return true;
}

static void note_delete(void *stored, const struct db_decision *row)
{
    ((struct stored_session *)stored)->deleted_unasked |= !row->asked;
}

static bool drop_due(struct prune *prune, struct db *db, const struct session_folders *folders,
                     const char *state_dir, struct err *e)
{
    bool ok = true;
    for (size_t i = 0; i < folders->count; i++) {
        struct stored_session *stored = &folders->items[i];
        stored->running |= holds_lock(state_dir, stored->name);
        if (!stored->running && !walk_tree(folders->fd, stored->name, 0, false, &stored->bytes))
            ok = err_set(e, errno, "measure the files of session %s", stored->name);
        prune->kept += stored->bytes;
    }
    /* Nobody may know yet that a file went without a question, so such copies wait for round 1. */
    for (int round = 0; round < 2; round++) {
        for (struct stored_session *stored = folders->items;
             stored < folders->items + folders->count; stored++) {
            bool old = stored->ended_ms <= prune->before_ms;
            if (stored->running || (prune->spared && streq(stored->name, prune->spared)) ||
                !(old || (prune->kept > BYTES_MAX && stored->bytes)))
                continue;
            struct db_filter deletes = {
                .session = stored->id, .kind = "delete", .verdict = "allow"};
            if (round == 0 && !old && stored->id)
                ok &= db_decisions(db, &deletes, note_delete, stored, e);
            if (stored->deleted_unasked == (round == 1))
                ok &= drop(prune, folders->fd, stored, old, e);
        }
    }
    return ok;
}

bool prune_store(struct prune *prune, struct db *db, const char *state_dir, struct err *e)
{
    OWNED char *path = path_join(state_dir, "sessions");
    OWNED_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    OWNED_STRV names = {0};
    if (folder < 0 && errno == ENOENT)
        return true;
    if (folder < 0 && (errno == ENOTDIR || errno == ELOOP))
        return err_set(e, 0, "%s is a link or a file, so nothing in it is pruned", path);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (!prune->on_drop)
            return true;
        say("waiting for another prune to end");
    }
    if (folder < 0 || flock(folder, LOCK_EX) < 0 || !list_names(folder, &names))
        return err_set(e, errno, "read %s", path);

    /* First remove the folders that an interrupted prune had renamed but not emptied. */
    bool finished = true;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *rest = after_session_id(name);
        if (rest && streq(rest, PRUNED_SUFFIX) &&
            !walk_tree(folder, name, 0, !prune->dry_run, &prune->freed))
            finished = err_set(e, errno, "remove sessions/%s from the state folder", name);
    }
    struct session_folders folders = {.fd = folder};
    bool ok = find_sessions(&folders, db, &names, e) && drop_due(prune, db, &folders, state_dir, e);
    free(folders.items);
    return ok && finished;
}

/* Whether today's prune is still to do. It is marked as done before it starts, so that a prune that
 * keeps failing does not slow down every run. */
static bool claim_day(const char *state_dir, int64_t now_ms)
{
    OWNED char *path = path_join(state_dir, "last-prune");
    struct stat st;
    if (lstat(path, &st) == 0 && llabs(now_ms - (int64_t)st.st_mtime * 1000) < DAY_MS)
        return false;
    OWNED_FD fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    return fd >= 0 && futimens(fd, NULL) == 0;
}

void prune_daily(const char *state_dir, const char *session)
{
    int64_t now_ms = clock_wall_ms();
    if (!claim_day(state_dir, now_ms))
        return;
    struct prune prune = {now_ms - PRUNE_AGE_MS, .spared = session};
    struct err e;
    struct db *db = db_open(state_dir, DB_INSPECT, &e);
    if (db && !prune_store(&prune, db, state_dir, &e))
        say("clean up old sessions: %s", e.text);
    db_close(db);
    if (prune.dropped_for_size)
        say("recordings and undo copies passed %s, so those of %zu old session%s were "
            "dropped, freeing %s",
            text_size(BYTES_MAX, SIZE_BINARY).text, prune.dropped, prune.dropped == 1 ? "" : "s",
            text_size(prune.freed, SIZE_BINARY).text);
}
