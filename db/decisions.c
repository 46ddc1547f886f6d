/* db/decisions.c - writing and searching the log. */
#include "db/sql.h"
#include "policy/policy.h"
#include "util/buf.h"

#define VERDICT_COLUMNS "verdict, decider, remember, message, killed, waited_ms, rule_id"
#define VERDICT_VALUES "?, ?, ?, ?, ?, ?, nullif(?, 0)"
#define OTHER_COLUMNS                                                                              \
    "session, ticket, time_ms, asked, flagged, count, summary, stake, kind, target, argv, cwd,"    \
    " rule, scope, path, invoked, exec_argv, host, port, chain, known, facts"
#define THIS_ROW " WHERE session = ? AND ticket = ?"

static void bind_verdict(struct sql *q, const struct db_decision *row)
{
    const struct db_verdict *verdict = &row->verdict;
    bool decided = !row->open && verdict->result != DECISION_WITHDRAWN;
    sql_text(q, row->open ? NULL : decision_result_names[verdict->result]);
    sql_text(q, decided ? decider_names[verdict->by] : NULL);
    sql_text(q, remember_names[verdict->remember]);
    sql_text(q, verdict->message);
    sql_int(q, verdict->killed);
    sql_int(q, verdict->waited_ms);
    sql_int(q, verdict->rule_id);
}

static void bind_subject(struct sql *q, const struct subject *subject)
{
    const struct request *request = &subject->request;
    sql_text(q, kind_name(subject->kind));
    sql_text(q, subject->target);
    sql_list(q, &subject->argv);
    sql_text(q, subject->cwd);
    sql_text(q, subject->rule);
    sql_list(q, &subject->scope);
    sql_text(q, request->path);
    sql_text(q, request->invoked);
    sql_list(q, &request->argv);
    sql_text(q, request->host);
    sql_int(q, request->port);
    sql_list(q, &request->chain);
    sql_int(q, request->known);
    sql_int(q, request->facts);
}

bool db_decision_add(struct db *db, struct db_decision *row, struct err *e)
{
    struct sql q = sql_start(db, "INSERT INTO decisions (" VERDICT_COLUMNS ", " OTHER_COLUMNS ")"
                                 " VALUES (" VERDICT_VALUES ", ?, nullif(?, 0), ?, ?, ?, ?, ?, ?,"
                                 " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    bind_verdict(&q, row);
    sql_int(&q, row->session);
    sql_int(&q, (int64_t)row->ticket);
    sql_int(&q, row->time_ms);
    sql_int(&q, row->asked);
    /* Only an exec that was allowed without a question may be unflagged. choose_source relies on
     * that when it picks the index of flagged rows. */
    sql_int(&q, row->flagged || row->asked || row->subject.kind != KIND_EXEC ||
                    row->verdict.result != DECISION_ALLOW);
    sql_int(&q, row->count);
    sql_text(&q, row->summary);
    sql_text(&q, row->at_risk);
    bind_subject(&q, &row->subject);
    if (!sql_run(&q, e))
        return false;
    row->id = sqlite3_last_insert_rowid(db->handle);
    return true;
}

static bool update(struct sql *q, const struct db_decision *row, struct err *e)
{
    sql_int(q, row->session);
    sql_int(q, (int64_t)row->ticket);
    return sql_run(q, e);
}

bool db_decision_close(struct db *db, struct db_decision *row, struct err *e)
{
    struct sql q = sql_start(db, "UPDATE decisions SET (" VERDICT_COLUMNS ") ="
                                 " (" VERDICT_VALUES "), rule = coalesce(?, rule)" THIS_ROW);
    bind_verdict(&q, row);
    sql_text(&q, row->subject.rule);
    return update(&q, row, e);
}

bool db_decision_reword(struct db *db, struct db_decision *row, struct err *e)
{
    struct sql q = sql_start(db, "UPDATE decisions SET summary = ?, stake = ?" THIS_ROW);
    sql_text(&q, row->summary);
    sql_text(&q, row->at_risk);
    return update(&q, row, e);
}

bool db_decision_count(struct db *db, struct db_decision *row, struct err *e)
{
    struct sql q = sql_start(db, "UPDATE decisions SET count = ?" THIS_ROW);
    sql_int(&q, row->count);
    return update(&q, row, e);
}

bool db_decision_traffic(struct db *db, struct db_decision *row, struct err *e)
{
    struct sql q = sql_start(db, "UPDATE decisions SET sent = coalesce(sent, 0) + ?,"
                                 " received = coalesce(received, 0) + ?,"
                                 " duration_ms = coalesce(duration_ms, 0) + ?" THIS_ROW);
    sql_int(&q, row->traffic.sent);
    sql_int(&q, row->traffic.received);
    sql_int(&q, row->traffic.duration_ms);
    return update(&q, row, e);
}

void db_decision_free(struct db_decision *row)
{
    subject_free(&row->subject);
    free(row->summary);
    free(row->at_risk);
    free(row->verdict.message);
}

static void read_verdict(struct sql *q, struct db_decision *row)
{
    struct db_verdict *verdict = &row->verdict;
    const char *result = sql_get_text(q), *by = sql_get_text(q);
    verdict->result = DECISION_WITHDRAWN;
    for (enum decision_result value = DECISION_ALLOW; result && value < DECISION_WITHDRAWN; value++)
        if (streq(result, decision_result_names[value]))
            verdict->result = value;
    verdict->by = BY_ERROR;
    for (enum decider value = BY_PERSON; by && value < BY_ERROR; value++)
        if (streq(by, decider_names[value]))
            verdict->by = value;
    verdict->remember = db_parse_remember(sql_get_text(q));
    verdict->message = xstrdup(sql_get_text(q));
    verdict->killed = sql_get_int(q);
    verdict->waited_ms = sql_get_int(q);
    verdict->rule_id = sql_get_int(q);
}

static bool read_subject(struct sql *q, struct subject *subject)
{
    struct request *request = &subject->request;
    const char *kind = sql_get_text(q);
    if (!kind || !kind_from_log(kind, &subject->kind))
        return false;
    request->kind = subject->kind;
    subject->target = xstrdup(sql_get_text(q));
    sql_get_list(q, &subject->argv);
    subject->cwd = xstrdup(sql_get_text(q));
    subject->rule = xstrdup(sql_get_text(q));
    sql_get_list(q, &subject->scope);
    request->path = xstrdup(sql_get_text(q));
    request->invoked = xstrdup(sql_get_text(q));
    sql_get_list(q, &request->argv);
    request->host = xstrdup(sql_get_text(q));
    request->port = (uint16_t)sql_get_int(q);
    sql_get_list(q, &request->chain);
    request->known = (unsigned)sql_get_int(q);
    request->facts = (unsigned)sql_get_int(q);
    return true;
}

static bool read_row(struct sql *q, struct db_decision *row)
{
    row->id = sql_get_int(q);
    row->session_name = sql_get_text(q);
    row->open = sql_get_int(q);
    row->traffic.measured = sql_get_int(q);
    row->traffic.sent = sql_get_int(q);
    row->traffic.received = sql_get_int(q);
    row->traffic.duration_ms = sql_get_int(q);
    read_verdict(q, row);
    row->session = sql_get_int(q);
    row->ticket = (uint64_t)sql_get_int(q);
    row->time_ms = sql_get_int(q);
    row->asked = sql_get_int(q);
    row->flagged = sql_get_int(q);
    row->count = sql_get_int(q);
    row->summary = xstrdup(sql_get_text(q));
    row->at_risk = xstrdup(sql_get_text(q));
    return read_subject(q, &row->subject);
}

static bool searches_every_session(const struct db_filter *filter)
{
    return filter->grep && !filter->id && !filter->after_id && !filter->session &&
           !filter->since_ms;
}

/* The index to search, with the start of a WHERE clause. The store keeps no statistics for SQLite's
 * planner, so the narrowest index is named here. A partial index also needs its condition
 * repeated. */
static const char *choose_source(const struct db_filter *filter)
{
    bool stopped = filter->verdict && !streq(filter->verdict, "allow");
    bool flagged = filter->flagged || (filter->kind && !streq(filter->kind, "exec"));
    if (filter->id || (filter->after_id && !filter->first && filter->state != DB_OPEN))
        return "NOT INDEXED WHERE 1";
    if (filter->state == DB_OPEN)
        return "INDEXED BY decisions_stopped WHERE verdict IS NOT 'allow'";
    if (filter->since_ms && !filter->session)
        return "INDEXED BY decisions_time WHERE 1";
    if (filter->asked)
        return "INDEXED BY decisions_asked WHERE asked";
    if (stopped)
        return "INDEXED BY decisions_stopped WHERE verdict IS NOT 'allow'";
    if (flagged)
        return "INDEXED BY decisions_flagged WHERE flagged";
    if (filter->session || searches_every_session(filter))
        return "INDEXED BY decisions_session WHERE 1";
    return "NOT INDEXED WHERE 1";
}

#define IS_OPEN "(verdict IS NULL AND NOT dead(session))"
#define HOLDS "holds(?8, target, argv, rule, message)"

static char *build_search(const struct db_filter *filter)
{
    const struct {
        bool wanted;
        const char *condition;
    } conditions[] = {
        {filter->id, "id = ?1"},
        {filter->after_id, "id > ?2"},
        {filter->before_id, "id < ?9"},
        {filter->session, "session = ?3"},
        {filter->since_ms, "time_ms >= ?4"},
        {filter->project, "session IN (SELECT id FROM sessions WHERE project = ?5)"},
        {searches_every_session(filter),
         "session IN (SELECT s.id FROM sessions s LEFT JOIN digests g"
         " ON g.session = s.id WHERE may_hold(?8, bits))"},
        {filter->kind, "kind = ?6"},
        {filter->verdict, "(verdict = ?7 OR (verdict IS NULL AND"
                          " (?7 = 'withdrawn' OR NOT dead(session))))"},
        {filter->asked, "asked"},
        {filter->flagged, "flagged"},
        {filter->state == DB_OPEN, IS_OPEN},
        {filter->state == DB_DECIDED, "NOT " IS_OPEN},
        /* The answer to an open question can bring a message that matches. */
        {filter->grep, filter->state == DB_EITHER ? "(" IS_OPEN " OR " HOLDS ")" : HOLDS},
    };
    struct buf text = {0};
    buf_printf(&text,
               "SELECT id, (SELECT name FROM sessions s WHERE s.id = session), " IS_OPEN
               ", sent IS NOT NULL, sent, received, duration_ms"
               ", " VERDICT_COLUMNS ", " OTHER_COLUMNS " FROM decisions"
               " WHERE id IN (SELECT id FROM decisions %s",
               choose_source(filter));
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (conditions[i].wanted)
            buf_printf(&text, " AND %s", conditions[i].condition);
    if (filter->last || filter->first)
        buf_puts(&text, filter->last ? " ORDER BY id DESC" : " ORDER BY id");
    buf_puts(&text, " LIMIT ?10) ORDER BY id");
    return buf_take(&text);
}

bool db_decisions(struct db *db, const struct db_filter *filter, db_decision_fn *each, void *arg,
                  struct err *e)
{
    if (searches_every_session(filter))
        search_filter_build_missing(db);
    OWNED char *text = build_search(filter);
    struct sql q = sql_start(db, text);
    sql_int(&q, filter->id);
    sql_int(&q, filter->after_id);
    sql_int(&q, filter->session);
    sql_int(&q, filter->since_ms);
    sql_text(&q, filter->project);
    sql_text(&q, filter->kind);
    sql_text(&q, filter->verdict);
    sql_text(&q, filter->grep);
    sql_int(&q, filter->before_id);
    int64_t most = filter->last ? filter->last : filter->first;
    sql_int(&q, most ? most : -1);
    while (sql_row(&q)) {
        struct db_decision row = {0};
        if (read_row(&q, &row))
            each(arg, &row);
        else
            q.result = SQLITE_MISMATCH;
        db_decision_free(&row);
    }
    return sql_end(&q, e);
}

bool db_decisions_end(struct db *db, int64_t *id, struct err *e)
{
    return sql_number(db, "SELECT max(id) FROM decisions", id, e);
}
