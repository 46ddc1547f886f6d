/* supervisor/cli/cmd_pending.c - `agentsup pending`: list the questions that await an answer.
 * They are read from the store, so those of a suspended session are listed too. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "util/clock.h"

static void print_json(void *arg, const struct db_decision *row)
{
    (void)arg;
    const struct subject *subject = &row->subject;
    output_json(json_pack(
        "{sI ss so so so so so so so}", "id", (json_int_t)row->id, "kind", kind_name(subject->kind),
        "target", output_json_string(subject->target), "argv", output_json_strings(&subject->argv),
        "session", output_json_string(row->session_name), "time", output_json_time(row->time_ms),
        "cwd", output_json_string(subject->cwd), "summary", output_json_string(row->summary),
        "stake", output_json_string(row->at_risk)));
}

static void print_plain(void *arg, const struct db_decision *row)
{
    (void)arg;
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

static bool show_pending(struct db *db, const struct project *project, void *json, struct err *e)
{
    (void)project;
    return db_decisions(db, &(struct db_filter){.state = DB_OPEN}, json ? print_json : print_plain,
                        NULL, e);
}

int cli_pending(int argc, char **argv)
{
    const char *json = NULL;
    const struct flag flags[] = {{"--json", NULL, "one object a line", &json}};
    const struct syntax syntax = {"pending [--json]",
                                  "List the open questions of all your running sessions.", flags,
                                  COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    return cli_with_store(show_pending, (void *)json);
}
