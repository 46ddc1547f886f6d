/* db/sql.h - the handle and the statement helpers, private to db/. */
#pragma once

#include <sqlite3.h>

#include "db/db.h"

enum {
    LOCK_WAIT_MS = 5000
};

struct db {
    sqlite3 *handle;
    char *state_dir, *path, *kept_aside;
    enum db_mode mode;
    int64_t version; /* of the schema, as schema_check last read it */
    /* Whether corruption was found, and whether commits are synced to the disk. */
    bool corrupt, durable;
    int write_error; /* the last SQLITE_FULL, SQLITE_READONLY or SQLITE_CANTOPEN, or 0 */
    bool read_only;  /* reopened read-only because of write_error */
    bool missing;    /* there is no database file, so an empty one in memory is used */
    char *lock_path; /* the lock file of the session that this handle began */
    int lock;
    int64_t *dead; /* sessions with no recorded end whose run is gone */
    size_t dead_count;
};

/* One use of a prepared statement. Values are bound in the order of the calls. After an error every
 * later step does nothing, so only the result of sql_end needs checking. */
struct sql {
    struct db *db;
    sqlite3_stmt *statement;
    int bound, column, result;
};

struct sql sql_start(struct db *db, const char *text);
void sql_int(struct sql *q, int64_t value);
void sql_text(struct sql *q, const char *text);        /* must last until sql_end */
void sql_list(struct sql *q, const struct strv *list); /* a blob of strings that each end in NUL */
bool sql_row(struct sql *q);
/* Columns are read in order. Text lasts until the next row. */
int64_t sql_get_int(struct sql *q);
const char *sql_get_text(struct sql *q);
void sql_get_list(struct sql *q, struct strv *list);
MUST_USE bool sql_end(struct sql *q, struct err *e);
/* Step once, then end. */
MUST_USE bool sql_run(struct sql *q, struct err *e);

/* Run a statement whose only parameter is `id`. */
MUST_USE bool sql_run_for_id(struct db *db, const char *text, int64_t id, struct err *e);
MUST_USE bool sql_script(struct db *db, const char *text, struct err *e);
MUST_USE bool sql_number(struct db *db, const char *text, int64_t *value, struct err *e);
/* Describe an SQLite error in words that name the cause and the fix. Corruption and write errors
 * are also noted in `db`. Returns false. */
bool sql_fail(struct db *db, int result, struct err *e);
/* Register three SQL functions. dead(session): whether the session is in db->dead. holds(needle,
 * value...): whether any value contains the needle, ignoring ASCII case. may_hold(needle, filter):
 * see search_filter_may_hold. */
MUST_USE bool sql_add_functions(struct db *db, struct err *e);

/* Read db->version. Fails for a database of a newer version or of another program. */
MUST_USE bool schema_check(struct db *db, struct err *e);
/* Apply the migrations that the database lacks, if any. Call schema_check first. */
MUST_USE bool schema_upgrade(struct db *db, struct err *e);
MUST_USE bool schema_add_branches(struct db *db, struct err *e);
bool schema_has_branches(struct db *db);

/* Build a search filter for each ended session that has none. Do not call this within a transaction
 * or a statement. */
void search_filter_build_missing(struct db *db);
/* The SQL function may_hold. It is false only if no decision of the filter's session contains the
 * needle. */
void search_filter_may_hold(sqlite3_context *context, int count, sqlite3_value **values);

/* Note that the database is corrupt, in `db` and in a marker file that the next run will find. */
void corruption_mark(struct db *db);
/* Check that the file looks like a database. Call this before the first statement. */
MUST_USE bool corruption_check_header(struct db *db, struct err *e);
/* Fails if the database's path has come to name another file, or none. */
MUST_USE bool corruption_check_moved(const struct db *db, struct err *e);
/* If the marker file exists, rename the database so that a new one can be made. Call this with the
 * state folder locked and no connection open. */
MUST_USE bool corruption_keep_aside(struct db *db, struct err *e);

/* Set an error that names the process which has the store locked. Returns false. */
bool lock_owner_report(const struct db *db, struct err *e);

/* The database's path followed by `suffix`. The caller frees it. */
char *db_path_with(const struct db *db, const char *suffix);
/* Fill in db->dead. */
MUST_USE bool db_find_dead(struct db *db, struct err *e);
enum remember db_parse_remember(const char *word);
