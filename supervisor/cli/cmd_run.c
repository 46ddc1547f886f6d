/* supervisor/cli/cmd_run.c - `agentsup [OPTION...] -- COMMAND`: parse the options and run a
 * session. */
#include "supervisor/cli/cli.h"
#include "supervisor/session/session.h"

static bool check_command(const struct options *options, int argc, char **argv, struct err *e)
{
    if (!options->operands.count)
        return err_set(e, 0, "no command to run; name it after --, as in `agentsup -- claude`");
    if (!*options->operands.items[0])
        return err_set(e, 0,
                       "the command is empty, as from a variable that is not set; name it "
                       "after --, as in `agentsup -- claude`");
    char *const *operand = argv + argc - options->operands.count;
    if (!options->separated && streq(operand[-1], "--worktree") &&
        strv_has(&options->operands, "--"))
        return err_set(e, 0, "--worktree takes its branch after an =, as in --worktree=%s",
                       *operand);
    if (!options->separated)
        return err_set(e, 0, "put -- before the command, as in `agentsup [OPTION...] -- %s`",
                       options->operands.items[0]);
    return true;
}

/* With --profile, a launcher such as npx may come before the agent's name. */
static void note_typed(struct options *options, int argc, char **argv)
{
    int last = argc - (int)options->operands.count;
    for (int i = argc; options->profile && i-- > argc - (int)options->operands.count;)
        if (strstr(argv[i], options->profile))
            last = i;
    for (int i = 1; i <= last; i++)
        strv_add(&options->typed, argv[i]);
}

int cli_run(int argc, char **argv)
{
    struct options options = {0};
    struct err e = {0};
    int status = STATUS_FAILURE;
    if (args_parse_options(&options, OPTIONS_RUN, argc, argv, &e) &&
        check_command(&options, argc, argv, &e)) {
        note_typed(&options, argc, argv);
        status = session_run(&options, &e);
    }
    options_free(&options);
    if (e.text[0])
        say("%s", e.text);
    return status;
}
