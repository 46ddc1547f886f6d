/* db/sessions.c - the table of sessions, and whether the run behind each is still alive.
 * A run takes a flock on a file of its own before its row exists. The kernel releases the lock
 * however the run ends, and unlike a pid a lock cannot come to mean another process. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "db/sql.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define NAME_DIGITS "0123456789abcdef"

/* The time of session s's last decision, or of its start. A killed session is taken to have ended
 * then. */
#define LAST_SEEN                                                                                  \
    "coalesce((SELECT time_ms FROM decisions WHERE session = s.id ORDER BY id DESC LIMIT 1),"      \
    " started_ms)"

char *db_running_folder(const char *state_dir)
{
    return path_join(state_dir, "running");
}

static char *running_file(const struct db *db, const char *name, const char *suffix)
{
    OWNED char *folder = db_running_folder(db->state_dir);
    return xasprintf("%s/%s.%s", folder, name, suffix);
}

/* Whether the session's lock is free or its file gone. After any other error it counts as alive. */
static bool is_dead(const struct db *db, const char *name)
{
    OWNED char *path = running_file(db, name, "lock");
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno == ENOENT : flock(fd, LOCK_SH | LOCK_NB) == 0;
}

bool db_find_dead(struct db *db, struct err *e)
{
    db->dead_count = 0;
    struct sql q = sql_start(db, "SELECT id, name FROM sessions WHERE ended_ms IS NULL");
    while (sql_row(&q)) {
        int64_t id = sql_get_int(&q);
        const char *name = sql_get_text(&q);
        if (!name || strchr(name, '/') || !is_dead(db, name))
            continue;
        db->dead = xreallocarray(db->dead, db->dead_count + 1, sizeof *db->dead);
        db->dead[db->dead_count++] = id;
    }
    return sql_end(&q, e);
}

/* Withdraw a session's open questions, and delete the rules that were remembered for it alone. The
 * session's end must already be recorded. */
static bool close_records(struct db *db, int64_t session, struct err *e)
{
    static const char withdraw[] =
        "UPDATE decisions INDEXED BY decisions_stopped"
        " SET verdict = 'withdrawn', waited_ms = max(0,"
        "  (SELECT ended_ms FROM sessions WHERE id = ?1) - time_ms)"
        " WHERE verdict IS NOT 'allow' AND verdict IS NULL AND session = ?1";
    static const char forget[] = "DELETE FROM rules WHERE session = ? AND remember = 'session'";
    return sql_run_for_id(db, withdraw, session, e) && sql_run_for_id(db, forget, session, e);
}

bool db_session_end(struct db *db, int64_t session, int status, struct err *e)
{
    struct sql q = sql_start(db, "UPDATE sessions SET ended_ms = ?, status = ? WHERE id = ?");
    sql_int(&q, clock_wall_ms());
    sql_int(&q, status);
    sql_int(&q, session);
    return sql_run(&q, e) && close_records(db, session, e);
}

/* Remove the locks and sockets of dead runs. This lists the folder, not the table, because a run
 * can be killed before it has a row or after its row is closed. Call it within a transaction, so
 * that no other run is between creating its file and locking it. */
static void remove_stale_files(const struct db *db)
{
    OWNED char *path = db_running_folder(db->state_dir);
    OWNED_DIR *folder = opendir(path);
    for (const struct dirent *entry; (entry = folders_next(folder));) {
        OWNED char *name = xstrndup(entry->d_name, DB_NAME_LENGTH);
        if (strspn(name, NAME_DIGITS) == DB_NAME_LENGTH && is_dead(db, name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
}

static bool close_killed_sessions(struct db *db, struct err *e)
{
    static const char end[] = "UPDATE sessions AS s SET ended_ms = " LAST_SEEN " WHERE id = ?";
    if (!db_find_dead(db, e))
        return false;
    remove_stale_files(db);
    for (size_t i = 0; i < db->dead_count; i++)
        if (!sql_run_for_id(db, end, db->dead[i], e) || !close_records(db, db->dead[i], e))
            return false;
    return true;
}

static bool choose_and_lock_name(struct db *db, char name[static DB_NAME_LENGTH + 1], struct err *e)
{
    unsigned char random[DB_NAME_LENGTH];
    if (getrandom(random, sizeof random, 0) != (ssize_t)sizeof random)
        return err_set(e, errno, "choose a session id");
    for (size_t i = 0; i < sizeof random; i++)
        name[i] = NAME_DIGITS[random[i] % 16];
    name[DB_NAME_LENGTH] = '\0';

    OWNED char *folder = db_running_folder(db->state_dir);
    if (mkdir(folder, 0700) < 0 && errno != EEXIST)
        return err_set(e, errno, "create %s", folder);
    db->lock_path = running_file(db, name, "lock");
    db->lock = open(db->lock_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (db->lock < 0 || flock(db->lock, LOCK_EX | LOCK_NB) < 0)
        return err_set(e, errno, "create %s", db->lock_path);
    return true;
}

bool db_session_set_branch(struct db *db, int64_t session, const char *branch, struct err *e)
{
    if (!branch)
        return !schema_has_branches(db) ||
               sql_run_for_id(db, "DELETE FROM branches WHERE session = ?", session, e);
    if (!schema_add_branches(db, e))
        return false;
    struct sql q = sql_start(db, "REPLACE INTO branches VALUES (?, ?)");
    sql_int(&q, session);
    sql_text(&q, branch);
    return sql_run(&q, e);
}

static bool add_session(struct db *db, struct db_session *session, struct err *e)
{
    session->started_ms = clock_wall_ms();
    struct sql q = sql_start(db, "INSERT INTO sessions (name, project, workspace, cwd, argv,"
                                 " started_ms) VALUES (?, ?, ?, ?, ?, ?)");
    sql_text(&q, session->name);
    sql_text(&q, session->project);
    sql_text(&q, session->workspace);
    sql_text(&q, session->cwd);
    sql_list(&q, &session->argv);
    sql_int(&q, session->started_ms);
    if (!sql_run(&q, e))
        return false;
    session->id = sqlite3_last_insert_rowid(db->handle);
    return !session->branch || db_session_set_branch(db, session->id, session->branch, e);
}

bool db_session_begin(struct db *db, struct db_session *session, struct err *e)
{
    return db_begin(db, false, e) &&
           db_finish(db,
                     close_killed_sessions(db, e) && choose_and_lock_name(db, session->name, e) &&
                         add_session(db, session, e),
                     e);
}

bool db_session_find(struct db *db, const char *word, const char *project, int64_t *id,
                     struct err *e)
{
    bool last = streq(word, "last");
    struct sql q = sql_start(
        db, last ? "SELECT id FROM sessions WHERE project = ? ORDER BY id DESC LIMIT 1"
                 : "SELECT id FROM sessions WHERE name >= ?1 AND name < ?1 || 'g' AND ?1 != ''"
                   " AND substr(name, 1, length(?1)) = ?1 LIMIT 2");
    sql_text(&q, last ? project : word);
    int matches = 0;
    for (; sql_row(&q); matches++)
        *id = sql_get_int(&q);
    if (!sql_end(&q, e))
        return false;
    if (matches > 1)
        return err_set(e, 0, "several sessions begin with '%s'; `agentsup sessions` lists them",
                       word);
    if (matches == 1)
        return true;
    if (last)
        err_format(e, 0, "nothing has run in this project yet; `agentsup sessions` lists all runs");
    else
        err_format(e, 0, "no session '%s'; `agentsup sessions` lists them", word);
    e->code = ENOENT;
    return false;
}

bool db_sessions_page(struct db *db, int64_t low, int64_t high, int64_t most, const char *grep,
                      db_session_fn *each, void *arg, struct err *e)
{
    if (grep)
        search_filter_build_missing(db);
    OWNED char *text = xasprintf(
        "SELECT id, name, project, workspace, cwd, %s, argv, started_ms,"
        " coalesce(ended_ms, CASE WHEN dead(id) THEN " LAST_SEEN " END), coalesce(status, -1),"
        " (SELECT count(*) FROM decisions INDEXED BY decisions_asked"
        "  WHERE asked AND session = s.id),"
        " (SELECT count(*) FROM decisions INDEXED BY decisions_stopped"
        "  WHERE verdict IS NOT 'allow' AND verdict = 'deny' AND session = s.id)"
        " FROM sessions s WHERE id IN (SELECT id FROM sessions p WHERE id BETWEEN ?1 AND ?2"
        "  AND (?3 IS NULL OR holds(?3, name, workspace, argv) OR"
        "   may_hold(?3, (SELECT bits FROM digests WHERE session = p.id)) AND EXISTS"
        "   (SELECT 1 FROM decisions d INDEXED BY decisions_session WHERE session = p.id"
        "    AND holds(?3, target, d.argv, rule, message)))"
        "  ORDER BY id %s LIMIT abs(?4)) ORDER BY id",
        schema_has_branches(db) ? "(SELECT branch FROM branches WHERE session = s.id)" : "NULL",
        most < 0 ? "ASC" : "DESC");
    struct sql q = sql_start(db, text);
    sql_int(&q, low);
    sql_int(&q, high);
    sql_text(&q, grep);
    sql_int(&q, most);
    while (sql_row(&q)) {
        struct db_session session = {.id = sql_get_int(&q)};
        snprintf(session.name, sizeof session.name, "%s", sql_get_text(&q));
        session.project = sql_get_text(&q);
        session.workspace = sql_get_text(&q);
        session.cwd = sql_get_text(&q);
        session.branch = sql_get_text(&q);
        sql_get_list(&q, &session.argv);
        session.started_ms = sql_get_int(&q);
        session.ended_ms = sql_get_int(&q);
        session.running = !session.ended_ms;
        session.status = (int)sql_get_int(&q);
        session.asked = sql_get_int(&q);
        session.denied = sql_get_int(&q);
        each(arg, &session);
        strv_free(&session.argv);
    }
    return sql_end(&q, e);
}

bool db_sessions(struct db *db, int64_t only, db_session_fn *each, void *arg, struct err *e)
{
    return db_sessions_page(db, only, only ? only : INT64_MAX, INT64_MAX, NULL, each, arg, e);
}
