/* supervisor/cli/cmd_pending.c - `agentsup pending`: list the questions that await an answer.
 * They are read from the store, so those of a suspended session are listed too. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "util/clock.h"

struct pending {
    const char *json, *follow;
    struct db_filter filter;
};

static void print_json(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    output_json(json_pack(
        "{sI ss so so so so so so so}", "id", (json_int_t)row->id, "kind", kind_name(subject->kind),
        "target", output_json_string(subject->target), "argv", output_json_strings(&subject->argv),
        "session", output_json_string(row->session_name), "time", output_json_time(row->time_ms),
        "cwd", output_json_string(subject->cwd), "summary", output_json_string(row->summary),
        "stake", output_json_string(row->at_risk)));
}

static void print_plain(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    OWNED char *command = text_command(&subject->argv);
    printf("%5lld  %s", (long long)row->id, kind_name(subject->kind));
    output_escaped(" ", subject->target, "\n");
    if (row->summary)
        output_escaped("       ", row->summary, "\n");
    if (row->at_risk && *row->at_risk)
        output_escaped("       ", row->at_risk, "\n");
    output_escaped("       ", command, "");
    output_escaped("  (in ", subject->cwd, "");
    output_escaped(", session ", row->session_name, "");
    printf(", waiting %s)\n", output_duration(clock_wall_ms() - row->time_ms).text);
}

static void print_row(void *arg, const struct db_decision *row)
{
    struct pending *pending = arg;
    pending->filter.after_id = row->id;
    if (pending->json)
        print_json(row);
    else
        print_plain(row);
}

static bool show_pending(struct db *db, const struct project *project, void *arg, struct err *e)
{
    (void)project;
    struct pending *pending = arg;
    do {
        struct db_filter filter = pending->filter;
        if (!db_refresh(db, e) || !db_decisions(db, &filter, print_row, pending, e))
            return false;
    } while (pending->follow && output_pause());
    return true;
}

int cli_pending(int argc, char **argv)
{
    struct pending pending = {.filter.state = DB_OPEN};
    const struct flag flags[] = {{"--follow", NULL, "go on as questions open", &pending.follow},
                                 {"--json", NULL, "one object a line", &pending.json}};
    const struct syntax syntax = {"pending [OPTION...]",
                                  "List the open questions of all your running sessions.", flags,
                                  COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    return cli_with_store(show_pending, &pending);
}
