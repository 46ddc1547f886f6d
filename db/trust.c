/* db/trust.c - the project policy files that the person has accepted, byte for byte.
 * Only the newest text is kept for a workspace. So once a permission has been taken out, putting
 * the older file back does not bring the permission back. */
#include "db/sql.h"
#include "util/clock.h"

bool db_trust_find(struct db *db, const char *project, const char *workspace, char **text,
                   struct err *e)
{
    struct sql q = sql_start(db, "SELECT text FROM trusted WHERE project = ?"
                                 " ORDER BY workspace = ? DESC, time_ms DESC LIMIT 1");
    sql_text(&q, project);
    sql_text(&q, workspace);
    *text = sql_row(&q) ? xstrdup(sql_get_text(&q)) : NULL;
    return sql_end(&q, e);
}

bool db_trust_set(struct db *db, const char *project, const char *workspace, const char *text,
                  struct err *e)
{
    struct sql q = sql_start(
        db, "REPLACE INTO trusted (workspace, project, text, time_ms) VALUES (?, ?, ?, ?)");
    sql_text(&q, workspace);
    sql_text(&q, project);
    sql_text(&q, text);
    sql_int(&q, clock_wall_ms());
    return sql_run(&q, e);
}

bool db_trust_forget(struct db *db, const char *project, struct err *e)
{
    struct sql q = sql_start(db, "DELETE FROM trusted WHERE project = ?");
    sql_text(&q, project);
    return sql_run(&q, e);
}
