/* supervisor/cli/cmd_diff.c - `agentsup diff` and `show`, and the arguments and output that `undo`
 * shares. */
#include <stdio.h>
#include <unistd.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/undo/changes/diff.h"
#include "util/clock.h"

struct diff_command {
    struct selection_request request;
    const char *json, *summary;
    struct selection selection;
};

void cli_parse_selection(struct syntax syntax, int argc, char **argv,
                         struct selection_request *request)
{
    const char *since = NULL, *decision = NULL;
    struct flag flags[8] = {
        {"--since", "TIME", "only changes since then: 10m, 2h, today, or a date", &since},
        {"--decision", "ID", "only what that decision changed", &decision},
    };
    size_t count = 2;
    for (size_t i = 0; i < syntax.flag_count && count < COUNT(flags); i++)
        flags[count++] = syntax.flags[i];
    int end = 1;
    while (end < argc && !streq(argv[end], "--"))
        end++;
    request->paths = argv + (end < argc ? end + 1 : end);
    argv[end] = NULL;
    args_parse(&(struct syntax){syntax.usage, syntax.about, flags, count, 1}, end, argv,
               &request->session);
    for (char **path = request->paths; *path; path++)
        if (!**path)
            cli_usage_error("a path after -- is empty; for the whole session, leave the -- out");
    if (since && !args_parse_time(since, clock_wall_ms(), &request->since_ms))
        cli_usage_error(
            "--since takes an age such as 10m or 2h, today, yesterday, or a date; not '%s'", since);
    if (request->since_ms < 0) /* the journal's times are unsigned */
        request->since_ms = 0;
    if (decision)
        request->decision = args_parse_id(decision, "log");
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
    if (request->session || request->decision)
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
    if (selection->plan.leaves_refs)
        printf(
            "%sTo put back branches, tags, HEAD, the stash and the index: agentsup undo %s --git\n",
            printed ? "" : "\n", selection->name);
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
    printf("  %-8s ", kind);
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
        if (!plan->changes[i].by_git)
            print_summary(diff, &plan->changes[i], diff_may_run_on_host(rules, &plan->changes[i]));
    policy_free(rules);
    return loaded;
}

static bool show_diff(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct diff_command *diff = arg;
    const struct undo_plan *plan = &diff->selection.plan;
    if (!selection_load(&diff->selection, &diff->request, db, project, e))
        return false;
    if (diff->json)
        return print_summaries(diff, project->home, e);
    cli_print_selection(&diff->selection);
    if (!print_summaries(diff, project->home, e))
        return false;
    cli_print_unreachable(&diff->selection);
    if (!plan->undoable && !plan->skipped && !diff->selection.gone)
        puts("No files differ.");
    cli_print_likelier(&diff->selection, &diff->request, db, project);
    cli_print_moved_refs(&diff->selection);
    for (size_t i = 0; i < plan->count && !diff->summary; i++) {
        const struct path_change *change = &plan->changes[i];
        OWNED_BUF patch = {0};
        /* The objects of a repository that came or went whole would drown the patch. */
        if (!change->by_git && !(change->skip && starts_with(change->skip, UNDO_NO_COPY)) &&
            !strstr(change->path, "/.git/objects/") &&
            !diff_add_patch(&patch, &diff->selection, change, e))
            return false;
        fputs(buf_str(&patch), stdout);
    }
    return true;
}

int cli_diff(int argc, char **argv)
{
    struct diff_command diff = {.selection.plan.folder = -1};
    const struct flag flags[] = {
        {"--summary", NULL, "leave the patch out", &diff.summary},
        {"--json", NULL, "the summary, one object a line", &diff.json},
    };
    const struct syntax syntax = {"diff [SESSION] [OPTION...] [-- PATH...]",
                                  "Show what a session changed.", flags, COUNT(flags), 1};
    cli_parse_selection(syntax, argc, argv, &diff.request);
    int status = cli_with_store(show_diff, &diff);
    selection_free(&diff.selection);
    return status;
}

static bool show_file(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct diff_command *show = arg;
    if (!selection_load(&show->selection, &show->request, db, project, e))
        return false;
    char likelier[DB_NAME_LENGTH + 1];
    if (!show->request.session && selection_find_likelier(&show->selection, db, project, likelier))
        say("this is session %s; you may mean %s, the latest with changes here",
            show->selection.name, likelier);
    return diff_write_before(&show->selection, show->selection.paths.items[0], STDOUT_FILENO, e);
}

int cli_show(int argc, char **argv)
{
    struct diff_command show = {.request = {.force = true, .git = true},
                                .selection.plan.folder = -1};
    const struct syntax syntax = {"show [SESSION] [OPTION...] -- PATH",
                                  "Print a file as it was before a session changed it.", NULL, 0,
                                  1};
    cli_parse_selection(syntax, argc, argv, &show.request);
    if (!show.request.paths[0] || show.request.paths[1])
        cli_usage_error("show takes one path, after --: agentsup show -- PATH");
    int status = cli_with_store(show_file, &show);
    selection_free(&show.selection);
    return status;
}
