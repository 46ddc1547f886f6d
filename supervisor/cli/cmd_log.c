/* supervisor/cli/cmd_log.c - `agentsup log`: list decisions, and with --follow wait for more. */
#include <errno.h>
#include <stdio.h>

#include "policy/pattern/wrappers.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "util/clock.h"

struct log {
    const char *session, *json, *asked, *all, *since, *follow; /* from the command line */
    struct db_filter filter;
    struct db *db;
    int64_t shown_session; /* the session whose rows are being shown */
    char *workspace;       /* that session's workspace */
    bool running;
    int64_t *open; /* the ids of questions that had no answer yet when --follow passed them */
    size_t open_count;
};

static json_t *traffic_json(const struct db_decision *row, int64_t amount)
{
    return row->traffic.measured ? json_integer(amount) : json_null();
}

static void print_json(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    const struct db_verdict *verdict = &row->verdict;
    const char *by = verdict->result == DECISION_WITHDRAWN ? NULL : decider_names[verdict->by];
    output_json(json_pack(
        "{sI so so ss so so so ss sb so so so so so sI sI so so so so sb}", "id",
        (json_int_t)row->id, "session", output_json_string(row->session_name), "time",
        output_json_time(row->time_ms), "kind", kind_name(subject->kind), "target",
        output_json_string(subject->target), "argv", output_json_strings(&subject->argv), "cwd",
        output_json_string(subject->cwd), "verdict", decision_result_names[verdict->result],
        "asked", row->asked, "by", output_json_string(by), "rule",
        output_json_string(subject->rule), "scope", output_json_strings(&subject->scope),
        "remember", output_json_string(remember_names[verdict->remember]), "message",
        output_json_string(verdict->message), "count", (json_int_t)row->count, "waited_ms",
        (json_int_t)verdict->waited_ms, "bytes_sent", traffic_json(row, row->traffic.sent),
        "bytes_received", traffic_json(row, row->traffic.received), "duration_ms",
        traffic_json(row, row->traffic.duration_ms), "chain",
        output_json_strings(&subject->request.chain), "shell", subject_is_from_shell(subject)));
}

static void print_heading(void *arg, const struct db_session *session)
{
    struct log *log = arg;
    OWNED char *command = text_command(&session->argv);
    output_escaped(log->shown_session ? "\nSession " : "Session ", session->name, "");
    output_escaped(" in ", session->workspace, "");
    output_escaped(": ", command, "\n");
    log->shown_session = session->id;
    free(log->workspace);
    log->workspace = xstrdup(session->workspace);
}

static void print_plain(struct log *log, const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    const struct db_verdict *verdict = &row->verdict;
    struct err e;
    if (log->shown_session != row->session &&
        !db_sessions(log->db, row->session, print_heading, log, &e))
        say("%s", e.text);
    printf("%5lld  %s  %-9s %-11s %-9s", (long long)row->id, output_local_time(row->time_ms).text,
           decision_result_names[verdict->result], output_decider(row), kind_name(subject->kind));
    OWNED char *unflagged =
        row->flagged || subject->kind != KIND_EXEC ? NULL : wrappers_show(&subject->argv);
    output_escaped(" ", unflagged ? unflagged : output_target(subject, log->workspace), "");
    if (row->count > 1)
        printf("  x%lld", (long long)row->count);
    if (row->traffic.measured) {
        OWNED char *traffic = output_traffic(&row->traffic);
        printf("  %s", traffic);
    }
    if (subject->kind != KIND_EXEC && subject->argv.count) {
        OWNED char *command = wrappers_show(&subject->argv);
        output_escaped("  (", command, ")");
    }
    if (subject_is_from_shell(subject))
        fputs("  [your shell]", stdout);
    if (verdict->remember != REMEMBER_NOT)
        printf("  [remembered: %s]", remember_names[verdict->remember]);
    if (verdict->result == DECISION_DENY && !row->asked && subject->rule)
        output_escaped("  [", subject->rule, "]");
    if (verdict->killed)
        fputs("  [killed]", stdout);
    if (verdict->message)
        output_escaped("  \"", verdict->message, "\"");
    putchar('\n');
}

static void on_row(void *arg, const struct db_decision *row)
{
    struct log *log = arg;
    if (row->id > log->filter.after_id)
        log->filter.after_id = row->id;
    if (row->open) {
        log->open = xreallocarray(log->open, log->open_count + 1, sizeof *log->open);
        log->open[log->open_count++] = row->id;
    } else if (log->json) {
        print_json(row);
    } else {
        print_plain(log, row);
    }
}

static void note_running(void *arg, const struct db_session *session)
{
    ((struct log *)arg)->running = session->running;
}

/* Print the questions that have been answered since the last call, and then the new rows. */
static bool catch_up(struct log *log, struct err *e)
{
    OWNED int64_t *open = TAKE(log->open);
    size_t open_count = log->open_count;
    log->open_count = 0;
    struct db_filter filter = log->filter;
    for (size_t i = 0; i < open_count; i++) {
        struct db_filter one = filter;
        one.id = open[i];
        one.after_id = 0;
        if (!db_decisions(log->db, &one, on_row, log, e))
            return false;
    }
    int64_t end = 0;
    if (!db_decisions_end(log->db, &end, e) || !db_decisions(log->db, &filter, on_row, log, e))
        return false;
    if (end > log->filter.after_id)
        log->filter.after_id = end;
    return true;
}

/* A named session is followed to its end. Otherwise later sessions are followed too. */
static bool follow(struct log *log, const char *project, struct err *e)
{
    log->filter.state = DB_EITHER;
    for (log->running = true;;) {
        if (!db_refresh(log->db, e) ||
            (log->session && !db_sessions(log->db, log->filter.session, note_running, log, e)) ||
            !catch_up(log, e))
            return false;
        if (!log->session && log->filter.session) {
            log->filter.session = 0;
            log->filter.project = project;
        }
        if (!log->running || !output_pause())
            return true;
    }
}

static bool show_log(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct log *log = arg;
    log->db = db;
    if ((log->session || (!log->all && !log->since)) &&
        !db_session_find(db, log->session ? log->session : "last", project->key,
                         &log->filter.session, e)) {
        if (log->session || e->code != ENOENT)
            return false;
        if (!log->follow) {
            say("%s", e->text);
            return true;
        }
        log->filter.project = project->key;
    }
    if (log->follow)
        return follow(log, project->key, e);
    if (!catch_up(log, e))
        return false;
    if (!log->json && !log->shown_session)
        say("no decisions to show%s", log->filter.kind ? "" : "; --kind exec lists every command");
    return true;
}

static bool make_filter(struct log *log, struct err *e)
{
    struct db_filter *filter = &log->filter;
    enum kind kind = KIND_EXEC;
    if (filter->kind && !kind_from_log(filter->kind, &kind))
        return err_set(e, 0,
                       "--kind is delete, overwrite, write, exec, connect, fetch, push, sign, "
                       "request or grant, not '%s'",
                       filter->kind);
    if (filter->verdict && !streq(filter->verdict, "allow") && !streq(filter->verdict, "deny") &&
        !streq(filter->verdict, "withdrawn"))
        return err_set(e, 0, "--verdict is allow, deny or withdrawn, not '%s'", filter->verdict);
    if (log->since && !args_parse_time(log->since, clock_wall_ms(), &filter->since_ms))
        return err_set(e, 0,
                       "--since is today, yesterday, an age such as 90m or 2d, a time such as "
                       "18:00, or a date such as "
                       "2030-01-31 or '2030-01-31 14:00', not '%s'",
                       log->since);
    if (log->all && log->session)
        return err_set(e, 0, "give either a session or --all");
    filter->asked = log->asked;
    filter->flagged = !log->json && !filter->kind;
    return true;
}

int cli_log(int argc, char **argv)
{
    struct log log = {0};
    const struct flag flags[] = {
        {"--asked", NULL, "only questions", &log.asked},
        {"--kind", "KIND", "such as delete, write, exec, connect or push", &log.filter.kind},
        {"--verdict", "VERDICT", "allow, deny or withdrawn", &log.filter.verdict},
        {"--grep", "TEXT", "in the target, command, rule or message", &log.filter.grep},
        {"--all", NULL, "every session of every project", &log.all},
        {"--since", "WHEN", "the same from today, yesterday, 90m, 2d, 18:00 or a date", &log.since},
        {"--follow", NULL, "go on as decisions are made", &log.follow},
        {"--json", NULL, "one object a line", &log.json},
    };
    const struct syntax syntax = {
        "log [SESSION] [OPTION...]",
        "List decisions. SESSION is an id, a unique prefix, or last (this project's; the default).",
        flags, COUNT(flags), 1};
    struct err e;
    args_parse(&syntax, argc, argv, &log.session);
    if (!make_filter(&log, &e)) {
        say("%s", e.text);
        return STATUS_USAGE;
    }
    int status = cli_with_store(show_log, &log);
    free(log.workspace);
    free(log.open);
    return status;
}
