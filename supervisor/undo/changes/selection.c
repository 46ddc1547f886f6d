#include "supervisor/undo/changes/selection.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "supervisor/undo/changes/outline.h"
#include "supervisor/undo/changes/planner.h"
#include "supervisor/undo/changes/session_journal.h"
#include "supervisor/undo/changes/steps.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

/* How many sessions' journals are read in search of the one that is meant. */
#define CANDIDATES_MAX 20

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

/* Whether the session's workspace, which was at `from`, is the current one now: some file or folder
 * that its journal knows lies at the same place in it. */
static bool has_moved_here(const struct project *project, const char *session, const char *from)
{
    OWNED_ENTRIES entries = {0};
    OWNED_FD folder =
        streq(from, project->workspace) ? -1 : journal_folder(project->state_dir, session, false);
    if (folder < 0 || !journal_read(folder, JOURNAL_NAME, &entries, &(struct err){0}))
        return false;
    for (const struct journal_entry *entry = entries.items; entry < entries.items + entries.count;
         entry++) {
        struct file_state now, there = {.mode = 0};
        const char *old = entry->op == OP_MOVE ? entry->other : entry->path,
                   *below = path_below(old, from);
        OWNED char *path = below ? path_clean(project->workspace, below) : NULL;
        if (path && entry->state.mode && file_state_at(path, &now) &&
            file_id_same(&now.id, &entry->state.id))
            return !file_state_at(old, &there) || !file_id_same(&there.id, &now.id);
    }
    return false;
}

/* Sessions in the order of their start. */
struct candidates {
    const struct project *project;
    struct strv names, workspaces;
};

static void add_candidate(struct candidates *found, const struct db_session *session)
{
    OWNED_FD folder = journal_folder(found->project->state_dir, session->name, false);
    if (folder < 0)
        return;
    strv_add(&found->names, session->name);
    strv_add(&found->workspaces, session->workspace);
}

static void add_if_gone(void *found, const struct db_session *session)
{
    if (access(session->workspace, F_OK) < 0)
        add_candidate(found, session);
}

static void add_if_here(void *arg, const struct db_session *session)
{
    struct candidates *found = arg;
    if (streq(session->workspace, found->project->workspace))
        add_candidate(found, session);
}

static bool has_changes(const struct project *project, const char *session, const char *workspace)
{
    struct undo_plan plan;
    bool found =
        planner_make(journal_folder(project->state_dir, session, false),
                     &(struct undo_filter){.workspace = workspace}, &plan, &(struct err){0}) &&
        (plan.undoable || plan.skipped || plan.leaves_refs);
    undo_plan_free(&plan);
    return found;
}

/* The latest session that `add` takes, and that passes `test`. */
static bool find_latest(struct db *db, const struct project *project, db_session_fn *add,
                        bool (*test)(const struct project *, const char *session,
                                     const char *workspace),
                        char name[static DB_NAME_LENGTH + 1])
{
    struct candidates found = {.project = project};
    size_t at = db_sessions(db, 0, add, &found, &(struct err){0}) ? found.names.count : 0;
    bool passes = false;
    for (int left = CANDIDATES_MAX; at > 0 && left > 0 && !passes; left--) {
        at--;
        passes = test(project, found.names.items[at], found.workspaces.items[at]);
    }
    if (passes)
        snprintf(name, DB_NAME_LENGTH + 1, "%s", found.names.items[at]);
    strv_free(&found.names);
    strv_free(&found.workspaces);
    return passes;
}

bool selection_find_likelier(const struct selection *selection, struct db *db,
                             const struct project *project, char name[static DB_NAME_LENGTH + 1])
{
    const struct undo_plan *plan = &selection->plan;
    bool doubtful = !(plan->undoable || plan->skipped || plan->leaves_refs) ||
                    !streq(selection->workspace, project->workspace);
    return doubtful && find_latest(db, project, add_if_here, has_changes, name) &&
           !streq(name, selection->name);
}

const char *selection_undone_by(const struct db_session *session)
{
    char *const *words = session->argv.items;
    bool is_undo =
        session->argv.count == 3 && streq(words[0], "agentsup") && streq(words[1], "undo");
    return is_undo ? words[2] : NULL;
}

static void note_undone(void *name, const struct db_session *session)
{
    const char *undone = selection_undone_by(session);
    snprintf(name, DB_NAME_LENGTH + 1, "%s", undone ? undone : "");
}

/* An undo has no steps, screen or questions, so it stands for the run that it goes back to. */
static bool find_run_behind(struct db *db, const struct project *project, int64_t *id,
                            struct err *e)
{
    for (int64_t later = INT64_MAX; *id < later;) {
        char undone[DB_NAME_LENGTH + 1] = "";
        later = *id;
        if (!db_sessions(db, *id, note_undone, undone, e) ||
            (*undone && !db_session_find(db, undone, project->key, id, e)))
            return false;
    }
    return true;
}

struct latest {
    const struct project *project;
    int64_t here; /* the latest session of this work tree, or 0 */
    bool running_elsewhere;
};

static void note_latest(void *arg, const struct db_session *session)
{
    struct latest *latest = arg;
    if (!streq(session->project, latest->project->key))
        return;
    if (streq(session->workspace, latest->project->workspace))
        latest->here = session->id;
    else
        latest->running_elsewhere |= session->running;
}

/* "last" is the project's latest session. But while agents are at work in other work trees, that is
 * a matter of chance, so this work tree's latest is meant. */
static bool find_named(struct db *db, const struct project *project, const char *word, int64_t *id,
                       struct err *e)
{
    struct latest latest = {.project = project};
    if (!db_session_find(db, word, project->key, id, e) ||
        (streq(word, "last") && !db_sessions(db, 0, note_latest, &latest, e)))
        return false;
    if (latest.running_elsewhere && latest.here)
        *id = latest.here;
    return true;
}

bool selection_find_run(struct db *db, const struct project *project, const char *word, int64_t *id,
                        struct err *e)
{
    word = word ? word : "last";
    return find_named(db, project, word, id, e) &&
           (!streq(word, "last") || find_run_behind(db, project, id, e));
}

/* *e says that there is no such session. Add a hint if the word is likelier to be a path. */
static bool refuse_unknown(const struct selection_request *request, const char *word, struct err *e)
{
    if (!request->takes_paths || streq(word, "last") ||
        (!word[strspn(word, "0123456789abcdef")] && access(word, F_OK) < 0))
        return false;
    OWNED_BUF path = {0};
    text_add_quoted(&path, word);
    return err_set(e, 0,
                   "no session '%s'; `agentsup sessions` lists them, and a path goes after --, as "
                   "in `-- %s`",
                   word, path.data);
}

/* `decided` is the session of the request's decision, or 0. */
static bool find_session(struct selection *selection, const struct selection_request *request,
                         int64_t decided, struct db *db, const struct project *project,
                         struct err *e)
{
    int64_t id = decided;
    const char *word = request->session ? request->session : "last";
    char moved[DB_NAME_LENGTH + 1];
    if ((request->session || !decided) && !find_named(db, project, word, &id, e)) {
        if (e->code != ENOENT || decided)
            return false;
        if (!streq(word, "last") || !find_latest(db, project, add_if_gone, has_moved_here, moved))
            return take_unlisted(selection, project, word) || refuse_unknown(request, word, e);
        if (!db_session_find(db, moved, project->key, &id, e))
            return false;
    }
    if (decided && id != decided)
        return err_set(e, 0, "decision %lld is not of that session; leave the session out",
                       (long long)request->decision);
    bool wants_run = streq(word, "last") && (request->step_use || request->wants_run);
    return (!wants_run || find_run_behind(db, project, &id, e)) &&
           db_sessions(db, id, take_session, selection, e);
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

struct undo_search {
    const char *state_dir;
    struct strv names; /* the run, and its undos so far */
    struct later_undos *undos;
};

static void add_if_undo(void *arg, const struct db_session *session)
{
    struct undo_search *search = arg;
    const char *undone = selection_undone_by(session);
    if (!undone || !strv_has(&search->names, undone) ||
        search->undos->count == COUNT(search->undos->folders))
        return;
    strv_add(&search->names, session->name);
    int folder = lock_copies(search->state_dir, session->name);
    if (folder >= 0)
        search->undos->folders[search->undos->count++] = folder;
}

static bool find_undos(struct selection *selection, struct db *db, const struct project *project,
                       struct err *e)
{
    struct undo_search search = {project->state_dir, .undos = &selection->undos};
    strv_add(&search.names, selection->name);
    bool read = db_sessions(db, 0, add_if_undo, &search, e);
    strv_free(&search.names);
    return read;
}

/* All but the plan, of which only `folder` is set. */
static bool open_selection(struct selection *selection, const struct selection_request *request,
                           struct db *db, const struct project *project, struct undo_filter *filter,
                           struct err *e)
{
    struct decision decision = {0};
    struct db_filter by_id = {.id = request->decision};
    if (request->decision && !db_decisions(db, &by_id, take_decision, &decision, e))
        return false;
    if (request->decision && !decision.session)
        return err_set(e, 0, "no decision %lld; `agentsup log` lists them",
                       (long long)request->decision);
    if (!find_session(selection, request, decision.session, db, project, e) ||
        ((request->step_use || request->wants_run) && !find_undos(selection, db, project, e)))
        return false;

    if (has_moved_here(project, selection->name, selection->workspace)) {
        selection->moved_from = selection->workspace;
        selection->workspace = xstrdup(project->workspace);
        free(selection->project);
        selection->project = xstrdup(project->key);
    }
    selection->step = request->step;
    selection->gone = access(selection->workspace, F_OK) < 0 && errno == ENOENT;

    /* If the session worked elsewhere, as in a worktree, relative paths start at its workspace. */
    const char *start =
        streq(project->workspace, selection->workspace) ? project->cwd : selection->workspace;
    for (char **path = request->paths; *path; path++)
        strv_add_owned(&selection->paths, path_clean(start, *path));
    *filter = (struct undo_filter){selection->workspace,  (uint64_t)request->since_ms,
                                   decision.ticket,       selection->paths,
                                   selection->moved_from, request->force,
                                   request->git,          .step_use = request->step_use,
                                   .step = request->step, .undos = &selection->undos};
    selection->plan.folder = lock_copies(project->state_dir, selection->name);
    return selection->plan.folder >= 0 || errno == ENOENT ||
           err_set(e, errno, "open the session's copies");
}

/* Undo leaves git's own files, output of which there is no copy, and the person's later work. */
static bool is_all_undone(const struct selection *selection)
{
    const struct undo_plan *plan = &selection->plan;
    bool undone = selection->undos.count && !plan->unreachable.count;
    for (const struct path_change *change = plan->changes; change < plan->changes + plan->count;
         change++)
        undone &= change->by_git || (change->skip && (streq(change->skip, UNDO_REGENERABLE) ||
                                                      streq(change->skip, UNDO_CHANGED_OUTSIDE)));
    return undone;
}

bool selection_load(struct selection *selection, const struct selection_request *request,
                    struct db *db, const struct project *project, struct err *e)
{
    struct undo_filter filter;
    if (!open_selection(selection, request, db, project, &filter, e) ||
        !planner_make(selection->plan.folder, &filter, &selection->plan, e))
        return false;
    selection->undone =
        request->outlines && request->wants_run && !selection->gone && is_all_undone(selection);
    filter.undos = request->step_use ? filter.undos : NULL; /* a run's outline is of it alone */
    return !request->outlines || !(selection->gone || selection->undone) ||
           outline_apply(&selection->plan, &filter, selection->gone ? selection->workspace : "/",
                         e);
}

bool selection_load_steps(struct selection *selection, const char *word, struct db *db,
                          const struct project *project, struct steps *steps, struct err *e)
{
    struct selection_request request = {word, .paths = (char *[]){NULL}, .step_use = STEP_BACK_TO};
    struct undo_filter filter;
    OWNED_JOURNAL journal = {0};
    if (!open_selection(selection, &request, db, project, &filter, e) ||
        !session_journal_read(&journal, selection->plan.folder, &filter, e))
        return false;
    steps_list(&journal.entries, steps);
    return true;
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
    free(selection->moved_from);
    strv_free(&selection->paths);
    free(selection->command);
    undo_plan_free(&selection->plan);
    while (selection->undos.count)
        close(selection->undos.folders[--selection->undos.count]);
}
