/* db/sql.h - the handle and the statement helpers, private to db/. */
#pragma once

#include <sqlite3.h>

#include "db/db.h"

enum {
    LOCK_WAIT_MS = 5000
};

struct prepared;

struct db {
    sqlite3 *handle;
    char *state_dir, *path, *kept_aside;
    enum db_mode mode;
    int64_t version;           /* of the schema, as schema_check last read it */
    struct prepared *prepared; /* by their text */
    bool corrupt, durable;
    int write_error; /* the last SQLITE_FULL, SQLITE_READONLY or SQLITE_CANTOPEN, or 0 */
    bool read_only;  /* attached so, to get round the obstacle */
    bool missing;    /* an empty database in memory stands in */
    char *lock_path; /* of the session that this handle began */
    int lock;
    int64_t *dead; /* sessions with no recorded end whose run is gone */
    size_t dead_count;
};

/* One use of a statement. Values are bound in order. The first error sticks and makes every later
 * step do nothing, so that only sql_end needs checking. */
struct sql {
    struct db *db;
    sqlite3_stmt *statement;
    int bound, column, result;
};

struct sql sql_start(struct db *db, const char *text);
void sql_int(struct sql *q, int64_t value);
void sql_id(struct sql *q, int64_t value);             /* 0 is NULL */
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

MUST_USE bool sql_script(struct db *db, const char *text, struct err *e);
MUST_USE bool sql_number(struct db *db, const char *text, int64_t *value, struct err *e);
/* Put an SQLite result into words that name the cause and the fix. Returns false. */
bool sql_fail(struct db *db, int result, struct err *e);
/* Adds dead(session), holds(needle, value...) and may_hold(needle, digest). */
MUST_USE bool sql_add_functions(struct db *db, struct err *e);
void sql_drop_prepared(struct db *db);

/* Fails for a database of a newer version or of another program. */
MUST_USE bool schema_check(struct db *db, struct err *e);
MUST_USE bool schema_upgrade(struct db *db, struct err *e);

/* Give a digest to each ended session that has none. Not within a transaction or a statement. */
void search_filter_build_missing(struct db *db);
/* may_hold: false only if no row of the digest's session holds the needle. */
void search_filter_may_hold(sqlite3_context *context, int count, sqlite3_value **values);

void corruption_mark(struct db *db);
/* Before the first statement. */
MUST_USE bool corruption_check_header(struct db *db, struct err *e);
/* Fails once the database's name leads to another file, or to none. */
MUST_USE bool corruption_check_moved(const struct db *db, struct err *e);
/* If it is marked. With the turn held and nothing attached. */
MUST_USE bool corruption_keep_aside(struct db *db, struct err *e);

/* Say who has the store locked. Returns false. */
bool lock_owner_report(const struct db *db, struct err *e);

/* The database's path with a suffix. */
char *db_path_with(const struct db *db, const char *suffix);
MUST_USE bool db_find_dead(struct db *db, struct err *e);
enum remember db_parse_remember(const char *word);
