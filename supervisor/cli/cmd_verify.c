/* supervisor/cli/cmd_verify.c - `agentsup verify`: what does a sandbox with these options let
 * through? And `agentsup doctor`: can this host run agentsup, and if not, what is the fix? */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/verify/verify.h"

struct report {
    const char *json;
    size_t counts[DOCTOR_UNCHECKED + 1];
};

/* --json is verify's own flag. The other words go to `command`, for the run of the probe, and are
 * parsed here so that a mistake is reported before anything is set up. */
static bool parse(char **argv, const char **json, struct strv *command, struct project *project,
                  struct err *e)
{
    strv_add(command, "agentsup");
    for (argv++; *argv; argv++) {
        if (streq(*argv, "--json"))
            *json = *argv;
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

static void print_check(void *arg, const char *check, enum check_result result, const char *detail)
{
    /* Each result's name in JSON, and in text. */
    static const char *const names[][2] = {
        [VERIFY_PASSED] = {"passed", "passed"},
        [VERIFY_LEAK] = {"leak", "LEAK"},
        [VERIFY_UNCHECKED] = {"unchecked", "NOT CHECKED"},
        [DOCTOR_OK] = {"ok", "ok"},
        [DOCTOR_LIMITED] = {"limited", "limited"},
        [DOCTOR_FAILED] = {"failed", "FAILED"},
        [DOCTOR_UNCHECKED] = {"unchecked", "not checked"},
    };
    struct report *report = arg;
    report->counts[result]++;
    OWNED char *escaped = text_escaped(detail);
    if (report->json)
        output_json(json_pack("{ss ss so}", "check", check, "result", names[result][0], "detail",
                              output_json_string(detail)));
    else
        printf("%-11s %-15s %s\n", names[result][1], check, escaped);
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
        if (args_is_help(argv[i])) {
            puts("Usage: agentsup verify [OPTION...]\n\n"
                 "Try forbidden things, on canaries, in a real sandbox with these options.\n"
                 "The status is 1 if anything leaks or could not be checked.\n");
            args_print_row("--json", "", "one object a check");
            args_print_options(OPTIONS_RUN, "--worktree");
            return STATUS_OK;
        }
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

int cli_doctor(int argc, char **argv)
{
    struct report report = {0};
    const struct flag flags[] = {{"--json", NULL, "one object a check", &report.json}};
    const struct syntax syntax = {"doctor [--json]",
                                  "Try each feature that agentsup needs of this host, and name the "
                                  "fix for any that is missing.",
                                  flags, COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    doctor_run(print_check, &report);
    bool ready = !report.counts[DOCTOR_FAILED] && !report.counts[DOCTOR_UNCHECKED];
    if (!report.json)
        puts(ready ? "\nThis host can run agentsup. `agentsup verify` tests the boundary."
                   : "\nagentsup cannot run here until what FAILED is mended.");
    return ready ? STATUS_OK : STATUS_NEGATIVE;
}
