#include "supervisor/undo/changes/selection.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define REF_MAX 256

struct found {
    int64_t session;
    uint64_t ticket;
};

bool changes_parse(struct changes *changes, const struct syntax *syntax, int argc, char **argv,
                   int *status)
{
    int end = 1;
    while (end < argc && !streq(argv[end], "--"))
        end++;
    changes->path_words = argv + (end < argc ? end + 1 : end);
    argv[end] = NULL;
    if (!args_parse(syntax, end, argv, &changes->session_word, status))
        return false;
    int64_t ignored = 0;
    *status = STATUS_USAGE;
    if (changes->since && !args_parse_time(changes->since, clock_wall_ms(), &ignored)) {
        say("--since takes an age such as 10m or 2h, today, yesterday, or a date; not '%s'",
            changes->since);
        return false;
    }
    return !changes->decision || args_parse_id(changes->decision, "log", &ignored);
}

static void take_decision(void *arg, const struct db_decision *row)
{
    /* A row without a ticket covered no change, and must not stand for the whole session. */
    *(struct found *)arg = (struct found){row->session, row->ticket ? row->ticket : UINT64_MAX};
}

static void take_session(void *arg, const struct db_session *session)
{
    struct changes *changes = arg;
    OWNED char *command = text_command(&session->argv);
    memcpy(changes->name, session->name, sizeof changes->name);
    changes->workspace = xstrdup(session->workspace);
    changes->project = xstrdup(session->project);
    changes->running = session->running;
    changes->heading =
        xasprintf("Session %s, started %s in %s: %.200s", session->name,
                  output_local_time(session->started_ms).text, session->workspace, command);
}

static void count_running(void *arg, const struct db_session *session)
{
    struct changes *changes = arg;
    changes->running_in_project += session->running && streq(session->project, changes->project);
}

/* The copies of a session outlive a database that was kept aside. */
static bool take_unlisted(struct changes *changes, const struct project *project, const char *word)
{
    bool is_name = strspn(word, "0123456789abcdef") == DB_NAME_LENGTH && !word[DB_NAME_LENGTH];
    OWNED_FD folder = is_name ? journal_folder(project->state_dir, word, false) : -1;
    if (folder < 0)
        return false;
    memcpy(changes->name, word, sizeof changes->name);
    changes->workspace = xstrdup(project->workspace);
    changes->project = xstrdup(project->key);
    changes->heading = xasprintf("Session %s, which the log no longer holds", word);
    return true;
}

/* The session's folder, with a lock that keeps `prune` from it; or -1. */
static int hold_copies(const char *state_dir, const char *session)
{
    OWNED_FD found = journal_folder(state_dir, session, false);
    OWNED_FD folder = found < 0 ? -1 : openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_SH) < 0)
        return -1;
    OWNED_FD still_there = journal_folder(state_dir, session, false);
    return still_there < 0 ? -1 : fd_take(&folder);
}

static bool find_session(struct changes *changes, struct db *db, const struct project *project,
                         struct found *found, struct err *e)
{
    struct db_filter filter = {0};
    int64_t named = 0;
    if (changes->decision && args_parse_id(changes->decision, "log", &filter.id)) {
        if (!db_decisions(db, &filter, take_decision, found, e))
            return false;
        if (!found->session)
            return err_set(e, 0, "no decision %s; `agentsup log` lists them", changes->decision);
    }
    const char *word = changes->session_word ? changes->session_word : "last";
    if ((changes->session_word || !found->session) &&
        !db_session_find(db, word, project->key, &named, e))
        return e->code == ENOENT && !found->session && take_unlisted(changes, project, word);
    if (named && found->session && named != found->session)
        return err_set(e, 0, "decision %s is not of that session; leave the session out",
                       changes->decision);
    return db_sessions(db, named ? named : found->session, take_session, changes, e) &&
           db_sessions(db, 0, count_running, changes, e);
}

bool changes_load(struct changes *changes, struct db *db, const struct project *project,
                  struct err *e)
{
    struct found found = {0};
    if (!find_session(changes, db, project, &found, e))
        return false;
    struct rewind_choice choice = {changes->workspace, .ticket = found.ticket};
    int64_t since_ms = 0;
    if (changes->since && args_parse_time(changes->since, clock_wall_ms(), &since_ms))
        choice.since_ms = (uint64_t)since_ms;
    /* From elsewhere, as for a worktree, a relative path starts at the session's workspace. */
    const char *start =
        streq(project->workspace, changes->workspace) ? project->cwd : changes->workspace;
    for (char **word = changes->path_words; *word; word++)
        strv_add_owned(&choice.paths, path_clean(start, *word));

    int folder = hold_copies(project->state_dir, changes->name);
    bool planned =
        (folder >= 0 || errno == ENOENT || err_set(e, errno, "open the session's copies")) &&
        rewind_plan(folder, &choice, &changes->steps, e);
    strv_free(&choice.paths);
    return planned;
}

const char *changes_name(const struct changes *changes, const struct step *step)
{
    const char *below = path_below(step->path, changes->workspace);
    return !below ? step->path : *below ? below : ".";
}

static void print_ref(const struct changes *changes, const struct step *step, const char *ref)
{
    OWNED_BUF commit = {0};
    OWNED_BUF line = {0};
    OWNED_FD then = step->then.mode ? step_open_then(&changes->steps, step) : -1;
    size_t digits = then >= 0 && fd_read_all(then, REF_MAX, &commit)
                        ? strspn(buf_str(&commit), "0123456789abcdef")
                        : 0;
    const char *inside = strstr(step->path, "/.git/");
    OWNED char *top = inside ? xstrndup(step->path, (size_t)(inside - step->path)) : NULL;
    buf_puts(&line, "git ");
    if (top && !streq(top, changes->workspace)) {
        buf_puts(&line, "-C ");
        text_add_quoted(&line, top);
        buf_putc(&line, ' ');
    }
    buf_puts(&line, digits ? "update-ref " : "reflog ");
    text_add_quoted(&line, ref);
    buf_printf(&line, digits ? " %.*s" : "%.*s   # it is new, or was packed", (int)digits,
               buf_str(&commit));
    printf("  %s\n", line.data);
}

void changes_print_refs(const struct changes *changes)
{
    size_t printed = 0;
    for (size_t i = 0; i < changes->steps.count; i++) {
        const struct step *step = &changes->steps.items[i];
        const char *ref = strstr(step->path, "/refs/heads/");
        ref = ref ? ref : strstr(step->path, "/refs/tags/");
        if (!step->by_git || !ref || strstr(step->path, "/logs/refs/") ||
            !S_ISREG(step->now.mode | step->then.mode))
            continue;
        if (!printed++)
            puts("\ngit's refs, index and objects are left alone. To move a ref back:");
        print_ref(changes, step, ref + 1);
    }
}

void changes_free(struct changes *changes)
{
    free(changes->workspace);
    free(changes->project);
    free(changes->heading);
    steps_free(&changes->steps);
}
