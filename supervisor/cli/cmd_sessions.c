/* supervisor/cli/cmd_sessions.c - `agentsup sessions`: list past and present runs. It also holds
 * the way in which every subcommand opens the store and finds its session. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/undo/changes/selection.h"

int cli_with_store(cli_store_fn *work, void *arg)
{
    OWNED_PROJECT project = {0};
    struct err e;
    struct db *db =
        project_find(&project, NULL, &e) ? db_open(project.state_dir, DB_INSPECT, &e) : NULL;
    bool ok = db && work(db, &project, arg, &e);
    db_close(db);
    if (!ok)
        say("%s", e.text);
    return ok ? STATUS_OK : STATUS_NEGATIVE;
}

static void copy_session_name(void *name, const struct db_session *session)
{
    memcpy(name, session->name, sizeof session->name);
}

bool cli_name_by_id(struct db *db, int64_t id, char name[static DB_NAME_LENGTH + 1], struct err *e)
{
    return db_sessions(db, id, copy_session_name, name, e);
}

bool cli_session_name(struct db *db, const struct project *project, const char *word,
                      char name[static DB_NAME_LENGTH + 1], struct err *e)
{
    int64_t id = 0;
    name[0] = '\0';
    return selection_find_run(db, project, word, &id, e) && cli_name_by_id(db, id, name, e);
}

static void print_json(void *arg, const struct db_session *session)
{
    (void)arg;
    output_json(json_pack(
        "{so so so sb so so so so so sI sI so}", "id", output_json_string(session->name), "started",
        output_json_time(session->started_ms), "ended", output_json_time(session->ended_ms),
        "running", session->running, "status",
        session->status < 0 ? json_null() : json_integer(session->status), "project",
        output_json_string(session->project), "workspace", output_json_string(session->workspace),
        "cwd", output_json_string(session->cwd), "argv", output_json_strings(&session->argv),
        "asked", (json_int_t)session->asked, "denied", (json_int_t)session->denied, "branch",
        output_json_string(session->branch)));
}

static void print_plain(void *arg, const struct db_session *session)
{
    size_t *count = arg;
    if (!(*count)++)
        puts("ID          STARTED                TOOK  STATUS    ASKED  DENIED  WHERE AND WHAT");
    OWNED char *command = text_command(&session->argv);
    output_escaped("", session->name, "");
    printf("  %s  %6s  %-8s  %5lld  %6lld", output_local_time(session->started_ms).text,
           output_session_length(session).text, output_session_status(session).text,
           (long long)session->asked, (long long)session->denied);
    output_escaped("  ", session->workspace, "");
    if (session->branch)
        output_escaped(" [", session->branch, "]");
    output_escaped(": ", command, "\n");
}

static bool show_sessions(struct db *db, const struct project *project, void *json, struct err *e)
{
    (void)project;
    size_t count = 0;
    return db_sessions(db, 0, json ? print_json : print_plain, &count, e);
}

int cli_sessions(int argc, char **argv)
{
    const char *json = NULL;
    const struct flag flags[] = {{"--json", NULL, "one object a line", &json}};
    const struct syntax syntax = {"sessions [--json]", "List the runs of every project.", flags,
                                  COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    return cli_with_store(show_sessions, (void *)json);
}
