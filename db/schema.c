/* db/schema.c - the tables. To change them, add a migration: never edit one that was released. */
#include "db/sql.h"

#define APPLICATION_ID 0x61677375 /* "agsu" */

/* Entry N takes the schema from version N to N + 1. Times are milliseconds since the epoch. A BLOB
 * is a list of strings that each end in NUL. */
static const char *const migrations[] = {
    "CREATE TABLE sessions ("
    " id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " project TEXT NOT NULL, workspace TEXT NOT NULL, cwd TEXT, argv BLOB,"
    " started_ms INTEGER NOT NULL, ended_ms INTEGER, status INTEGER);"
    "CREATE INDEX sessions_project ON sessions (project);"
    "CREATE INDEX sessions_unended ON sessions (id) WHERE ended_ms IS NULL;"

    /* `verdict` is NULL while the question is open. `stake` is what is at risk. The columns from
     * `path` on hold the request that the policy was asked about. */
    "CREATE TABLE decisions ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions,"
    " ticket INTEGER, time_ms INTEGER NOT NULL, kind TEXT NOT NULL,"
    " asked INTEGER NOT NULL, flagged INTEGER NOT NULL, count INTEGER NOT NULL,"
    " verdict TEXT, decider TEXT, remember TEXT, message TEXT, killed INTEGER,"
    " waited_ms INTEGER, rule_id INTEGER,"
    " target TEXT, argv BLOB, cwd TEXT, rule TEXT, scope BLOB, summary TEXT, stake TEXT,"
    " path TEXT, invoked TEXT, exec_argv BLOB, host TEXT, port INTEGER, chain BLOB,"
    " known INTEGER, facts INTEGER);"
    /* Most rows are allowed, unflagged commands, which enter only the first two indexes. */
    "CREATE INDEX decisions_session ON decisions (session);"
    "CREATE INDEX decisions_time ON decisions (time_ms);"
    "CREATE INDEX decisions_flagged ON decisions (session, kind) WHERE flagged;"
    "CREATE INDEX decisions_asked ON decisions (session) WHERE asked;"
    "CREATE INDEX decisions_stopped ON decisions (verdict, session) WHERE verdict IS NOT 'allow';"
    "CREATE UNIQUE INDEX decisions_ticket ON decisions (session, ticket) WHERE ticket IS NOT NULL;"

    "CREATE TABLE rules ("
    " id INTEGER PRIMARY KEY AUTOINCREMENT, remember TEXT NOT NULL,"
    " session INTEGER NOT NULL REFERENCES sessions, text TEXT NOT NULL, time_ms INTEGER NOT NULL);"
    "CREATE INDEX rules_session ON rules (session);",

    "CREATE TABLE trusted ("
    " workspace TEXT PRIMARY KEY, project TEXT NOT NULL, text TEXT NOT NULL,"
    " time_ms INTEGER NOT NULL);",

    /* NULL until one of the row's connections has ended. */
    "ALTER TABLE decisions ADD COLUMN sent INTEGER;"
    "ALTER TABLE decisions ADD COLUMN received INTEGER;"
    "ALTER TABLE decisions ADD COLUMN duration_ms INTEGER;",

    "CREATE TABLE digests (session INTEGER PRIMARY KEY REFERENCES sessions, bits BLOB NOT NULL);",
};

/* A table that an older release can do without is made at first need, and is no new version. That
 * release can then go on using the store. */
bool schema_add_branches(struct db *db, struct err *e)
{
    return schema_has_branches(db) ||
           sql_script(db,
                      "CREATE TABLE IF NOT EXISTS branches (session INTEGER PRIMARY KEY REFERENCES "
                      "sessions, branch TEXT NOT NULL)",
                      e);
}

bool schema_has_branches(struct db *db)
{
    return sqlite3_table_column_metadata(db->handle, NULL, "branches", NULL, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

bool schema_check(struct db *db, struct err *e)
{
    /* Read the version first. Another run may be creating the store, and sets both numbers in one
     * commit: in the other order we could see a version without an application id. */
    int64_t application = 0;
    if (!sql_number(db, "PRAGMA user_version", &db->version, e) ||
        !sql_number(db, "PRAGMA application_id", &application, e))
        return false;
    if (db->version > (int64_t)COUNT(migrations))
        return err_set(e, 0,
                       "%s was written by a newer agentsup (schema %lld; this one knows %zu); "
                       "upgrade agentsup, or set XDG_STATE_HOME to another folder",
                       db->path, (long long)db->version, COUNT(migrations));
    if (db->version < 0 || (application != APPLICATION_ID && (application || db->version)))
        return err_set(e, 0, "%s belongs to another program; move it away", db->path);
    return true;
}

static bool migrate(struct db *db, struct err *e)
{
    if (!schema_check(db, e))
        return false;
    for (size_t i = (size_t)db->version; i < COUNT(migrations); i++)
        if (!sql_script(db, migrations[i], e))
            return false;
    OWNED char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu",
                                  APPLICATION_ID, COUNT(migrations));
    return sql_script(db, stamp, e);
}

bool schema_upgrade(struct db *db, struct err *e)
{
    if (db->version == (int64_t)COUNT(migrations))
        return true;
    return sql_script(db, "PRAGMA journal_mode = WAL", e) && db_begin(db, false, e) &&
           db_finish(db, migrate(db, e), e);
}
