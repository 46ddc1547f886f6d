/* supervisor/cli/cmd_undo.c - `agentsup undo`: show the plan, ask, and put the files back. */
#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/undo/restore/undo_session.h"

#define LISTED_MAX 200 /* paths to change, and as many to skip; --dry-run lists them all */

struct undo_command {
    struct selection_request request;
    const char *dry_run, *yes, *force, *git;
    char name[DB_NAME_LENGTH + 1]; /* of the session, when it is planned a second time */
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
    bool force_helps = false;
    for (size_t i = 0; i < plan->count; i++) {
        const struct path_change *change = &plan->changes[i];
        if (!change->by_git && (change->skip ? ++skipped : ++undoable) <= listed_max)
            print_change(selection, change);
        force_helps |= !change->by_git && change->skip && !starts_with(change->skip, UNDO_NO_COPY);
    }
    cli_print_unreachable(selection);
    if (undoable > listed_max || skipped > listed_max)
        puts("  and more, which --dry-run lists");
    if (!undoable && plan->skipped)
        puts("None of this can be put back as things are.");
    else if (!undoable && !selection->gone)
        puts(plan->folder < 0 ? "Nothing to undo: it changed no files, or its copies were pruned."
             : plan->leaves_refs ? "No files differ."
                                 : "Nothing to undo.");
    OWNED char *step = selection->step ? xasprintf(" --to-step %u", selection->step) : xstrdup("");
    if (force_helps)
        printf("`agentsup undo %s%s --force` also puts back what has changed since, and keeps that "
               "version.\n",
               selection->name, step);
}

/* Returns the first letter of the answer, in lower case. */
static int ask(const char *question)
{
    char answer[16] = "";
    printf("\n%s ", question);
    fflush(stdout);
    return fgets(answer, sizeof answer, stdin) ? tolower((unsigned char)answer[0]) : 0;
}

static bool show_plan(struct undo_command *undo, struct db *db, const struct project *project,
                      struct err *e)
{
    struct undo_session *session = &undo->session;
    if (!undo_session_prepare(session, undo->request, db, project, e))
        return false;
    cli_print_selection(&session->selection);
    if (session->selection.running)
        puts("It is still running.");
    if (session->resumes) {
        puts("An undo of it was interrupted. This finishes that one.");
        return true;
    }
    print_plan(&session->selection, undo->dry_run ? SIZE_MAX : LISTED_MAX);
    cli_print_likelier(&session->selection, &undo->request, db, project);
    cli_print_moved_refs(&session->selection);
    return !session->selection.gone || undo->force || undo->dry_run ||
           err_set(e, 0,
                   "nothing was changed; --force makes the workspace again, with what was kept");
}

static bool carry_out(struct undo_session *session, struct err *e)
{
    fflush(stdout);
    if (!undo_session_run(session, e))
        return false;
    if (session->left)
        printf("\nOnly partly undone: %zu path%s left. To take this back: agentsup undo %s\n",
               session->left, session->left == 1 ? " was" : "s were", session->name);
    else
        printf("\nDone. To take this back: agentsup undo %s\n", session->name);
    return true;
}

static bool run_undo(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct undo_command *undo = arg;
    struct undo_session *session = &undo->session;
    const struct undo_plan *plan = &session->selection.plan;
    for (bool shown = show_plan(undo, db, project, e); shown;
         shown = show_plan(undo, db, project, e)) {
        bool has_work = session->resumes || plan->undoable, on_terminal = isatty(STDIN_FILENO);
        bool offers_git = plan->leaves_refs && !session->resumes && !undo->yes && on_terminal;
        if (undo->dry_run)
            return true;
        if (!has_work && !offers_git)
            return undo_session_retire(session, &undo->request, e);
        if (!undo->yes && !on_terminal)
            return err_set(e, 0,
                           "nothing was changed: there is no terminal to confirm on; add --yes");
        int answer = undo->yes ? 'y'
                               : ask(!has_work    ? "Plan that? [y/N]"
                                     : offers_git ? "Go ahead? [y/N] Or g, to plan it with --git:"
                                                  : "Go ahead? [y/N]");
        if (has_work && answer == 'y')
            return carry_out(session, e) && undo_session_retire(session, &undo->request, e);
        if (!offers_git || (answer != 'g' && answer != 'y'))
            return !has_work || err_set(e, 0, "nothing was changed");
        undo->request.git = true;
        undo->request.session = memcpy(undo->name, session->selection.name, sizeof undo->name);
        selection_free(&session->selection);
        *session = (struct undo_session){.selection.plan.folder = -1};
    }
    return false;
}

int cli_undo(int argc, char **argv)
{
    struct undo_command undo = {.request.step_use = STEP_BACK_TO,
                                .session.selection.plan.folder = -1};
    const struct flag flags[] = {
        {"--dry-run", NULL, "show the plan, and change nothing", &undo.dry_run},
        {"--force", NULL, "also what was changed afterwards; that version is kept", &undo.force},
        {"--git", NULL, "also branches, tags, HEAD, the stash and the index", &undo.git},
        {"--yes", NULL, "do not ask", &undo.yes},
    };
    const struct syntax syntax = {
        "undo [SESSION] [OPTION...] [-- PATH...]",
        "Put back what a session changed. Status 1 if something was left.", flags, COUNT(flags), 1};
    cli_parse_selection(syntax,
                        (struct flag){"--to-step", "N", "go back to just after that step", NULL},
                        argc, argv, &undo.request);
    undo.request.force = undo.force;
    undo.request.git = undo.git;
    int status = cli_with_store(run_undo, &undo);
    selection_free(&undo.session.selection);
    return status || !undo.session.left || undo.dry_run ? status : STATUS_NEGATIVE;
}
