/* supervisor/cli/cmd_undo.c - `agentsup undo`: show the plan, ask, and put the files back. */
#include <stdio.h>
#include <unistd.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/undo/changes/undo_session.h"

#define LISTED_MAX 200 /* paths to change, and as many to skip; --dry-run lists them all */

struct undo_command {
    struct selection_request request;
    const char *dry_run, *yes;
    struct undo_session session;
};

static void print_change(const struct selection *selection, const struct path_change *change)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    printf("  %-8s ", change->skip ? "skip" : !was ? "remove" : is ? "revert" : "restore");
    output_escaped("", selection_path(selection, change), S_ISDIR(was ? was : is) ? "/" : "");
    printf("%s%s\n", change->skip ? ": " : "", change->skip ? change->skip : "");
}

static void print_plan(const struct selection *selection, size_t listed_max)
{
    const struct undo_plan *plan = &selection->plan;
    size_t undoable = 0, skipped = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const struct path_change *change = &plan->changes[i];
        if (!change->by_git && (change->skip ? ++skipped : ++undoable) <= listed_max)
            print_change(selection, change);
    }
    if (undoable > listed_max || skipped > listed_max)
        puts("  and more, which --dry-run lists");
    if (!undoable)
        puts(plan->folder < 0 ? "Nothing to undo: it changed no files, or its copies were pruned."
                              : "Nothing to undo.");
    cli_print_moved_refs(selection);
}

static bool confirm(struct err *e)
{
    char answer[16] = "";
    if (!isatty(STDIN_FILENO))
        return err_set(e, 0, "nothing was changed: there is no terminal to confirm on; add --yes");
    printf("\nGo ahead? [y/N] ");
    fflush(stdout);
    return (fgets(answer, sizeof answer, stdin) && (answer[0] == 'y' || answer[0] == 'Y')) ||
           err_set(e, 0, "nothing was changed");
}

static bool run_undo(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct undo_command *undo = arg;
    struct undo_session *session = &undo->session;
    if (!undo_session_prepare(session, undo->request, db, project, e))
        return false;
    cli_print_selection(&session->selection);
    if (session->selection.running)
        puts("It is still running.");
    if (session->resumes)
        puts("An undo of it was interrupted. This finishes that one.");
    else
        print_plan(&session->selection, undo->dry_run ? SIZE_MAX : LISTED_MAX);
    if (undo->dry_run)
        return true;
    if (session->resumes || session->selection.plan.undoable) {
        fflush(stdout);
        if ((!undo->yes && !confirm(e)) || !undo_session_run(session, e))
            return false;
        printf("\nDone. To take this back: agentsup undo %s\n", session->name);
    }
    return undo_session_retire(session, &undo->request, e);
}

int cli_undo(int argc, char **argv)
{
    struct undo_command undo = {.session.selection.plan.folder = -1};
    const struct flag flags[] = {
        {"--dry-run", NULL, "show the plan, and change nothing", &undo.dry_run},
        {"--yes", NULL, "do not ask", &undo.yes},
    };
    const struct syntax syntax = {
        "undo [SESSION] [OPTION...] [-- PATH...]",
        "Put back what a session changed. Status 1 if something was left.", flags, COUNT(flags), 1};
    cli_parse_selection(syntax, argc, argv, &undo.request);
    int status = cli_with_store(run_undo, &undo);
    selection_free(&undo.session.selection);
    return status || !undo.session.left || undo.dry_run ? status : STATUS_NEGATIVE;
}
