/* supervisor/cli/cmd_replay.c - `agentsup replay`: play a session's recording, or with --policy
 * list the decisions that another policy would have changed. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/tuning/what_if.h"
#include "tui/history/player.h"

static bool play_session(struct db *db, const struct project *project, void *word, struct err *e)
{
    char name[DB_NAME_LENGTH + 1];
    return cli_session_name(db, project, word, name, e) && player_play(project->state_dir, name, e);
}

/* ---- replay --policy ---- */

/* "allow|deny", for a set with the bit 1 << verdict for each. */
static char *join_verdicts(unsigned verdicts)
{
    OWNED_BUF names = {0};
    for (enum verdict verdict = 0; verdict <= VERDICT_DENY; verdict++)
        if (verdicts & (1U << verdict))
            buf_printf(&names, "%s%s", names.len ? "|" : "", verdict_names[verdict]);
    return buf_take(&names);
}

static void print_row(const struct what_if *what_if, const struct what_if_row *result)
{
    const struct db_decision *row = result->row;
    const struct rule *rule = result->rule;
    OWNED char *target = request_target(&row->subject.request);
    OWNED char *after = join_verdicts(result->after);
    const char *kind = kind_name(row->subject.kind), *before = verdict_names[result->before];
    const char *word = result->changed ? "changed" : "unknown";
    if (what_if->json) {
        output_json(json_pack(
            "{ss sI ss so ss ss so so sb}", "result", word, "id", (json_int_t)row->id, "kind", kind,
            "target", output_json_string(target), "before", before, "after", after, "rule",
            output_json_string(rule ? rule_text(rule) : NULL), "origin",
            output_json_string(rule ? rule_origin(rule) : NULL), "partial", result->partial));
        return;
    }
    printf("%5lld  %-7s  %s -> %s  %s", (long long)row->id, word, before, after, kind);
    output_escaped(" ", target, "\n");
    if (rule) {
        output_escaped("       rule: ", rule_text(rule), "");
        output_escaped("  (", rule_origin(rule), ")\n");
    }
    if (strchr(after, '|'))
        puts("       cannot tell which: git was not asked about this file at the time");
    if (result->partial)
        puts("       cannot tell for the other files that this row covered");
}

static void print_unrecorded(const struct what_if *what_if, const char *text, const char *origin,
                             const char *why)
{
    if (what_if->json) {
        output_json(json_pack("{ss so so ss}", "result", "unrecorded", "rule",
                              output_json_string(text), "origin", output_json_string(origin), "why",
                              why));
        return;
    }
    output_escaped("cannot tell all that `", text, "`");
    output_escaped(" (", origin, ") would do: ");
    puts(why);
}

static bool print_changes(struct db *db, const struct project *here, void *arg, struct err *e)
{
    (void)here;
    struct what_if *what_if = arg;
    if (!what_if_run(what_if, db, e))
        return false;
    if (what_if->unexplained)
        say("today's policy does not explain %zu of the rows: it has changed, or the session had "
            "options that the record does not hold",
            what_if->unexplained);
    if (what_if->json)
        return true;
    printf("%zu of %zu recorded requests would change", what_if->changed, what_if->rows);
    if (what_if->unknown)
        printf(", and %zu more might", what_if->unknown);
    output_escaped(" (session ", what_if->past.name, ")\n");
    return true;
}

int cli_replay(int argc, char **argv)
{
    const char *session = NULL, *policy = NULL, *json = NULL;
    const struct flag flags[] = {
        {"--policy", "FILE", "instead, list what FILE would have decided differently", &policy},
        {"--json", NULL, "with --policy: one object a line", &json},
    };
    const struct syntax syntax = {"replay [SESSION] [--policy FILE [--json]]",
                                  "Play a run's screen with its questions and answers; by default "
                                  "this project's last run.\nWhile it plays, ? lists the keys.",
                                  flags, COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &session);
    if (json && !policy)
        cli_usage_error(
            "--json goes with --policy; `agentsup export` writes the recording as JSON");
    if (!policy)
        return cli_with_store(play_session, (void *)session);
    struct what_if what_if = {session, policy, print_row, print_unrecorded, .json = json};
    int status = cli_with_store(print_changes, &what_if);
    what_if_free(&what_if);
    if (what_if.bad_file)
        return STATUS_USAGE;
    return what_if.changed ? STATUS_NEGATIVE : status;
}
