/* db/open.c - creating, opening and closing the database, and transactions. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "db/sql.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

enum {
    /* A run checkpoints on closing only if the write-ahead log (WAL) is larger than this. A
     * checkpoint costs several syncs, but the next run has to read whatever WAL is left. */
    WAL_KEPT_BYTES = 1 << 20,
    LOCK_RETRY_MS = 2,
};

char *db_path_with(const struct db *db, const char *suffix)
{
    return xasprintf("%s%s", db->path, suffix);
}

/* Lock the state folder, so that one process at a time creates, upgrades or replaces the database.
 * SQLite's own locks are not enough: switching a new file to WAL does not wait for them. The lock
 * lasts until *dir is closed, which the caller must do even on failure. */
static bool lock_state_dir(const struct db *db, int *dir, struct err *e)
{
    *dir = open(db->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*dir < 0)
        return err_set(e, errno, "open %s", db->state_dir);
    int64_t deadline = clock_steady_ms() + (int64_t)2 * LOCK_WAIT_MS;
    while (flock(*dir, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return err_set(e, errno, "lock %s", db->state_dir);
        if (clock_steady_ms() > deadline)
            return lock_owner_report(db, e);
        sqlite3_sleep(LOCK_RETRY_MS);
    }
    return true;
}

static bool make_private(const struct db *db, int dir, struct err *e)
{
    struct stat status;
    if (fstat(dir, &status) < 0)
        return err_set(e, errno, "examine %s", db->state_dir);
    if (status.st_uid != geteuid())
        return err_set(e, 0, "%s belongs to another user; set XDG_STATE_HOME to a folder of yours",
                       db->state_dir);
    if ((status.st_mode & 077) && fchmod(dir, status.st_mode & 0700) < 0)
        return err_set(e, errno, "make %s private", db->state_dir);
    return true;
}

static bool open_connection(struct db *db, const char *path, struct err *e)
{
    int flags = db->read_only ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READWRITE;
    int result = sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (result != SQLITE_OK)
        return sql_fail(db, result, e);
    sqlite3_busy_timeout(db->handle, LOCK_WAIT_MS);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return corruption_check_header(db, e) && sql_add_functions(db, e) && schema_check(db, e) &&
           sql_script(db, "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY", e);
}

static void close_connection(struct db *db)
{
    for (sqlite3_stmt *cached; db->handle && (cached = sqlite3_next_stmt(db->handle, NULL));)
        sqlite3_finalize(cached);
    sqlite3_close(TAKE(db->handle));
}

static bool create_and_connect(struct db *db, struct err *e)
{
    if (!corruption_keep_aside(db, e))
        return false;
    /* Create the file here, because SQLite would let the umask choose its mode. SQLite's other
     * files copy the mode of this one. */
    if (mknod(db->path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
        return err_set(e, errno, "create %s (XDG_STATE_HOME chooses another place)", db->path);
    return open_connection(db, db->path, e) && schema_upgrade(db, e);
}

static bool open_for_run(struct db *db, struct err *e)
{
    if (!folders_make(db->state_dir))
        return err_set(e, errno, "create %s (XDG_STATE_HOME chooses another place)", db->state_dir);
    OWNED_FD locked_dir = -1;
    if (!lock_state_dir(db, &locked_dir, e) || !make_private(db, locked_dir, e))
        return false;
    if (create_and_connect(db, e))
        return true;
    if (!db->corrupt || db->kept_aside)
        return false;
    close_connection(db);
    db->corrupt = false;
    return create_and_connect(db, e);
}

/* For a store that cannot be written. Even a reader needs an index of the WAL, which SQLite
 * normally builds in a file; readonly_shm lets it use memory. With no WAL at all, immutable reads
 * the database file alone. */
static bool reopen_read_only(struct db *db, struct err *e)
{
    OWNED char *wal = db_path_with(db, "-wal");
    OWNED_BUF uri = {0};
    buf_puts(&uri, "file:");
    for (const char *at = db->path; *at; at++)
        buf_printf(&uri, "%%%02x", (unsigned char)*at);
    buf_puts(&uri, access(wal, F_OK) == 0 ? "?readonly_shm=1" : "?immutable=1");
    close_connection(db);
    db->read_only = true;
    return open_connection(db, uri.data, e);
}

static bool open_to_inspect(struct db *db, struct err *e)
{
    db->missing = access(db->path, F_OK) < 0 && errno == ENOENT;
    if (db->missing)
        return open_connection(db, ":memory:", e) && schema_upgrade(db, e);
    OWNED_FD locked_dir = -1;
    return lock_state_dir(db, &locked_dir, e) &&
           (open_connection(db, db->path, e) || (db->write_error && reopen_read_only(db, e))) &&
           schema_upgrade(db, e) && db_find_dead(db, e);
}

bool db_refresh(struct db *db, struct err *e)
{
    if (!db->missing || access(db->path, F_OK) < 0)
        return corruption_check_moved(db, e) && db_find_dead(db, e);
    close_connection(db);
    return open_to_inspect(db, e);
}

struct db *db_open(const char *state_dir, enum db_mode mode, struct err *e)
{
    struct db *db = xcalloc(1, sizeof *db);
    db->state_dir = xstrdup(state_dir);
    db->path = path_join(state_dir, DB_FILE);
    db->mode = mode;
    db->lock = -1;
    if (mode == DB_RUN ? open_for_run(db, e) : open_to_inspect(db, e))
        return db;
    close_connection(db);
    db_close(db);
    return NULL;
}

static bool wants_checkpoint(struct db *db)
{
    struct stat status;
    struct err ignored;
    OWNED char *wal = db_path_with(db, "-wal");
    return db->mode == DB_RUN && !db->corrupt && stat(wal, &status) == 0 &&
           status.st_size > WAL_KEPT_BYTES && schema_check(db, &ignored);
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db->handle && wants_checkpoint(db))
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    close_connection(db);
    if (db->lock >= 0)
        unlink(db->lock_path);
    fd_drop(&db->lock);
    free(db->lock_path);
    free(db->dead);
    free(db->kept_aside);
    free(db->path);
    free(db->state_dir);
    free(db);
}

bool db_begin(struct db *db, bool durable, struct err *e)
{
    if (durable != db->durable &&
        !sql_script(db, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL", e))
        return false;
    db->durable = durable;
    if (!sql_script(db, "BEGIN IMMEDIATE", e))
        return false;
    /* A newer agentsup may have upgraded the store since it was opened. */
    return (corruption_check_moved(db, e) && schema_check(db, e)) || db_finish(db, false, e);
}

bool db_finish(struct db *db, bool ok, struct err *e)
{
    if (ok && sql_script(db, "COMMIT", e))
        return true;
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
