/* db/sql.c - prepared statements, error messages, and the functions that our SQL calls. */
#include "db/sql.h"

#include "util/fd.h"

bool sql_fail(struct db *db, int result, struct err *e)
{
    result &= 0xff;
    bool by_system = db->handle && (result == SQLITE_IOERR || result == SQLITE_CANTOPEN);
    int cause = by_system ? sqlite3_system_errno(db->handle) : 0;
    if (cause == ENOSPC || cause == EDQUOT)
        result = SQLITE_FULL;
    else if (result == SQLITE_READONLY && db->read_only)
        result = db->write_error;

    switch (result) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        corruption_mark(db);
        return err_set(e, 0, "%s is damaged; the next run keeps it aside and starts a new one",
                       db->path);
    case SQLITE_BUSY:
        return lock_owner_report(db, e);
    case SQLITE_FULL:
        db->write_error = result;
        return err_set(e, 0, "%s cannot grow because the disk is full; free some space", db->path);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        if (fd_ran_out(cause) || cause == EIO)
            return err_set(e, cause, "open %s", db->path);
        db->write_error = result;
        /* When SQLite fails to create its journal it tries a plain open, and reports only the
         * ENOENT from that. If the folder is writable, permissions were not the cause. */
        if (cause == ENOENT && access(db->state_dir, W_OK) == 0)
            return err_set(e, 0,
                           "%s cannot get its journal; see whether the disk is full or faulty",
                           db->path);
        db->write_error = cause == ENOENT ? SQLITE_READONLY : result;
        return err_set(
            e, 0, "%s %s; make its folder and the files in it writable, or set XDG_STATE_HOME",
            db->path, db->write_error == SQLITE_READONLY ? "is read-only" : "cannot be opened");
    case SQLITE_IOERR:
        return err_set(e, 0, "%s cannot be read or written (%s); check the disk", db->path,
                       strerror(cause ? cause : EIO));
    default:
        return err_set(e, 0, "%s: %s", db->path,
                       result == SQLITE_ERROR ? sqlite3_errmsg(db->handle)
                                              : sqlite3_errstr(result));
    }
}

/* SQLite lists a connection's statements, and that list serves as the cache: a statement is
 * prepared once, and stays until the connection closes. */
struct sql sql_start(struct db *db, const char *text)
{
    struct sql q = {.db = db};
    while ((q.statement = sqlite3_next_stmt(db->handle, q.statement)))
        if (streq(sqlite3_sql(q.statement), text))
            return q;
    q.result = sqlite3_prepare_v2(db->handle, text, -1, &q.statement, NULL);
    return q;
}

void sql_int(struct sql *q, int64_t value)
{
    if (q->result == SQLITE_OK)
        q->result = sqlite3_bind_int64(q->statement, ++q->bound, value);
}

void sql_text(struct sql *q, const char *text)
{
    if (q->result == SQLITE_OK)
        q->result = sqlite3_bind_text(q->statement, ++q->bound, text, -1, SQLITE_STATIC);
}

void sql_list(struct sql *q, const struct strv *list)
{
    if (q->result != SQLITE_OK)
        return;
    struct buf bytes = {0};
    for (size_t i = 0; i < list->count; i++)
        buf_add(&bytes, list->items[i], strlen(list->items[i]) + 1);
    q->result = sqlite3_bind_blob64(q->statement, ++q->bound, bytes.data, bytes.len, free);
}

bool sql_row(struct sql *q)
{
    if (q->result == SQLITE_OK || q->result == SQLITE_ROW)
        q->result = sqlite3_step(q->statement);
    q->column = 0;
    return q->result == SQLITE_ROW;
}

int64_t sql_get_int(struct sql *q)
{
    return sqlite3_column_int64(q->statement, q->column++);
}

const char *sql_get_text(struct sql *q)
{
    return (const char *)sqlite3_column_text(q->statement, q->column++);
}

void sql_get_list(struct sql *q, struct strv *list)
{
    const char *bytes = sqlite3_column_blob(q->statement, q->column);
    size_t size = (size_t)sqlite3_column_bytes(q->statement, q->column++);
    for (size_t at = 0; at < size; at += strnlen(bytes + at, size - at) + 1)
        strv_add_owned(list, xstrndup(bytes + at, size - at));
}

bool sql_end(struct sql *q, struct err *e)
{
    bool ok = q->result == SQLITE_OK || q->result == SQLITE_ROW || q->result == SQLITE_DONE ||
              sql_fail(q->db, q->result, e);
    if (q->statement) {
        sqlite3_reset(q->statement);
        sqlite3_clear_bindings(q->statement);
    }
    return ok;
}

bool sql_run(struct sql *q, struct err *e)
{
    sql_row(q);
    return sql_end(q, e);
}

bool sql_run_for_id(struct db *db, const char *text, int64_t id, struct err *e)
{
    struct sql q = sql_start(db, text);
    sql_int(&q, id);
    return sql_run(&q, e);
}

bool sql_script(struct db *db, const char *text, struct err *e)
{
    int result = sqlite3_exec(db->handle, text, NULL, NULL, NULL);
    return result == SQLITE_OK || sql_fail(db, result, e);
}

bool sql_number(struct db *db, const char *text, int64_t *value, struct err *e)
{
    struct sql q = sql_start(db, text);
    *value = sql_row(&q) ? sql_get_int(&q) : 0;
    return sql_end(&q, e);
}

static void function_dead(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct db *db = sqlite3_user_data(context);
    int64_t session = sqlite3_value_int64(values[count - 1]);
    bool dead = false;
    for (size_t i = 0; i < db->dead_count && !dead; i++)
        dead = db->dead[i] == session;
    sqlite3_result_int(context, dead);
}

/* A stored list has a NUL after each word. It is searched as its words with spaces between. */
static bool value_holds(sqlite3_value *value, const char *needle)
{
    OWNED_BUF text = {0};
    const void *bytes = sqlite3_value_blob(value);
    if (!bytes)
        return false;
    buf_add(&text, bytes, (size_t)sqlite3_value_bytes(value));
    for (size_t i = 0; i < text.len; i++)
        if (!text.data[i])
            text.data[i] = ' ';
    return strcasestr(buf_str(&text), needle);
}

static void function_holds(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *needle = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    bool found = false;
    for (int i = 1; needle && i < count && !found; i++)
        found = value_holds(values[i], needle);
    sqlite3_result_int(context, found);
}

bool sql_add_functions(struct db *db, struct err *e)
{
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    int result =
        sqlite3_create_function(db->handle, "dead", 1, flags, db, function_dead, NULL, NULL);
    if (result == SQLITE_OK)
        result =
            sqlite3_create_function(db->handle, "holds", -1, flags, db, function_holds, NULL, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_create_function(db->handle, "may_hold", 2, flags, db,
                                         search_filter_may_hold, NULL, NULL);
    return result == SQLITE_OK || sql_fail(db, result, e);
}
