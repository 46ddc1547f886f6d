/* supervisor/cli/cmd_diff.c - `agentsup diff` and `show`, and the arguments and output that `undo`
 * shares. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/cli/print/paging.h"
#include "supervisor/review/build_output.h"
#include "supervisor/review/diff.h"
#include "util/clock.h"
#include "util/fd.h"

struct diff_command {
    struct selection_request request;
    const char *json, *summary, *hide_build, *all, *no_pager;
    struct selection selection;
    struct git *git;
    bool *hidden; /* for each change of the plan */
    bool colour;
};

static unsigned parse_step(const char *word, enum step_use use)
{
    if (use == STEP_BACK_TO && streq(word, "0"))
        return 0;
    int64_t step = args_parse_id(word, "steps");
    return step > UINT_MAX ? UINT_MAX : (unsigned)step;
}

void cli_parse_selection(struct syntax syntax, struct flag step_flag, int argc, char **argv,
                         struct selection_request *request)
{
    const char *since = NULL, *decision = NULL, *step = NULL;
    step_flag.value = &step;
    struct flag flags[9] = {
        {"--since", "TIME", "only changes since then: 10m, today, 18:00, or a date", &since},
        {"--decision", "ID", "only what that decision changed", &decision},
        step_flag,
    };
    size_t count = 3;
    for (size_t i = 0; i < syntax.flag_count && count < COUNT(flags); i++)
        flags[count++] = syntax.flags[i];
    request->paths = args_split(&argc, argv);
    request->takes_paths = true;
    args_parse(&(struct syntax){syntax.usage, syntax.about, flags, count, 1}, argc, argv,
               &request->session);
    for (char **path = request->paths; *path; path++)
        if (!**path)
            cli_usage_error("a path after -- is empty; for the whole session, leave the -- out");
    if (since && !args_parse_time(since, clock_wall_ms(), &request->since_ms))
        cli_usage_error("--since takes an age such as 10m or 2h, today, yesterday, a time such as "
                        "18:00, or a date; not '%s'",
                        since);
    if (request->since_ms < 0) /* the journal's times are unsigned */
        request->since_ms = 0;
    if (decision)
        request->decision = args_parse_id(decision, "log");
    if (step && (since || decision))
        cli_usage_error("%s goes with neither --since nor --decision; choose one", step_flag.name);
    if (step)
        request->step = parse_step(step, request->step_use);
    else
        request->step_use = STEP_UNUSED;
}

void cli_print_selection(const struct selection *selection)
{
    OWNED char *heading =
        selection->command
            ? xasprintf("Session %s, started %s in %s: %.200s", selection->name,
                        output_local_time(selection->started_ms).text, selection->workspace,
                        selection->command)
            : xasprintf("Session %s, which the log no longer holds", selection->name);
    output_escaped("", heading, "\n");
    if (selection->moved_from)
        output_escaped("Its workspace has moved here from ", selection->moved_from, ".\n");
    if (selection->gone)
        puts("Its workspace is no longer there. If you moved it, run this in its new place.");
}

void cli_print_likelier(const struct selection *selection, const struct selection_request *request,
                        struct db *db, const struct project *project)
{
    char name[DB_NAME_LENGTH + 1];
    if (request->session || request->decision || request->step_use)
        return;
    if (!streq(selection->workspace, project->workspace))
        puts("That was in another work tree, not in this one.");
    if (selection_find_likelier(selection, db, project, name))
        printf("You may mean session %s, the latest with changes here.\n", name);
}

void cli_print_unreachable(const struct selection *selection)
{
    for (size_t i = 0; i < selection->plan.unreachable.count; i++)
        output_escaped("  skip     ", selection->plan.unreachable.items[i],
                       ": its folder cannot be entered\n");
}

void cli_print_moved_refs(const struct selection *selection)
{
    size_t printed = 0;
    for (size_t i = 0; i < selection->plan.count; i++) {
        OWNED char *command = diff_ref_command(selection, &selection->plan.changes[i]);
        if (command && !printed++)
            puts("\ngit's refs, index and objects are left alone. To move a ref back:");
        if (command)
            printf("  %s\n", command);
    }
    OWNED char *step = selection->step ? xasprintf(" --to-step %u", selection->step) : xstrdup("");
    if (selection->plan.leaves_refs)
        printf("%sTo put back branches, tags, HEAD, the stash and the index: agentsup undo %s%s "
               "--git\n",
               printed ? "" : "\n", selection->name, step);
}

#define PLAIN "\033[m"
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"

static const char *paint(const struct diff_command *diff, const char *colour)
{
    return diff->colour ? colour : "";
}

static void print_summary(const struct diff_command *diff, const struct path_change *change,
                          bool runs_on_host)
{
    unsigned was = (unsigned)change->before.mode, is = (unsigned)change->now.mode;
    const char *kind = !was ? "added" : !is ? "deleted" : "changed";
    bool folder = S_ISDIR(is ? is : was);
    if (diff->json) {
        output_json(json_pack("{so ss sb sb so}", "path", output_json_string(change->path),
                              "change", kind, "folder", folder, "runs_on_host", runs_on_host,
                              "note", output_json_string(change->skip)));
        return;
    }
    printf("  %s%-8s%s ", paint(diff, !was ? GREEN : !is ? RED : ""), kind, paint(diff, PLAIN));
    output_escaped("", selection_path(&diff->selection, change), folder ? "/" : "");
    if (is && was && is != was)
        printf("  (mode %o, was %o)", is, was);
    if (change->skip)
        printf("  (%s)", change->skip);
    puts(runs_on_host ? "  <- may run on the host later" : "");
}

static bool print_summaries(const struct diff_command *diff, const char *home, struct err *e)
{
    const struct undo_plan *plan = &diff->selection.plan;
    struct policy *rules = policy_new(diff->selection.workspace, home);
    bool loaded = diff_add_host_rules(rules, e);
    for (size_t i = 0; i < plan->count && loaded; i++)
        if (!plan->changes[i].by_git && !diff->hidden[i])
            print_summary(diff, &plan->changes[i], diff_may_run_on_host(rules, &plan->changes[i]));
    policy_free(rules);
    return loaded;
}

/* Fill in diff->hidden, and *line with what sums those changes up. */
static bool hide_build_output(struct diff_command *diff, const char *home, char **line,
                              struct err *e)
{
    const struct undo_plan *plan = &diff->selection.plan;
    struct build_output output;
    bool started = build_output_start(&output, diff->git, diff->selection.workspace, home, e);
    output.stand_in = diff->selection.gone ? diff->selection.project : NULL;
    for (size_t i = 0; started && i < plan->count; i++) {
        diff->hidden[i] =
            !plan->changes[i].by_git && build_output_holds(&output, &plan->changes[i]);
        if (diff->hidden[i])
            build_output_count(&output, &plan->changes[i]);
    }
    *line = build_output_take_line(&output);
    build_output_free(&output);
    return started;
}

static void print_hunks(const struct diff_command *diff, const char *line)
{
    for (int length = 0; diff->colour && *line; line += length + (line[length] == '\n')) {
        length = (int)strcspn(line, "\n");
        const char *colour = *line == '+' ? GREEN : *line == '-' ? RED : *line == '@' ? CYAN : "";
        printf("%s%.*s%s\n", colour, length, line, *colour ? PLAIN : "");
    }
    fputs(line, stdout);
}

static bool print_patch(void *arg, const struct path_change *change, const char *remark,
                        const struct git_patch *patch)
{
    const struct diff_command *diff = arg;
    bool was = change->before.mode, is = change->now.mode;
    OWNED char *name = text_escaped(selection_path(&diff->selection, change));
    if (remark == diff_has_failed)
        return false;
    if (remark == diff_is_binary)
        printf("\nBinary file %s differs\n", name);
    if (remark == diff_is_unreadable)
        printf("\nNot compared, as it is %s: %s\n", remark, name);
    if (!patch->hunks.len)
        return true;
    const char *bold = paint(diff, BOLD), *plain = paint(diff, PLAIN);
    printf("\n%s--- %s%s%s\n", bold, was ? "a/" : "/dev/null", was ? name : "", plain);
    printf("%s+++ %s%s%s\n", bold, is ? "b/" : "/dev/null", is ? name : "", plain);
    print_hunks(diff, patch->hunks.data);
    return true;
}

static bool show_diff(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct diff_command *diff = arg;
    const struct undo_plan *plan = &diff->selection.plan;
    OWNED char *build = NULL;
    if (!selection_load(&diff->selection, &diff->request, db, project, e))
        return false;
    diff->hidden = xcalloc(plan->count + 1, sizeof *diff->hidden);
    bool is_read = isatty(STDOUT_FILENO) && !diff->json && !diff->all && !*diff->request.paths;
    if ((diff->hide_build || is_read) && !hide_build_output(diff, project->home, &build, e))
        return false;
    if (diff->json && build)
        say("left out as build output: %s", build);
    if (diff->json)
        return print_summaries(diff, project->home, e);
    diff->colour = paging_begin(project, !diff->no_pager);
    cli_print_selection(&diff->selection);
    if (!print_summaries(diff, project->home, e))
        return false;
    if (build)
        output_escaped("  build    ", build, "  (--all lists them)\n");
    cli_print_unreachable(&diff->selection);
    if (!plan->undoable && !plan->skipped && !diff->selection.gone)
        puts("No files differ.");
    cli_print_likelier(&diff->selection, &diff->request, db, project);
    if (!diff->request.step)
        cli_print_moved_refs(&diff->selection);
    OWNED bool *wanted = xcalloc(plan->count + 1, sizeof *wanted);
    for (size_t i = 0; i < plan->count && !diff->summary; i++)
        wanted[i] = !diff->hidden[i] && diff_is_listed(plan, &plan->changes[i]);
    return diff_compare(diff->git, plan, wanted, print_patch, diff) ||
           err_set(e, 0,
                   "the rest could not be compared; see `agentsup doctor`, or name fewer paths "
                   "after --");
}

int cli_diff(int argc, char **argv)
{
    struct diff_command diff = {.request = {.step_use = STEP_ALONE, .outlines = true},
                                .selection.plan.folder = -1};
    const struct flag flags[] = {
        {"--summary", NULL, "leave the patch out", &diff.summary},
        {"--json", NULL, "the summary, one object a line", &diff.json},
        {"--hide-build", NULL, "sum up ignored build output; the default on a terminal",
         &diff.hide_build},
        {"--all", NULL, "show it whole; the default elsewhere", &diff.all},
        {"--no-pager", NULL, "do not use $PAGER on a terminal", &diff.no_pager},
    };
    const struct syntax syntax = {"diff [SESSION] [OPTION...] [-- PATH...]",
                                  "Show what a session changed.", flags, COUNT(flags), 1};
    cli_parse_selection(syntax, (struct flag){"--step", "N", "only what that step changed", NULL},
                        argc, argv, &diff.request);
    if (diff.hide_build && diff.all)
        cli_usage_error("--hide-build and --all are opposites; choose one");
    OWNED_FD root = -1;
    diff.git = diff_open_git(&root);
    int status = cli_with_store(show_diff, &diff);
    git_free(diff.git);
    free(diff.hidden);
    selection_free(&diff.selection);
    paging_end();
    return status;
}

static bool show_file(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct diff_command *show = arg;
    if (!selection_load(&show->selection, &show->request, db, project, e))
        return false;
    char likelier[DB_NAME_LENGTH + 1];
    if (!show->request.session && !show->request.step_use &&
        selection_find_likelier(&show->selection, db, project, likelier))
        say("this is session %s; you may mean %s, the latest with changes here",
            show->selection.name, likelier);
    return diff_write_before(&show->selection, show->selection.paths.items[0], STDOUT_FILENO, e);
}

int cli_show(int argc, char **argv)
{
    struct diff_command show = {.request = {.force = true, .git = true, .step_use = STEP_BACK_TO},
                                .selection.plan.folder = -1};
    const struct syntax syntax = {"show [SESSION] [OPTION...] -- PATH",
                                  "Print a file as it was before a session changed it.", NULL, 0,
                                  1};
    cli_parse_selection(syntax,
                        (struct flag){"--step", "N", "as it was just after that step", NULL}, argc,
                        argv, &show.request);
    if (!show.request.paths[0] || show.request.paths[1])
        cli_usage_error("show takes one path, after --: agentsup show -- PATH");
    int status = cli_with_store(show_file, &show);
    selection_free(&show.selection);
    return status;
}
