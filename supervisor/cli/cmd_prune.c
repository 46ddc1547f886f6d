/* supervisor/cli/cmd_prune.c - `agentsup prune`: drop the recordings and undo copies of old
 * sessions, and list what went. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/log/prune.h"
#include "util/clock.h"

static void print_dropped(const struct prune *prune, const struct stored_session *stored,
                          const char *limit)
{
    if (prune->json)
        output_json(json_pack("{ss so sI ss sb}", "session", stored->name, "ended",
                              output_json_time(stored->ended_ms), "bytes",
                              (json_int_t)stored->bytes, "reason", limit, "dropped",
                              !prune->dry_run));
    else
        printf("%s  ended %s  %10s  past the %s limit\n", stored->name,
               output_local_time(stored->ended_ms).text, text_size(stored->bytes, SIZE_BINARY).text,
               limit);
}

static bool prune_now(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct prune *prune = arg;
    bool ok = prune_store(prune, db, project->state_dir, e);
    if (!prune->json)
        printf("%s %s from %zu session%s, keeping %s\n", prune->dry_run ? "Would free" : "Freed",
               text_size(prune->freed, SIZE_BINARY).text, prune->dropped,
               prune->dropped == 1 ? "" : "s", text_size(prune->kept, SIZE_BINARY).text);
    return ok;
}

int cli_prune(int argc, char **argv)
{
    const char *age = NULL, *dry_run = NULL, *json = NULL;
    const struct flag flags[] = {
        {"--older-than", "WHEN", "an age such as 12h or 7d, or a date; 30d by default", &age},
        {"--dry-run", NULL, "only say what would go", &dry_run},
        {"--json", NULL, "one object a line", &json},
    };
    const struct syntax syntax = {
        "prune [OPTION...]",
        "Drop the recordings and undo copies of sessions that ended long ago, and then of the\n"
        "oldest until 5 GiB are left. The log and remembered rules stay.",
        flags, COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    int64_t now_ms = clock_wall_ms();
    struct prune prune = {now_ms - PRUNE_AGE_MS, .dry_run = dry_run, print_dropped, json};
    if (age && !args_parse_time(age, now_ms, &prune.before_ms))
        cli_usage_error(
            "--older-than takes an age such as 12h or 7d, or a date such as 2030-01-31, not '%s'",
            age);
    return cli_with_store(prune_now, &prune);
}
