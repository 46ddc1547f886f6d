/* supervisor/cli/cmd_sessions.c - `agentsup sessions`. */
#include <stdio.h>

#include "supervisor/cli/listing.h"
#include "util/clock.h"
#include "util/text.h"

static void print_json(void *arg, const struct db_session *session)
{
    (void)arg;
    listing_print_json(
        json_pack("{so so so sb so so so so so sI sI}", "id", listing_string(session->name),
                  "started", listing_time(session->started_ms), "ended",
                  listing_time(session->ended_ms), "running", session->running, "status",
                  session->status < 0 ? json_null() : json_integer(session->status), "project",
                  listing_string(session->project), "workspace", listing_string(session->workspace),
                  "cwd", listing_string(session->cwd), "argv", listing_strings(&session->argv),
                  "asked", (json_int_t)session->asked, "denied", (json_int_t)session->denied));
}

static void print_plain(void *arg, const struct db_session *session)
{
    size_t *count = arg;
    if (!(*count)++)
        puts("ID          STARTED                TOOK  STATUS    ASKED  DENIED  WHERE AND WHAT");
    OWNED char *status = session->status >= 0 ? xasprintf("exit %d", session->status)
                                              : xstrdup(session->running ? "running" : "killed");
    OWNED char *command = text_command(&session->argv);
    int64_t end_ms = session->running ? clock_wall_ms() : session->ended_ms;
    listing_print("", session->name, "");
    printf("  %s  %6s  %-8s  %5lld  %6lld", listing_stamp(session->started_ms).text,
           listing_duration(end_ms - session->started_ms).text, status, (long long)session->asked,
           (long long)session->denied);
    listing_print("  ", session->workspace, "");
    listing_print(": ", command, "\n");
}

static bool show_sessions(struct db *db, const struct project *project, void *json, struct err *e)
{
    (void)project;
    size_t count = 0;
    return db_sessions(db, 0, *(const char **)json ? print_json : print_plain, &count, e);
}

int cli_sessions(int argc, char **argv)
{
    const char *json = NULL;
    const struct flag flags[] = {{"--json", NULL, "one object a line", &json}};
    const struct syntax syntax = {"sessions [--json]", "List the runs of every project.", flags,
                                  COUNT(flags), 0};
    int status = STATUS_OK;
    if (!listing_parse(&syntax, argc, argv, NULL, &status))
        return status;
    return listing_run(show_sessions, (void *)&json);
}
