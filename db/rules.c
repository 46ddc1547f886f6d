/* db/rules.c - remembered rules. A rule's project is that of the session which made it. */
#include "db/sql.h"
#include "util/clock.h"

/* An SQL condition: whether the rule r applies to the session ?1. */
#define APPLIES                                                                                    \
    "(r.remember = 'global' OR r.session = ?1 OR (r.remember = 'project' AND"                      \
    " (SELECT project FROM sessions WHERE id = r.session) ="                                       \
    " (SELECT project FROM sessions WHERE id = ?1)))"

enum remember db_parse_remember(const char *word)
{
    for (enum remember value = REMEMBER_SESSION; word && value <= REMEMBER_GLOBAL; value++)
        if (streq(word, remember_names[value]))
            return value;
    return REMEMBER_NOT;
}

bool db_rule_add(struct db *db, struct db_rule *rule, struct err *e)
{
    static const char *const steps[] = {
        "DELETE FROM rules AS r WHERE remember = ?2 AND text = ?3 AND time_ms <= ?4 AND " APPLIES,
        "INSERT INTO rules (session, remember, text, time_ms) VALUES (?, ?, ?, ?)",
    };
    rule->time_ms = clock_wall_ms();
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct sql q = sql_start(db, steps[i]);
        sql_int(&q, rule->session);
        sql_text(&q, remember_names[rule->remember]);
        sql_text(&q, rule->text);
        sql_int(&q, rule->time_ms);
        if (!sql_run(&q, e))
            return false;
    }
    rule->id = sqlite3_last_insert_rowid(db->handle);
    return true;
}

bool db_rule_forget(struct db *db, int64_t id, bool *found, struct err *e)
{
    if (!sql_run_for_id(db, "DELETE FROM rules WHERE id = ?", id, e))
        return false;
    *found = sqlite3_changes(db->handle) > 0;
    return true;
}

bool db_rules(struct db *db, int64_t session, db_rule_fn *each, void *arg, struct err *e)
{
    /* If the database was replaced, `forget` would change the new one and these rules would stay in
     * force. So fail instead of listing them. */
    if (!corruption_check_moved(db, e))
        return false;
    struct sql q = sql_start(
        db, "SELECT r.id, remember, session, name, project, workspace, text, time_ms"
            " FROM rules r CROSS JOIN sessions s ON s.id = r.session"
            " WHERE CASE ?1 WHEN 0 THEN remember != 'session' OR NOT dead(session) ELSE " APPLIES
            " END ORDER BY r.id");
    sql_int(&q, session);
    while (sql_row(&q)) {
        struct db_rule rule = {.id = sql_get_int(&q)};
        rule.remember = db_parse_remember(sql_get_text(&q));
        rule.session = sql_get_int(&q);
        rule.session_name = sql_get_text(&q);
        rule.project = sql_get_text(&q);
        rule.workspace = sql_get_text(&q);
        rule.text = sql_get_text(&q);
        rule.time_ms = sql_get_int(&q);
        if (rule.remember != REMEMBER_NOT && rule.text)
            each(arg, &rule);
    }
    return sql_end(&q, e);
}

void db_rules_abandon(struct db *db)
{
    sqlite3_interrupt(db->handle);
}

bool db_rules_exceed(struct db *db, int64_t count, bool *more, struct err *e)
{
    struct sql q = sql_start(db, "SELECT 1 FROM rules LIMIT 1 OFFSET ?");
    sql_int(&q, count);
    *more = sql_row(&q);
    return sql_end(&q, e);
}

bool db_rule_behind(struct db *db, const struct db_decision *row, int64_t *id, char **text,
                    struct err *e)
{
    const char *line = row->verdict.by == BY_REMEMBERED ? row->subject.rule : NULL;
    *id = 0;
    *text = NULL;
    if (!line && !row->verdict.rule_id)
        return true;
    struct sql q = sql_start(
        db, "SELECT id, text FROM rules r WHERE (remember != 'session' OR NOT dead(session)) AND"
            " (id = ?2 OR (instr(char(10) || text || char(10), char(10) || ?3 || char(10))"
            " AND " APPLIES ")) ORDER BY id DESC LIMIT 1");
    sql_int(&q, row->session);
    sql_int(&q, row->verdict.rule_id);
    sql_text(&q, line);
    if (sql_row(&q)) {
        *id = sql_get_int(&q);
        *text = xstrdup(sql_get_text(&q));
    }
    return sql_end(&q, e);
}
