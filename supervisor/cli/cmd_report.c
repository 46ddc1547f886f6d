/* supervisor/cli/cmd_report.c - `agentsup report`: what a session did, for others to read.
 * Promises: it holds no file content and no screen text. A command can carry content, as in a
 *           here-document, so only the start of its first line is given. Known secret values
 *           are masked, and so are credentials in URLs. */
#include "policy/pattern/wrappers.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/markdown.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/cli/print/secret_values.h"
#include "supervisor/review/build_output.h"
#include "supervisor/review/diff.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "util/fd.h"

#define LINE_BYTES_MAX 200

struct report {
    struct selection_request request;
    const char *json;
    struct selection selection;
    struct secret_values secrets;
    struct git *git;
    struct policy *host_rules;
    struct build_output build;
    json_t *whole, *files, *commands, *hosts, *questions;
    json_t *seen; /* the items of `commands` and `hosts`, by all that they say */
};

static json_t *line_of(const struct report *report, const char *text)
{
    if (!text)
        return json_null();
    OWNED_BUF line = {0};
    OWNED char *masked = mask_cut_text(&report->secrets.mask, text + strspn(text, " \t\n"));
    buf_puts(&line, masked);
    size_t length = strcspn(line.data, "\n");
    bool cut = line.data[length + strspn(line.data + length, " \t\n")];
    buf_truncate(&line, length);
    credential_strip_urls(&line);
    for (length = line.len < LINE_BYTES_MAX ? line.len : LINE_BYTES_MAX;
         length && (line.data[length] & 0xc0) == 0x80;)
        length--;
    cut |= length < line.len;
    buf_truncate(&line, length);
    buf_puts(&line, cut ? " ..." : "");
    return output_json_string(line.data);
}

static json_t *command_of(const struct report *report, const struct strv *argv)
{
    OWNED char *command = argv->count ? wrappers_remove(argv) : NULL;
    OWNED char *whole = command && !command[strspn(command, " \t\n")] ? text_command(argv) : NULL;
    return line_of(report, whole ? whole : command);
}

static void add_heading(void *arg, const struct db_session *session)
{
    struct report *report = arg;
    report->whole = json_pack(
        "{ss so so so ss ss sO sO sO sO}", "session", session->name, "command",
        command_of(report, &session->argv), "branch", line_of(report, session->branch), "started",
        output_json_time(session->started_ms), "length", output_session_length(session).text,
        "outcome", output_session_status(session).text, "files", report->files, "commands",
        report->commands, "hosts", report->hosts, "questions", report->questions);
}

/* ---- The log ---- */

/* Until its first exec, a child goes by its parent's name. A shell's chain ends in its leader. */
static bool is_started_by_agent(const struct subject *subject)
{
    const struct strv *chain = &subject->request.chain;
    if (chain->count < 2 || !streq(chain->items[0], chain->items[1]))
        return false;
    return chain->count <= (subject_is_from_shell(subject) ? 3 : 2) ||
           wrappers_is_agent(chain->items[1]);
}

/* Takes `target` over. */
static void count_request(struct report *report, json_t *list, json_t *target,
                          const struct db_decision *row)
{
    json_t *fresh = json_pack("{so ss sb}", "target", target, "verdict",
                              decision_result_names[row->verdict.result], "shell",
                              subject_is_from_shell(&row->subject));
    OWNED char *key = json_dumps(fresh, 0);
    json_t *item = json_object_get(report->seen, key);
    if (!item) {
        json_object_set(report->seen, key, item = fresh);
        json_array_append(list, item);
    }
    json_object_set_new(item, "count",
                        json_integer(json_integer_value(json_object_get(item, "count")) +
                                     (row->count > 1 ? row->count : 1)));
    json_decref(fresh);
}

static void add_question(struct report *report, const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    const struct db_verdict *verdict = &row->verdict;
    bool decided = !row->open && verdict->result != DECISION_WITHDRAWN;
    OWNED char *plain = xasprintf("%s %s", kind_name(subject->kind),
                                  output_target(subject, report->selection.workspace));
    bool names_command =
        subject->kind == KIND_EXEC && (!row->summary || starts_with(row->summary, "Run "));
    json_array_append_new(
        report->questions,
        json_pack("{sI so so so so so so sb}", "id", (json_int_t)row->id, "question",
                  line_of(report, row->summary ? row->summary : plain), "command",
                  names_command ? json_null() : command_of(report, &subject->argv), "verdict",
                  output_json_string(row->open ? NULL : decision_result_names[verdict->result]),
                  "by", output_json_string(decided ? decider_names[verdict->by] : NULL), "remember",
                  output_json_string(remember_names[verdict->remember]), "message",
                  line_of(report, verdict->message), "shell", subject_is_from_shell(subject)));
}

static void add_row(void *arg, const struct db_decision *row)
{
    struct report *report = arg;
    const struct subject *subject = &row->subject;
    if (row->asked)
        add_question(report, row);
    if (row->open)
        return;
    if (subject->kind == KIND_EXEC && (row->flagged || is_started_by_agent(subject))) {
        count_request(report, report->commands, command_of(report, &subject->argv), row);
    } else if (subject->kind == KIND_CONNECT) {
        count_request(report, report->hosts, line_of(report, subject->target), row);
    } else if (subject->kind >= KIND_FETCH && subject->kind <= KIND_REQUEST &&
               subject->kind != KIND_SIGN) {
        OWNED char *text = xasprintf("%s %s", kind_name(subject->kind), subject->target);
        count_request(report, report->hosts, line_of(report, text), row);
    }
}

/* ---- The files ---- */

static bool add_file(void *arg, const struct path_change *change, const char *remark,
                     const struct git_patch *patch)
{
    struct report *report = arg;
    const char *kind = !change->before.mode ? "added" : !change->now.mode ? "deleted" : "changed";
    OWNED char *path = mask_text(&report->secrets.mask, selection_path(&report->selection, change));
    bool outside = change->skip && streq(change->skip, UNDO_CHANGED_OUTSIDE);
    json_array_append_new(
        report->files,
        json_pack("{so ss so so sb sb}", "path", output_json_string(path), "change", kind, "added",
                  remark ? json_null() : json_integer((json_int_t)patch->added), "removed",
                  remark ? json_null() : json_integer((json_int_t)patch->removed), "runs_on_host",
                  diff_may_run_on_host(report->host_rules, change), "changed_since", outside));
    return true;
}

static bool add_compared(struct report *report)
{
    const struct undo_plan *plan = &report->selection.plan;
    OWNED bool *wanted = xcalloc(plan->count + 1, sizeof *wanted);
    for (size_t i = 0; i < plan->count; i++) {
        const struct path_change *change = &plan->changes[i];
        if (!change->by_git && build_output_holds(&report->build, change))
            build_output_count(&report->build, change);
        else
            wanted[i] = diff_is_listed(plan, change);
    }
    return diff_compare(report->git, plan, wanted, add_file, report);
}

/* What the list leaves out, or NULL. */
static const char *note_on_files(const struct selection *selection)
{
    if (selection->plan.folder < 0)
        return "It changed no files, or its copies were pruned";
    if (selection->gone)
        return "The workspace is gone, so these are the files that the run touched, most without "
               "line counts";
    if (selection->undone)
        return "The run has been undone, so these are the files that it had touched, most without "
               "line counts";
    if (selection->plan.unreachable.count)
        return "Some folders cannot be entered, so their files are not listed";
    return selection->undos.count ? "Changes that have been undone are not listed" : NULL;
}

static bool add_files(struct report *report, const char *home, struct err *e)
{
    const struct selection *selection = &report->selection;
    bool ok = build_output_start(&report->build, report->git, selection->workspace, home, e);
    report->build.stand_in = selection->gone ? selection->project : NULL;
    ok = ok && diff_add_host_rules(report->host_rules, e) && add_compared(report);
    OWNED char *line = build_output_take_line(&report->build);
    build_output_free(&report->build);
    json_object_set_new(report->whole, "build", line_of(report, line));
    json_object_set_new(report->whole, "files_note", output_json_string(note_on_files(selection)));
    return ok;
}

static bool make_report(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct report *report = arg;
    struct db_filter filter = {.state = DB_EITHER};
    if (!selection_load(&report->selection, &report->request, db, project, e) ||
        !db_session_find(db, report->selection.name, project->key, &filter.session, e))
        return false;
    secret_values_read(&report->secrets, project, report->selection.workspace,
                       report->selection.project);
    report->host_rules = policy_new(report->selection.workspace, project->home);
    if (!db_sessions(db, filter.session, add_heading, report, e) ||
        !db_decisions(db, &filter, add_row, report, e) || !add_files(report, project->home, e))
        return false;
    if (report->json)
        output_json(json_incref(report->whole));
    else
        markdown_print_report(report->whole);
    return true;
}

int cli_report(int argc, char **argv)
{
    struct report report = {
        .request = {.paths = (char *[]){NULL}, .wants_run = true, .outlines = true},
        .selection.plan.folder = -1};
    const struct flag flags[] = {{"--json", NULL, "the same as one object", &report.json}};
    const struct syntax syntax = {
        "report [SESSION] [OPTION...]",
        "Write Markdown for a pull request: files, commands, hosts, questions and answers.", flags,
        COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &report.request.session);
    json_t *parts = json_pack("[o o o o o]", report.files = json_array(),
                              report.commands = json_array(), report.hosts = json_array(),
                              report.questions = json_array(), report.seen = json_object());
    OWNED_FD root = -1;
    report.git = diff_open_git(&root);
    int status = cli_with_store(make_report, &report);
    git_free(report.git);
    json_decref(parts);
    json_decref(report.whole);
    policy_free(report.host_rules);
    secret_values_free(&report.secrets);
    selection_free(&report.selection);
    return status;
}
