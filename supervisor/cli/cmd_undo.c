/* supervisor/cli/cmd_undo.c - `agentsup undo`. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "supervisor/undo/changes/restore.h"
#include "supervisor/undo/changes/selection.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define LISTED_MAX 200 /* --dry-run lists them all */

struct undo {
    struct changes changes;
    const char *dry_run, *yes;
    size_t left; /* paths that were skipped or failed */
};

static const char *verb_of(const struct step *step)
{
    if (step->skip)
        return "  skip     ";
    return !step->then.mode ? "  remove   " : step->now.mode ? "  revert   " : "  restore  ";
}

/* Returns how many paths would change. */
static size_t show_plan(struct undo *undo)
{
    const struct changes *changes = &undo->changes;
    size_t count = 0;
    for (size_t i = 0; i < changes->steps.count; i++) {
        const struct step *step = &changes->steps.items[i];
        if (step->by_git)
            continue;
        size_t *counter = step->skip ? &undo->left : &count;
        if (++*counter > LISTED_MAX && !undo->dry_run)
            continue;
        output_escaped(verb_of(step), changes_name(changes, step),
                       S_ISDIR(step->then.mode ? step->then.mode : step->now.mode) ? "/" : "");
        printf("%s%s\n", step->skip ? ": " : "", step->skip ? step->skip : "");
    }
    if (!undo->dry_run && (count > LISTED_MAX || undo->left > LISTED_MAX))
        puts("  and more, which --dry-run lists");
    if (!count)
        puts(changes->steps.folder < 0
                 ? "Nothing to undo: it changed no files, or its copies were pruned."
                 : "Nothing to undo.");
    changes_print_refs(changes);
    return count;
}

static bool confirm(const struct undo *undo, struct err *e)
{
    char answer[16] = "";
    fflush(stdout);
    if (undo->yes)
        return true;
    if (!isatty(STDIN_FILENO))
        return err_set(e, 0, "nothing was changed: there is no terminal to confirm on; add --yes");
    printf("\nGo ahead? [y/N] ");
    fflush(stdout);
    return (fgets(answer, sizeof answer, stdin) && strchr("yY", answer[0]) && answer[0]) ||
           err_set(e, 0, "nothing was changed");
}

/* Undos take turns, so that none acts on what another is halfway through. Returns the lock. */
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

static bool unchanged(struct err *e)
{
    struct err cause = *e;
    if (!cause.code)
        return err_wrap(e, "nothing was changed");
    return err_set(e, 0, "nothing was changed: %s; %s, and run undo again", cause.text,
                   remedy_for(cause.code));
}

static bool finish(struct undo *undo, int folder, const char *name, bool again, struct err *e)
{
    struct err cause;
    if (!restore_run(folder, again, &undo->left, &cause))
        return err_set(e, 0,
                       "the undo is unfinished, and every file is kept: %s; %s, then finish it "
                       "with `agentsup undo %s`",
                       cause.text, remedy_for(cause.code), undo->changes.name);
    printf("\nDone. To take this back: agentsup undo %s\n", name);
    return true;
}

static void end_session(struct db *db, int64_t session, bool done)
{
    struct err e;
    if (!db_begin(db, false, &e) || !db_finish(db, db_session_end(db, session, !done, &e), &e))
        say("the end of this undo is not in the log: %s", e.text);
}

/* An undo is a session too, with the journal of what it replaced. */
static bool carry_out(struct undo *undo, struct db *db, const struct project *project,
                      struct err *e)
{
    const struct changes *changes = &undo->changes;
    char *words[] = {"agentsup", "undo", (char *)changes->name};
    struct db_session session = {.project = changes->project,
                                 .workspace = changes->workspace,
                                 .cwd = changes->workspace,
                                 .argv = {words, COUNT(words), 0}};
    OWNED_FD turn = take_turn(project, e);
    if (turn < 0 || !undo_plan_still_holds(&changes->steps, e) ||
        !db_session_begin(db, &session, e))
        return unchanged(e);
    OWNED_FD folder = journal_folder(project->state_dir, session.name, true);
    bool planned = folder < 0 ? err_set(e, errno, "make a folder for the undo's copies")
                              : undo_plan_write(folder, &changes->steps, e);
    bool done = planned ? finish(undo, folder, session.name, false, e) : unchanged(e);
    end_session(db, session.id, done);
    return done;
}

/* What the project's sessions tell of earlier undos. */
struct earlier {
    const char *state_dir, *project;
    const char *subject; /* the session to be undone, once that is known */
    bool running;
    char retried[DB_NAME_LENGTH + 1]; /* what the newest session, if an undo, failed to undo */
    char unfinished[DB_NAME_LENGTH + 1];
    int64_t unfinished_id; /* both of an undo of the subject */
};

static void note_earlier(void *arg, const struct db_session *session)
{
    struct earlier *earlier = arg;
    char *const *words = session->argv.items;
    if (!streq(session->project, earlier->project))
        return;
    bool broken = session->status != 0 && session->argv.count == 3 && streq(words[0], "agentsup") &&
                  streq(words[1], "undo");
    snprintf(earlier->retried, sizeof earlier->retried, "%s", broken ? words[2] : "");
    earlier->running |= broken && session->running;
    if (!broken || session->running || !earlier->subject)
        return;
    OWNED_FD folder = journal_folder(earlier->state_dir, session->name, false);
    if (folder < 0 || !undo_plan_exists(folder) || streq(session->name, earlier->subject))
        return;
    if (!streq(words[2], earlier->subject)) {
        say("an undo of session %s is unfinished; `agentsup undo %s` finishes it", words[2],
            words[2]);
        return;
    }
    memcpy(earlier->unfinished, session->name, sizeof earlier->unfinished);
    earlier->unfinished_id = session->id;
}

static bool resume(struct undo *undo, struct db *db, const struct project *project,
                   const struct earlier *earlier, struct err *e)
{
    OWNED_FD turn = take_turn(project, e);
    if (turn < 0)
        return unchanged(e);
    OWNED_FD folder = journal_folder(project->state_dir, earlier->unfinished, false);
    if (folder < 0 || !undo_plan_exists(folder))
        return err_set(e, 0, "nothing was changed: another undo has finished it");
    if (!finish(undo, folder, earlier->unfinished, true, e))
        return false;
    end_session(db, earlier->unfinished_id, true);
    return true;
}

/* An unfinished undo that has been taken back whole is not to be finished any more. */
static bool retire_plan(const struct undo *undo, struct err *e)
{
    const struct changes *changes = &undo->changes;
    bool whole = !changes->since && !changes->decision && !*changes->path_words && !undo->left;
    return !whole || changes->steps.folder < 0 || !undo_plan_exists(changes->steps.folder) ||
           undo_plan_drop(changes->steps.folder, e);
}

static bool run_undo(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct undo *undo = arg;
    struct changes *changes = &undo->changes;
    struct earlier here = {project->state_dir, .project = project->key};
    if (!db_sessions(db, 0, note_earlier, &here, e))
        return false;
    bool named = changes->session_word && !streq(changes->session_word, "last");
    if (*here.retried && !named && !changes->decision)
        changes->session_word = here.retried;
    if (!changes_load(changes, db, project, e))
        return false;
    struct earlier earlier = {project->state_dir, changes->project, .subject = changes->name};
    if (!db_sessions(db, 0, note_earlier, &earlier, e))
        return false;
    if (earlier.running)
        return err_set(e, 0, "another undo is running; wait for it");
    if (changes->running_in_project > 1 && !named && !changes->decision)
        return err_set(e, 0,
                       "several sessions are running here; name one from `agentsup sessions`");

    output_escaped("", changes->heading, changes->running ? "\nIt is still running.\n" : "\n");
    if (earlier.unfinished_id) {
        puts("An undo of it was interrupted. This finishes that one.");
        return undo->dry_run || (confirm(undo, e) && resume(undo, db, project, &earlier, e));
    }
    size_t count = show_plan(undo);
    return undo->dry_run || ((!count || (confirm(undo, e) && carry_out(undo, db, project, e))) &&
                             retire_plan(undo, e));
}

int cli_undo(int argc, char **argv)
{
    struct undo undo = {.changes = CHANGES_INIT};
    const struct flag flags[] = {
        CHANGES_FLAGS(undo.changes),
        {"--dry-run", NULL, "show the plan, and change nothing", &undo.dry_run},
        {"--yes", NULL, "do not ask", &undo.yes},
    };
    const struct syntax syntax = {
        "undo [SESSION] [OPTION...] [-- PATH...]",
        "Put back what a session changed. Status 1 if something was left.", flags, COUNT(flags), 1};
    int status = STATUS_OK;
    if (!changes_parse(&undo.changes, &syntax, argc, argv, &status))
        return status;
    status = cli_with_store(run_undo, &undo);
    changes_free(&undo.changes);
    return status || !undo.left || undo.dry_run ? status : STATUS_NEGATIVE;
}
