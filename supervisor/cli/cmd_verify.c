/* supervisor/cli/cmd_verify.c - `agentsup verify`: what does a sandbox with these options let
 * through? */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/verify/verify.h"

struct report {
    bool json;
    size_t counts[VERIFY_RESULT_COUNT];
};

static int show_help(void)
{
    puts("Usage: agentsup verify [OPTION...]\n\n"
         "Try forbidden things, on canaries, in a real sandbox with these options.\n"
         "The status is 1 if anything leaks or could not be checked.\n");
    args_print_row("--json", "", "one object a check");
    args_print_options(OPTIONS_RUN);
    return STATUS_OK;
}

/* --json is verify's own flag. The other words go to `command`, for the run of the probe, and are
 * parsed here so that a mistake is reported before anything is set up. */
static bool parse(char **argv, bool *json, struct strv *command, struct project *project,
                  struct err *e)
{
    strv_add(command, "agentsup");
    for (argv++; *argv; argv++) {
        if (streq(*argv, "--json"))
            *json = true;
        else if (streq(*argv, "--worktree") || starts_with(*argv, "--worktree="))
            return err_set(e, 0, "verify makes no worktree; run it in one, without --worktree");
        else
            strv_add(command, *argv);
    }
    __attribute__((cleanup(options_free))) struct options options = {0};
    if (!args_parse_options(&options, OPTIONS_RUN, (int)command->count, command->items, e))
        return false;
    if (options.operands.count || options.separated)
        return err_set(e, 0, "verify takes options, but no command; see `agentsup verify --help`");
    return project_find(project, options.workspace, e) && project_check_workspace(project, e);
}

static void print_check(void *arg, const char *check, enum verify_result result, const char *detail)
{
    static const struct result_name names[] = {
        [VERIFY_PASSED] = {"passed", "passed"},
        [VERIFY_LEAK] = {"leak", "LEAK"},
        [VERIFY_UNCHECKED] = {"unchecked", "NOT CHECKED"},
    };
    struct report *report = arg;
    report->counts[result]++;
    output_check(report->json, check, &names[result], detail);
}

static void repeat_errors(struct buf *errors)
{
    for (char *rest = errors->data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            say("%s", line + (starts_with(line, "agentsup: ") ? strlen("agentsup: ") : 0));
}

int cli_verify(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (args_is_help(argv[i]))
            return show_help();
    struct report report = {0};
    OWNED_STRV command = {0};
    OWNED_PROJECT project = {0};
    OWNED_BUF errors = {0};
    struct err e = {0};
    bool parsed = parse(argv, &report.json, &command, &project, &e);
    if (!parsed || !verify_run(&command, &project, print_check, &report, &errors, &e)) {
        say("%s", e.text);
        return parsed ? STATUS_NEGATIVE : STATUS_USAGE;
    }
    size_t leaks = report.counts[VERIFY_LEAK], unchecked = report.counts[VERIFY_UNCHECKED];
    if (!report.json)
        printf("\n%zu passed, %zu leaked, %zu could not be checked\n", report.counts[VERIFY_PASSED],
               leaks, unchecked);
    (void)fflush(stdout);
    if (unchecked) /* the run's own messages may say why */
        repeat_errors(&errors);
    return leaks || unchecked ? STATUS_NEGATIVE : STATUS_OK;
}
