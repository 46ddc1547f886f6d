#include "supervisor/undo/changes/selection.h"

#include <fcntl.h>
#include <sys/file.h>

#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

struct decision {
    int64_t session;
    uint64_t ticket;
};

/* A row with no ticket allowed no change. It gets a ticket that matches nothing, since 0 would
 * choose the whole session. */
static void take_decision(void *arg, const struct db_decision *row)
{
    *(struct decision *)arg =
        (struct decision){row->session, row->ticket ? row->ticket : UINT64_MAX};
}

static void take_session(void *arg, const struct db_session *session)
{
    struct selection *selection = arg;
    memcpy(selection->name, session->name, sizeof selection->name);
    selection->workspace = xstrdup(session->workspace);
    selection->project = xstrdup(session->project);
    selection->command = text_command(&session->argv);
    selection->started_ms = session->started_ms;
    selection->running = session->running;
}

/* When a damaged database has been set aside, its sessions' copies are still there. Such a session
 * can be chosen by its full name, and is taken to belong to the current project. */
static bool take_unlisted(struct selection *selection, const struct project *project,
                          const char *word)
{
    bool is_name = strspn(word, "0123456789abcdef") == DB_NAME_LENGTH && !word[DB_NAME_LENGTH];
    OWNED_FD folder = is_name ? journal_folder(project->state_dir, word, false) : -1;
    if (folder < 0)
        return false;
    memcpy(selection->name, word, sizeof selection->name);
    selection->workspace = xstrdup(project->workspace);
    selection->project = xstrdup(project->key);
    return true;
}

/* `decided` is the session of the request's decision, or 0. */
static bool find_session(struct selection *selection, const struct selection_request *request,
                         int64_t decided, struct db *db, const struct project *project,
                         struct err *e)
{
    int64_t id = decided;
    const char *word = request->session ? request->session : "last";
    if ((request->session || !decided) && !db_session_find(db, word, project->key, &id, e))
        return e->code == ENOENT && !decided && take_unlisted(selection, project, word);
    if (decided && id != decided)
        return err_set(e, 0, "decision %lld is not of that session; leave the session out",
                       (long long)request->decision);
    return db_sessions(db, id, take_session, selection, e);
}

/* Open the session's undo folder with a shared lock, which `prune` respects. Returns -1 with errno
 * set. `prune` may have removed the folder while we waited, so it is looked up a second time. */
static int lock_copies(const char *state_dir, const char *session)
{
    OWNED_FD found = journal_folder(state_dir, session, false);
    OWNED_FD folder = found < 0 ? -1 : openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_SH) < 0)
        return -1;
    OWNED_FD still_there = journal_folder(state_dir, session, false);
    return still_there < 0 ? -1 : fd_take(&folder);
}

bool selection_load(struct selection *selection, const struct selection_request *request,
                    struct db *db, const struct project *project, struct err *e)
{
    struct decision decision = {0};
    struct db_filter by_id = {.id = request->decision};
    if (request->decision && !db_decisions(db, &by_id, take_decision, &decision, e))
        return false;
    if (request->decision && !decision.session)
        return err_set(e, 0, "no decision %lld; `agentsup log` lists them",
                       (long long)request->decision);
    if (!find_session(selection, request, decision.session, db, project, e))
        return false;

    /* If the session worked elsewhere, as in a worktree, relative paths start at its workspace. */
    const char *start =
        streq(project->workspace, selection->workspace) ? project->cwd : selection->workspace;
    OWNED_STRV paths = {0};
    for (char **path = request->paths; *path; path++)
        strv_add_owned(&paths, path_clean(start, *path));
    struct undo_filter filter = {selection->workspace, (uint64_t)request->since_ms, decision.ticket,
                                 paths};
    int folder = lock_copies(project->state_dir, selection->name);
    if (folder < 0 && errno != ENOENT)
        return err_set(e, errno, "open the session's copies");
    return undo_plan_make(folder, &filter, &selection->plan, e);
}

const char *selection_path(const struct selection *selection, const struct path_change *change)
{
    const char *below = path_below(change->path, selection->workspace);
    return !below ? change->path : *below ? below : ".";
}

void selection_free(struct selection *selection)
{
    free(selection->workspace);
    free(selection->project);
    free(selection->command);
    undo_plan_free(&selection->plan);
}
