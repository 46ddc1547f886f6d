#include "supervisor/undo/restore/undo_session.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "supervisor/undo/restore/restore.h"
#include "util/fd.h"
#include "util/path.h"

/* If the session is an undo that has not succeeded, the name of the session that it is to undo. */
static const char *subject_of_incomplete(const struct db_session *session)
{
    return session->status != 0 ? selection_undone_by(session) : NULL;
}

/* The project's sessions that bear on a new undo. */
struct neighbours {
    struct undo_session *undo;
    char retried[DB_NAME_LENGTH + 1]; /* what the newest of them failed to undo, or "" */
    size_t running, running_undos;
};

static void note_retry(void *arg, const struct db_session *session)
{
    struct neighbours *found = arg;
    const char *subject = subject_of_incomplete(session);
    if (streq(session->project, found->undo->project->key))
        snprintf(found->retried, sizeof found->retried, "%s", subject ? subject : "");
}

static void note_neighbour(void *arg, const struct db_session *session)
{
    struct neighbours *found = arg;
    struct undo_session *undo = found->undo;
    const char *subject = subject_of_incomplete(session);
    if (!streq(session->project, undo->selection.project))
        return;
    /* Runs in other work trees leave no doubt about one of this work tree. */
    const char *here = undo->project->workspace;
    found->running += session->running &&
                      (streq(session->workspace, here) || !streq(undo->selection.workspace, here));
    found->running_undos += session->running && subject;
    if (!subject || session->running || streq(session->name, undo->selection.name))
        return;
    OWNED_FD folder = journal_folder(undo->project->state_dir, session->name, false);
    if (folder < 0 || !plan_file_exists(folder))
        return;
    if (streq(subject, undo->selection.name)) {
        undo->resumes = true;
        undo->id = session->id;
        memcpy(undo->name, session->name, sizeof undo->name);
    } else {
        say("an undo of session %s is unfinished; `agentsup undo %s` finishes it", subject,
            subject);
    }
}

bool undo_session_prepare(struct undo_session *undo, struct selection_request request,
                          struct db *db, const struct project *project, struct err *e)
{
    struct neighbours found = {.undo = undo};
    bool named = request.decision || (request.session && !streq(request.session, "last"));
    undo->db = db;
    undo->project = project;
    if (!db_sessions(db, 0, note_retry, &found, e))
        return false;
    /* After a failed undo, a plain `undo` tries again. It does not take the failed undo back. */
    if (*found.retried && !named)
        request.session = found.retried;
    if (!selection_load(&undo->selection, &request, db, project, e) ||
        !db_sessions(db, 0, note_neighbour, &found, e))
        return false;
    if (found.running_undos)
        return err_set(e, 0, "another undo is running; wait for it");
    if (found.running > 1 && !named)
        return err_set(
            e, 0,
            "several sessions are running in this project; name one from `agentsup sessions`");
    undo->left = undo->resumes ? 0 : undo->selection.plan.skipped;
    return true;
}

/* Undos take turns, so that none acts on files that another is halfway through. The lock is held
 * until the returned descriptor is closed. */
static int take_turn(const struct project *project, struct err *e)
{
    OWNED char *path = path_join(project->state_dir, "undo.lock");
    OWNED_FD lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool taken = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
    if (!taken && errno == EWOULDBLOCK) {
        say("waiting for another undo to end");
        taken = flock(lock, LOCK_EX) == 0;
    }
    if (!taken)
        err_format(e, errno, "lock %s", path);
    return taken ? fd_take(&lock) : -1;
}

static const char *remedy_for(int error)
{
    return error == ENOSPC || error == EDQUOT ? "free some space" : "put that right";
}

/* Add to the error that it came before any change. Returns false. */
static bool fail_unchanged(struct err *e)
{
    struct err cause = *e;
    if (!cause.code)
        return err_wrap(e, "nothing was changed");
    return err_set(e, 0, "nothing was changed: %s; %s, and run undo again", cause.text,
                   remedy_for(cause.code));
}

static bool restore(struct undo_session *undo, int folder, struct err *e)
{
    struct err cause;
    OWNED_STRV remarks = {0};
    struct restore restore = {folder, folder, undo->resumes, &undo->left, .remarks = &remarks};
    bool done = restore_run(&restore, &cause);
    for (size_t i = 0; i < remarks.count; i++)
        say("%s", remarks.items[i]);
    return done ||
           err_set(e, 0,
                   "the undo is unfinished, and every file is kept: %s; %s, then finish it with "
                   "`agentsup undo %s`",
                   cause.text, remedy_for(cause.code), undo->selection.name);
}

/* Returns `done`. */
static bool end_session(const struct undo_session *undo, bool done)
{
    struct err e;
    struct db *db = undo->db;
    if (!db_begin(db, false, &e) || !db_finish(db, db_session_end(db, undo->id, !done, &e), &e))
        say("the end of this undo is not in the log: %s", e.text);
    return done;
}

static bool start(struct undo_session *undo, struct err *e)
{
    struct selection *selection = &undo->selection;
    char *words[] = {"agentsup", "undo", selection->name};
    struct db_session session = {.project = selection->project,
                                 .workspace = selection->workspace,
                                 .cwd = selection->workspace,
                                 .argv = {words, COUNT(words), 0}};
    if (!undo_plan_still_holds(&selection->plan, e) || !db_session_begin(undo->db, &session, e))
        return fail_unchanged(e);
    undo->id = session.id;
    memcpy(undo->name, session.name, sizeof undo->name);
    OWNED_FD folder = journal_folder(undo->project->state_dir, undo->name, true);
    bool planned = folder < 0 ? err_set(e, errno, "make a folder for the undo's copies")
                              : plan_file_write(folder, &selection->plan, e);
    return end_session(undo, planned ? restore(undo, folder, e) : fail_unchanged(e));
}

bool undo_session_run(struct undo_session *undo, struct err *e)
{
    OWNED_FD turn = take_turn(undo->project, e);
    if (turn < 0)
        return fail_unchanged(e);
    if (!undo->resumes)
        return start(undo, e);
    OWNED_FD folder = journal_folder(undo->project->state_dir, undo->name, false);
    if (folder < 0 || !plan_file_exists(folder))
        return err_set(e, 0, "nothing was changed: another undo has finished it");
    return restore(undo, folder, e) && end_session(undo, true);
}

bool undo_session_retire(const struct undo_session *undo, const struct selection_request *request,
                         struct err *e)
{
    int folder = undo->selection.plan.folder;
    bool whole = !request->since_ms && !request->decision && !request->step && !*request->paths &&
                 !undo->left;
    return undo->resumes || !whole || folder < 0 || !plan_file_exists(folder) ||
           plan_file_drop(folder, e);
}
