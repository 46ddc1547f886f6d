/* supervisor/cli/cmd_prune.c - `agentsup prune`: drop the recordings and undo copies of old
 * sessions. Promises: it removes only sessions/ID of sessions that have ended, and follows no
 * symlink. It leaves copies that an undo or a diff is using or has yet to put back. A folder is
 *           renamed before it is emptied, so that undo never meets half of one. */
#include "supervisor/log/prune.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/undo/plan_file.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)
#define KEPT_MS (30 * DAY_MS)
#define KEPT_BYTES ((int64_t)5 << 30)
#define DEPTH_MAX 256
#define DOOMED ".pruned"

struct stored {
    char name[DB_NAME_LENGTH + 1];
    int64_t ended_ms, bytes;
    bool running;
};

struct prune {
    int64_t before_ms, bytes_most;
    const char *spared;
    bool dry_run, json, quiet;

    int folder;
    struct stored *stored;
    size_t count, dropped, for_size;
    int64_t kept, freed;
};

static struct short_text size_text(int64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    struct short_text stamp;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT(units); unit++)
        value /= 1024;
    snprintf(stamp.text, sizeof stamp.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return stamp;
}

/* ---- Trees ---- */

static bool list_names(int folder, struct strv *names)
{
    OWNED_FD fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        return false;
    fd_take(&fd);
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            strv_add(names, entry->d_name);
    closedir(dir);
    return true;
}

/* Add up the sizes of the files, and perhaps remove them. False leaves the cause in errno. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool walk_tree(int parent, const char *name, int depth, bool remove, int64_t *bytes)
{
    struct stat st;
    if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(st.st_mode)) {
        *bytes += S_ISREG(st.st_mode) ? st.st_size : 0;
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

/* ---- What is stored ---- */

/* What follows a session's id at the start of the name, or NULL. */
static const char *after_id(const char *name)
{
    return strspn(name, "0123456789abcdef") == DB_NAME_LENGTH ? name + DB_NAME_LENGTH : NULL;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct stored *)a)->name, ((const struct stored *)b)->name);
}

static int by_age(const void *a, const void *b)
{
    int64_t x = ((const struct stored *)a)->ended_ms, y = ((const struct stored *)b)->ended_ms;
    return x == y ? by_name(a, b) : (x > y) - (x < y);
}

static void note_session(void *arg, const struct db_session *session)
{
    struct prune *prune = arg;
    struct stored key = {0};
    memcpy(key.name, session->name, sizeof key.name);
    struct stored *stored = bsearch(&key, prune->stored, prune->count, sizeof key, by_name);
    if (!stored)
        return;
    stored->running = session->running;
    stored->ended_ms = session->ended_ms;
}

/* For a run that outlived its database. In doubt, it lives. */
static bool holds_lock(const char *state_dir, const char *name)
{
    OWNED char *folder = db_running_folder(state_dir);
    OWNED char *path = xasprintf("%s/%s.lock", folder, name);
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno != ENOENT : flock(fd, LOCK_SH | LOCK_NB) < 0;
}

/* A folder that the database does not know is as old as its last change. */
static bool take_stock(struct prune *prune, struct db *db, const struct strv *names, struct err *e)
{
    prune->stored = xcalloc(names->count + 1, sizeof *prune->stored);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *rest = after_id(name);
        struct stat st;
        if (!rest || *rest || fstatat(prune->folder, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        struct stored *stored = &prune->stored[prune->count++];
        memcpy(stored->name, name, sizeof stored->name);
        stored->ended_ms = (int64_t)st.st_mtime * 1000;
    }
    qsort(prune->stored, prune->count, sizeof *prune->stored, by_name);
    if (!db_sessions(db, 0, note_session, prune, e))
        return false;
    qsort(prune->stored, prune->count, sizeof *prune->stored, by_age);
    return true;
}

/* ---- Dropping ---- */

static void print_dropped(const struct prune *prune, const struct stored *stored, const char *why)
{
    if (prune->json)
        output_json(json_pack("{ss so sI ss sb}", "session", stored->name, "ended",
                              output_json_time(stored->ended_ms), "bytes",
                              (json_int_t)stored->bytes, "reason", why, "dropped",
                              !prune->dry_run));
    else if (!prune->quiet)
        printf("%s  ended %s  %10s  past the %s limit\n", stored->name,
               output_local_time(stored->ended_ms).text, size_text(stored->bytes).text, why);
}

/* Why the session's copies must stay, or NULL. Then *lock keeps undo and diff out. */
static const char *claim_copies(const struct prune *prune, const char *name, int *lock)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    OWNED_FD session = openat(prune->folder, name, flags);
    *lock = session < 0 ? -1 : openat(session, "undo", flags);
    if (*lock < 0)
        return NULL;
    if (flock(*lock, LOCK_EX | LOCK_NB) < 0)
        return "an undo or a diff is using its copies";
    return undo_plan_exists(*lock)
               ? "it is an unfinished undo; `agentsup undo` says how to finish it"
               : NULL;
}

static bool drop(struct prune *prune, const struct stored *stored, bool old, struct err *e)
{
    OWNED char *doomed = xasprintf("%s" DOOMED, stored->name);
    OWNED_FD lock = -1;
    const char *needed = claim_copies(prune, stored->name, &lock);
    if (needed && !prune->quiet)
        say("session %s stays: %s", stored->name, needed);
    if (needed)
        return true;
    if (!prune->dry_run && (renameat(prune->folder, stored->name, prune->folder, doomed) < 0 ||
                            !walk_tree(prune->folder, doomed, 0, true, &(int64_t){0})))
        return err_set(e, errno, "remove the files of session %s", stored->name);
    prune->dropped++;
    prune->for_size += !old;
    prune->freed += stored->bytes;
    prune->kept -= stored->bytes;
    print_dropped(prune, stored, old ? "age" : "size");
    return true;
}

/* What an interrupted clean-up left behind. */
static bool finish_doomed(struct prune *prune, const struct strv *names, struct err *e)
{
    bool ok = true;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *rest = after_id(name);
        if (rest && streq(rest, DOOMED) &&
            !walk_tree(prune->folder, name, 0, !prune->dry_run, &prune->freed))
            ok = err_set(e, errno, "remove sessions/%s from the state folder", name);
    }
    return ok;
}

/* One folder that cannot be removed does not keep the others. */
static bool drop_due(struct prune *prune, const char *state_dir, struct err *e)
{
    bool ok = true;
    for (size_t i = 0; i < prune->count; i++) {
        struct stored *stored = &prune->stored[i];
        stored->running |= holds_lock(state_dir, stored->name);
        if (!stored->running && !walk_tree(prune->folder, stored->name, 0, false, &stored->bytes))
            ok = err_set(e, errno, "measure the files of session %s", stored->name);
        prune->kept += stored->bytes;
    }
    for (size_t i = 0; i < prune->count; i++) {
        const struct stored *stored = &prune->stored[i];
        bool old = stored->ended_ms <= prune->before_ms;
        if (stored->running || (prune->spared && streq(stored->name, prune->spared)))
            continue;
        if (old || (prune->kept > prune->bytes_most && stored->bytes))
            ok &= drop(prune, stored, old, e);
    }
    return ok;
}

static bool prune_store(struct prune *prune, struct db *db, const char *state_dir, struct err *e)
{
    OWNED char *path = path_join(state_dir, "sessions");
    OWNED_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    OWNED_STRV names = {0};
    if (folder < 0 && errno == ENOENT)
        return true;
    if (folder < 0 && (errno == ENOTDIR || errno == ELOOP))
        return err_set(e, 0, "%s is a link or a file, so nothing in it is pruned", path);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (prune->quiet) /* the end of a run waits for nobody */
            return true;
        say("waiting for another prune to end");
    }
    if (folder < 0 || flock(folder, LOCK_EX) < 0 || !list_names(folder, &names))
        return err_set(e, errno, "read %s", path);
    prune->folder = folder;
    bool finished = finish_doomed(prune, &names, e);
    bool ok = take_stock(prune, db, &names, e) && drop_due(prune, state_dir, e);
    free(TAKE(prune->stored));
    return ok && finished;
}

/* The day is claimed first, so that a clean-up that fails does not slow down every run. */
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
    struct prune prune = {now_ms - KEPT_MS, KEPT_BYTES, session, .quiet = true};
    struct err e;
    struct db *db = db_open(state_dir, DB_INSPECT, &e);
    if (db && !prune_store(&prune, db, state_dir, &e))
        say("clean up old sessions: %s", e.text);
    db_close(db);
    if (prune.for_size)
        say("recordings and undo copies passed %s, so those of the %zu oldest session%s were "
            "dropped, freeing %s",
            size_text(KEPT_BYTES).text, prune.dropped, prune.dropped == 1 ? "" : "s",
            size_text(prune.freed).text);
}

/* ---- The subcommand ---- */

static bool prune_now(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct prune *prune = arg;
    bool ok = prune_store(prune, db, project->state_dir, e);
    if (!prune->json)
        printf("%s %s from %zu session%s, keeping %s\n", prune->dry_run ? "Would free" : "Freed",
               size_text(prune->freed).text, prune->dropped, prune->dropped == 1 ? "" : "s",
               size_text(prune->kept).text);
    return ok;
}

int cli_prune(int argc, char **argv)
{
    const char *age = NULL, *dry_run = NULL, *json = NULL;
    const struct flag flags[] = {
        {"--older-than", "WHEN", "an age such as 12h or 7d, or a date; 30d by default", &age},
        {"--dry-run", NULL, "only say what would go", &dry_run},
        {"--json", NULL, "one object a line", &json},
    };
    const struct syntax syntax = {
        "prune [OPTION...]",
        "Drop the recordings and undo copies of sessions that ended long ago, and then of the\n"
        "oldest until 5 GiB are left. The log and remembered rules stay.",
        flags, COUNT(flags), 0};
    int status = STATUS_OK;
    if (!args_parse(&syntax, argc, argv, NULL, &status))
        return status;
    int64_t now_ms = clock_wall_ms();
    struct prune prune = {now_ms - KEPT_MS, KEPT_BYTES, .dry_run = dry_run, .json = json};
    if (age && !args_parse_time(age, now_ms, &prune.before_ms)) {
        say("--older-than takes an age such as 12h or 7d, or a date such as 2030-01-31, not '%s'",
            age);
        return STATUS_USAGE;
    }
    return cli_with_store(prune_now, &prune);
}
