/* db/corruption.c - notice that the database is corrupt or gone, and move a corrupt one aside. */
#include <stdio.h>
#include <sys/stat.h>

#include "db/sql.h"
#include "util/fd.h"

/* The suffix of an empty marker file beside the database. It tells later runs that a process found
 * corruption. */
#define CORRUPTION_MARK "-damaged"

static bool has_moved(const struct db *db)
{
    int moved = 0;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

bool corruption_check_moved(const struct db *db, struct err *e)
{
    return !has_moved(db) ||
           err_set(e, 0, "%s was removed or replaced while in use; start agentsup again", db->path);
}

void corruption_mark(struct db *db)
{
    db->corrupt = true;
    /* Leave no marker if the path now names a new database. Nor for a read-only connection, which
     * may take no locks and so mistake another process's writing for corruption. */
    if (has_moved(db) || db->read_only)
        return;
    OWNED char *mark = db_path_with(db, CORRUPTION_MARK);
    mknod(mark, S_IFREG | 0600, 0);
}

bool db_is_corrupt(const struct db *db)
{
    return db->corrupt;
}

const char *db_kept_aside(const struct db *db)
{
    return db->kept_aside;
}

/* SQLite would miss two kinds of corruption: it takes the header from the WAL if the WAL has a
 * copy, and it deletes the WAL of an empty database. The file is read through SQLite's own
 * descriptor, because closing a second one would drop this process's locks. */
bool corruption_check_header(struct db *db, struct err *e)
{
    static const char magic[] = "SQLite format 3";
    char found[sizeof magic];
    sqlite3_file *file = NULL;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods)
        return true;
    int result = file->pMethods->xRead(file, found, sizeof found, 0);
    if (result == SQLITE_OK)
        return memcmp(found, magic, sizeof magic) == 0 || sql_fail(db, SQLITE_NOTADB, e);
    if (result != SQLITE_IOERR_SHORT_READ)
        return err_set(e, errno, "read %s", db->path);
    struct stat status;
    OWNED char *wal = db_path_with(db, "-wal");
    return stat(wal, &status) < 0 || status.st_size == 0 || sql_fail(db, SQLITE_CORRUPT, e);
}

/* The new name is made from the marker's time, so that an interrupted move resumes with the same
 * name. */
bool corruption_keep_aside(struct db *db, struct err *e)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    OWNED char *mark = db_path_with(db, CORRUPTION_MARK);
    struct stat status;
    if (stat(mark, &status) < 0)
        return true;
    if (access(db->path, F_OK) == 0) {
        long long time_ms = status.st_mtim.tv_sec * 1000LL + status.st_mtim.tv_nsec / 1000000;
        do {
            free(db->kept_aside);
            db->kept_aside = xasprintf("%s.corrupt-%lld", db->path, time_ms++);
        } while (access(db->kept_aside, F_OK) == 0);
    }
    for (size_t i = 0; db->kept_aside && i < COUNT(suffixes); i++) {
        OWNED char *from = db_path_with(db, suffixes[i]);
        OWNED char *to = xasprintf("%s%s", db->kept_aside, suffixes[i]);
        /* After an interruption, a reader may have left a new, empty WAL. */
        if ((access(to, F_OK) == 0 ? unlink(from) : rename(from, to)) < 0 && errno != ENOENT)
            return err_set(e, errno, "move the damaged %s aside", from);
    }
    return unlink(mark) == 0 || err_set(e, errno, "remove %s", mark);
}
