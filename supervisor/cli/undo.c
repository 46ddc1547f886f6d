/* supervisor/cli/undo.c - `agentsup undo`. */
#include <stdio.h>

#include "supervisor/cli/changes.h"
#include "supervisor/undo/restore.h"
#include "util/fd.h"
#include "util/text.h"

#define LISTED_MOST 200 /* --dry-run lists them all */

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
        if (++*counter > LISTED_MOST && !undo->dry_run)
            continue;
        listing_print(verb_of(step), changes_name(changes, step),
                      S_ISDIR(step->then.mode ? step->then.mode : step->now.mode) ? "/" : "");
        printf("%s%s\n", step->skip ? ": " : "", step->skip ? step->skip : "");
    }
    if (!undo->dry_run && (count > LISTED_MOST || undo->left > LISTED_MOST))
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
    if (undo->yes)
        return true;
    if (!isatty(STDIN_FILENO))
        return err_set(e, 0, "nothing was changed: there is no terminal to confirm on; add --yes");
    printf("\nGo ahead? [y/N] ");
    fflush(stdout);
    return (fgets(answer, sizeof answer, stdin) && strchr("yY", answer[0]) && answer[0]) ||
           err_set(e, 0, "nothing was changed");
}

static bool finish(struct undo *undo, int folder, const char *name, struct err *e)
{
    fflush(stdout);
    if (!restore_run(folder, &undo->left, e))
        return false;
    printf("\nDone. To take this back: agentsup undo %s\n", name);
    return true;
}

/* An undo is a session too, with the journal of what it replaced. */
static bool carry_out(struct undo *undo, const struct project *project, struct err *e)
{
    const struct changes *changes = &undo->changes;
    char *words[] = {"agentsup", "undo", (char *)changes->name};
    struct db_session session = {.project = changes->project,
                                 .workspace = changes->workspace,
                                 .cwd = changes->workspace,
                                 .argv = {words, COUNT(words), 0}};
    struct db *db = db_open(project->state_dir, DB_RUN, e);
    bool begun = db && db_session_begin(db, &session, e);
    OWNED_FD folder = begun ? journal_folder(project->state_dir, session.name, true) : -1;
    bool done = begun &&
                (folder >= 0 ||
                 err_set(e, errno, "nothing was changed: make a folder for the undo's copies")) &&
                restore_prepare(folder, &changes->steps, e) &&
                finish(undo, folder, session.name, e);
    struct err ending;
    if (begun && !(db_begin(db, false, &ending) &&
                   db_finish(db, db_session_end(db, session.id, !done, &ending), &ending)))
        say("%s", ending.text);
    db_close(db);
    return done;
}

/* The project's newest undo, if it never got to its end. */
struct broken {

    const char *key;
    char name[DB_NAME_LENGTH + 1], of[DB_NAME_LENGTH + 1];
    bool running;
};

static void note_broken(void *arg, const struct db_session *session)
{
    struct broken *broken = arg;
    char *const *words = session->argv.items;
    if (!streq(session->project, broken->key))
        return;
    bool is_undo =
        session->argv.count == 3 && streq(words[0], "agentsup") && streq(words[1], "undo");
    snprintf(broken->name, sizeof broken->name, "%s",
             is_undo && session->status != 0 ? session->name : "");
    snprintf(broken->of, sizeof broken->of, "%s", is_undo ? words[2] : "");
    broken->running = session->running;
}

static bool run_undo(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct undo *undo = arg;
    struct changes *changes = &undo->changes;
    struct broken broken = {.key = project->key};
    if (!db_sessions(db, 0, note_broken, &broken, e))
        return false;
    if (*broken.name && broken.running)
        return err_set(e, 0, "another undo is running; wait for it");
    bool named = changes->session_word && !streq(changes->session_word, "last");
    if (*broken.name && !named)
        changes->session_word = broken.of;
    if (!changes_load(changes, db, project, e))
        return false;
    if (changes->running_in_project > 1 && !named && !changes->decision)
        return err_set(e, 0,
                       "several sessions are running here; name one from `agentsup sessions`");

    listing_print("", changes->heading, changes->running ? "\nIt is still running.\n" : "\n");
    OWNED_FD unfinished =
        *broken.name ? journal_folder(project->state_dir, broken.name, false) : -1;
    if (unfinished >= 0 && restore_is_unfinished(unfinished) && streq(broken.of, changes->name)) {
        puts("An undo of it was interrupted. This finishes that one.");
        return undo->dry_run || (confirm(undo, e) && finish(undo, unfinished, broken.name, e));
    }
    return !show_plan(undo) || undo->dry_run || (confirm(undo, e) && carry_out(undo, project, e));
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
    status = listing_run(run_undo, &undo);
    changes_free(&undo.changes);
    return status || !undo.left || undo.dry_run ? status : STATUS_NEGATIVE;
}
