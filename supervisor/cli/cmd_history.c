/* supervisor/cli/cmd_history.c - `agentsup history`: give the full-screen browser of tui/history
 * its rows and details from the store, which the browser itself cannot read. */
#include "tui/history/history.h"

#include <stdio.h>
#include <unistd.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/review/screen_text.h"
#include "tui/history/player.h"
#include "tui/history/steps.h"
#include "util/fd.h"

enum {
    MONTH_AT = 5, /* where the month and the time of day begin in output_local_time's text */
    CLOCK_AT = 11,
    SCOPE_MAX = 200 /* paths shown for one decision */
};

/* The argument of the browser's hooks, and of the store's callbacks that they use. */
struct source {
    struct db *db;
    const struct project *project;
    char *workspace; /* of the session that is being read */
    struct history_list *list;
    struct history_details *details;
    struct err *e;
    bool ok; /* false once a query made from inside a row's callback has failed */
};

static void add_session(void *arg, const struct db_session *session)
{
    const struct source *source = arg;
    struct short_text start = output_local_time(session->started_ms);
    OWNED char *command = text_command(&session->argv);
    const char *folder = basename(session->workspace);
    OWNED char *wide =
        xasprintf("%.16s %6s  %-8s %3lld asked %3lld denied  %s: %s", start.text,
                  output_session_length(session).text, output_session_status(session).text,
                  (long long)session->asked, (long long)session->denied, folder, command);
    OWNED char *narrow = xasprintf("%.11s %s: %s", start.text + MONTH_AT, folder, command);
    history_list_add(source->list,
                     &(struct history_item){.id = session->id, .wide = wide, .narrow = narrow});
}

static void add_decision(void *arg, const struct db_decision *row)
{
    struct source *source = arg;
    int64_t rule_id = 0;
    OWNED char *rule = NULL;
    source->ok = source->ok && db_rule_behind(source->db, row, &rule_id, &rule, source->e);
    const char *result = decision_result_names[row->verdict.result],
               *kind = kind_name(row->subject.kind);
    const char *target = output_target(&row->subject, source->workspace);
    OWNED char *count = row->count > 1 ? xasprintf("  x%lld", (long long)row->count) : xstrdup("");
    OWNED char *wide =
        xasprintf("%s  %-9s %-11s %-9s %s%s", output_local_time(row->time_ms).text + CLOCK_AT,
                  result, output_decider(row), kind, target, count);
    OWNED char *narrow = xasprintf("%-5s %-7s %s%s", result, kind, target, count);
    history_list_add(source->list,
                     &(struct history_item){row->id, wide, narrow,
                                            row->verdict.result == DECISION_DENY, rule_id});
}

static void note_workspace(void *arg, const struct db_session *session)
{
    struct source *source = arg;
    free(source->workspace);
    source->workspace = xstrdup(session->workspace);
}

static bool list_items(void *arg, const struct history_query *query, struct history_list *list,
                       struct err *e)
{
    struct source *source = arg;
    source->list = list;
    source->e = e;
    source->ok = true;
    if (query->newer && query->from == INT64_MAX)
        return true;
    int64_t low = query->newer ? query->from + 1 : 0, high = query->newer ? INT64_MAX : query->from;
    if (!db_refresh(source->db, e))
        return false;
    if (!query->session)
        return db_sessions_page(source->db, low, high, query->newer ? -query->most : query->most,
                                query->search, add_session, source, e);
    struct db_filter filter = {
        .session = query->session,
        .after_id = query->newer ? query->from : 0,
        .before_id = high == INT64_MAX ? 0 : high + 1,
        .flagged = !query->commands && !query->search,
        .grep = query->search,
        .first = query->newer ? query->most : 0,
        .last = query->newer ? 0 : query->most,
    };
    return db_sessions(source->db, query->session, note_workspace, source, e) &&
           db_decisions(source->db, &filter, add_decision, source, e) && source->ok;
}

/* A field whose value is NULL or empty is left out. */
static void add_field(struct history_details *details, const char *label, const char *value)
{
    if (!value || !*value)
        return;
    strv_add(&details->fields, label);
    strv_add(&details->fields, value);
}

static void describe_session(void *arg, const struct db_session *session)
{
    struct history_details *details = ((const struct source *)arg)->details;
    OWNED char *command = text_command(&session->argv);
    OWNED char *counts =
        xasprintf("%lld asked, %lld denied", (long long)session->asked, (long long)session->denied);
    add_field(details, "Session", session->name);
    add_field(details, "Command", command);
    add_field(details, "Workspace", session->workspace);
    add_field(details, "Folder", session->cwd);
    add_field(details, "Started", output_local_time(session->started_ms).text);
    add_field(details, "Took", output_session_length(session).text);
    add_field(details, "Status", output_session_status(session).text);
    add_field(details, "Decisions", counts);
}

static char *verdict_of(const struct db_decision *row)
{
    const struct db_verdict *verdict = &row->verdict;
    struct buf text = {0};
    buf_puts(&text, decision_result_names[verdict->result]);
    if (verdict->result != DECISION_WITHDRAWN)
        buf_printf(&text, " (%s)", decider_names[verdict->by]);
    if (row->asked)
        buf_printf(&text, " after %s", output_duration(verdict->waited_ms).text);
    if (verdict->remember != REMEMBER_NOT)
        buf_printf(&text, ", remembered: %s", remember_names[verdict->remember]);
    if (verdict->killed)
        buf_puts(&text, ", command killed");
    return buf_take(&text);
}

static void describe_decision(void *arg, const struct db_decision *row)
{
    struct source *source = arg;
    struct history_details *details = source->details;
    const struct subject *subject = &row->subject;
    OWNED char *verdict = verdict_of(row);
    OWNED char *command = text_command(&subject->argv);
    OWNED char *callers = strv_join(&subject->request.chain, " < ");
    OWNED char *traffic = row->traffic.measured ? output_traffic(&row->traffic) : NULL;
    OWNED char *calls = row->count > 1 ? xasprintf("%lld", (long long)row->count) : NULL;
    OWNED char *id = xasprintf("%lld in session %s", (long long)row->id, row->session_name);
    add_field(details, "Question", row->summary);
    add_field(details, "At stake", row->at_risk);
    add_field(details, "Verdict", verdict);
    add_field(details, "Message", row->verdict.message);
    add_field(details, "Kind", kind_name(subject->kind));
    add_field(details, "Target", subject->target);
    add_field(details, "Calls", calls);
    add_field(details, "Traffic", traffic);
    add_field(details, "Command", command);
    add_field(details, "Folder", subject->cwd);
    add_field(details, "Callers", callers);
    add_field(details, "Rule", subject->rule);
    add_field(details, "Time", output_local_time(row->time_ms).text);
    add_field(details, "Id", id);
    for (size_t i = 0; i < subject->scope.count && i < SCOPE_MAX; i++)
        add_field(details, i ? "" : "Covers", subject->scope.items[i]);
    OWNED char *more = subject->scope.count > SCOPE_MAX
                           ? xasprintf("+%zu", subject->scope.count - SCOPE_MAX)
                           : NULL;
    add_field(details, "", more);
    source->ok = db_rule_behind(source->db, row, &details->rule_id, &details->rule, source->e);
}

static bool describe(void *arg, int64_t session, int64_t decision, struct history_details *details,
                     struct err *e)
{
    struct source *source = arg;
    source->details = details;
    source->e = e;
    source->ok = true;
    if (!decision)
        return db_sessions(source->db, session, describe_session, source, e);
    return db_decisions(source->db, &(struct db_filter){.id = decision}, describe_decision, source,
                        e) &&
           source->ok;
}

static bool forget(void *arg, int64_t rule_id, struct err *e)
{
    const struct source *source = arg;
    return cli_forget_rule(source->db, source->project, &rule_id, e);
}

/* The place of a decision in a recording. */
struct place {
    char session[DB_NAME_LENGTH + 1];
    int64_t time_ms;
};

static void note_place(void *arg, const struct db_decision *row)
{
    struct place *place = arg;
    snprintf(place->session, sizeof place->session, "%s", row->session_name);
    place->time_ms = row->time_ms;
}

static bool show_screen(void *arg, int64_t decision, struct err *e)
{
    const struct source *source = arg;
    struct place place = {0};
    return db_decisions(source->db, &(struct db_filter){.id = decision}, note_place, &place, e) &&
           player_show(source->project->state_dir, place.session, decision, place.time_ms, e);
}

/* A session whose steps are being browsed. */
struct past_run {
    const struct source *source;
    char name[DB_NAME_LENGTH + 1];
    struct moments questions;
    struct git *git;
};

static void note_name(void *run, const struct db_session *session)
{
    memcpy(((struct past_run *)run)->name, session->name, sizeof session->name);
}

static void add_question(void *run, const struct db_decision *row)
{
    enum decision_result result = row->verdict.result;
    enum moment_kind kind = result == DECISION_ALLOW  ? MOMENT_ALLOWED
                            : result == DECISION_DENY ? MOMENT_DENIED
                                                      : MOMENT_ASKED;
    moments_add(&((struct past_run *)run)->questions,
                (struct moment){row->time_ms, kind, row->ticket,
                                row->summary ? row->summary : row->subject.target});
}

static char *compare(void *arg, const struct change_choice *choice)
{
    const struct past_run *run = arg;
    const struct project *project = run->source->project;
    struct selection selection = {.plan.folder = -1};
    struct selection_request request = {run->name, .paths = (char *[]){(char *)choice->path, NULL},
                                        .step_use = choice->step ? STEP_ALONE : STEP_UNUSED,
                                        .step = choice->step};
    struct err e;
    char *text = selection_load(&selection, &request, run->source->db, project, &e)
                     ? screen_text_diff(run->git, &selection.plan, selection.workspace,
                                        project->home, !choice->path)
                     : screen_text_remark(e.text);
    selection_free(&selection);
    return text;
}

static bool show_steps(void *arg, int64_t session, struct err *e)
{
    const struct source *source = arg;
    struct selection selection = {.plan.folder = -1};
    OWNED_STEPS steps = {0};
    OWNED_FD root = -1;
    struct past_run run = {source, .git = diff_open_git(&root)};
    bool found = db_sessions(source->db, session, note_name, &run, e) &&
                 db_decisions(source->db, &(struct db_filter){.session = session, .asked = true},
                              add_question, &run, e) &&
                 selection_load_steps(&selection, run.name, source->db, source->project, &steps, e);
    if (found)
        steps_browse(
            &(struct steps_source){selection.workspace, &steps, &run.questions, compare, &run});
    selection_free(&selection);
    moments_free(&run.questions);
    git_free(run.git);
    return found;
}

static bool browse(struct db *db, const struct project *project, void *word, struct err *e)
{
    int64_t session = 0;
    if (word && !db_session_find(db, word, project->key, &session, e))
        return false;
    struct source source = {.db = db, .project = project};
    const struct history_hooks hooks = {&source, list_items,  describe,
                                        forget,  show_screen, show_steps};
    bool ok = history_browse(&hooks, session, e);
    free(source.workspace);
    return ok;
}

int cli_history(int argc, char **argv)
{
    const char *session = NULL;
    const struct syntax syntax = {
        "history [SESSION]", "Browse sessions and their decisions full-screen; ? lists the keys.",
        NULL, 0, 1};
    args_parse(&syntax, argc, argv, &session);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        cli_usage_error(
            "history needs a terminal; `agentsup sessions` and `agentsup log` print the same");
    return cli_with_store(browse, (void *)session);
}
