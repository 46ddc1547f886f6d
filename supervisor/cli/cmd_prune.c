/* supervisor/cli/cmd_prune.c - `agentsup prune`: drop the recordings and undo copies of old
 * sessions, or the private homes of projects that are gone, and list what went. */
#include <errno.h>
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/log/prune.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/clock.h"
#include "util/os/folders.h"
#include "util/path.h"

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

struct projects {
    struct strv all, running;
};

static void note_project(void *arg, const struct db_session *session)
{
    struct projects *projects = arg;
    struct strv *list = session->running ? &projects->running : &projects->all;
    if (!strv_has(list, session->project))
        strv_add(list, session->project);
}

static bool drop_homes_of(struct prune *prune, DIR *homes, const char *key, struct err *e)
{
    OWNED char *start = plan_home_name(key);
    rewinddir(homes);
    for (const struct dirent *entry; (entry = folders_next(homes));) {
        int64_t bytes = 0;
        if (!starts_with(entry->d_name, start))
            continue;
        if (!prune_tree(dirfd(homes), entry->d_name, !prune->dry_run, &bytes))
            return err_set(e, errno, "remove the private home of %s", key);
        prune->dropped++;
        prune->freed += bytes;
        OWNED char *size = xasprintf("%10s  of ", text_size(bytes, SIZE_BINARY).text);
        if (prune->json)
            output_json(json_pack("{so sI ss sb}", "project", output_json_string(key), "bytes",
                                  (json_int_t)bytes, "reason", "gone", "dropped", !prune->dry_run));
        else
            output_escaped(size, key, "\n");
    }
    return true;
}

static bool prune_homes(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct prune *prune = arg;
    struct projects projects = {0};
    OWNED char *path = path_join(project->state_dir, "homes");
    OWNED_DIR *homes = opendir(path);
    bool ok = (homes || errno == ENOENT || err_set(e, errno, "read %s", path)) &&
              db_sessions(db, 0, note_project, &projects, e);
    for (size_t i = 0; ok && homes && i < projects.all.count; i++) {
        const char *key = projects.all.items[i];
        struct stat st;
        if (lstat(key, &st) < 0 && errno == ENOENT && !strv_has(&projects.running, key))
            ok = drop_homes_of(prune, homes, key, e);
    }
    if (!prune->json)
        printf("%s %s from %zu private home%s\n", prune->dry_run ? "Would free" : "Freed",
               text_size(prune->freed, SIZE_BINARY).text, prune->dropped,
               prune->dropped == 1 ? "" : "s");
    strv_free(&projects.all);
    strv_free(&projects.running);
    return ok;
}

int cli_prune(int argc, char **argv)
{
    const char *age = NULL, *homes = NULL, *dry_run = NULL, *json = NULL;
    const struct flag flags[] = {
        {"--older-than", "WHEN", "an age such as 12h or 7d, or a date; 30d by default", &age},
        {"--homes", NULL, "instead, the private homes of projects that are gone", &homes},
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
    if (age && homes)
        cli_usage_error("--homes goes by whether a project is there, so it takes no --older-than");
    return cli_with_store(homes ? prune_homes : prune_now, &prune);
}
