/* supervisor/cli/cmd_policy.c - `agentsup policy`: print the policy in force as policy text. The
 * file also holds the loading of that policy, which `check` shares. */
#include <stdio.h>

#include "supervisor/cli/cli.h"

int cli_with_policy(const struct policy_command *command, int argc, char **argv)
{
    /* Only the first word can ask for help: `check exec git push --help` is about git. */
    if (args_is_help(argv[1])) {
        printf("Usage: agentsup %s\n\n%s\n\n", command->usage, command->about);
        args_print_options(command->options, NULL);
        return STATUS_OK;
    }
    struct policy_in_force loaded = {0};
    struct err e = {0};
    int status = STATUS_USAGE;
    if (args_parse_options(&loaded.options, command->options, argc, argv, &e) &&
        load_policy_in_force(&loaded, &e))
        status = command->run(&loaded, &e);
    if (status == STATUS_USAGE)
        say("%s", e.text);
    policy_free(loaded.remembered);
    policy_free(loaded.policy);
    project_free(&loaded.project);
    options_free(&loaded.options);
    return status;
}

static void print_lines(const struct policy *policy, enum layer layer)
{
    static const char *const headings[] = {
        [LAYER_BUILTIN] = "Built in",
        [LAYER_PROFILE] = "Profile",
        [LAYER_USER] = "User",
        [LAYER_PROJECT] = "Project: these cannot undo a deny of the user's",
        [LAYER_COMMAND_LINE] = "Command line",
        [LAYER_REMEMBERED] = "Remembered: consulted only when the verdict is ask",
    };
    const struct policy_line *line;
    for (size_t i = 0, printed = 0; (line = policy_line(policy, i)); i++) {
        if (line->layer != layer)
            continue;
        if (!printed++)
            printf("\n# %s\n", headings[line->layer]);
        /* Remembered answers are commented out. If the output were used as a policy file, they
         * would become ordinary rules, which can override a deny. */
        printf("%s%-56s # %s\n", line->layer == LAYER_REMEMBERED ? "# " : "", line->text,
               line->origin);
    }
}

static int print_policy(const struct policy_in_force *loaded, struct err *e)
{
    if (loaded->options.operands.count) {
        err_format(e, 0, "%s is one argument too many; see `agentsup policy --help`",
                   loaded->options.operands.items[0]);
        return STATUS_USAGE;
    }
    puts("# The last matching rule wins. A request that no rule matches is allowed.");
    for (enum layer layer = LAYER_BUILTIN; layer < LAYER_REMEMBERED; layer++)
        print_lines(loaded->policy, layer);
    print_lines(loaded->remembered, LAYER_REMEMBERED);
    return STATUS_OK;
}

int cli_policy(int argc, char **argv)
{
    static const struct policy_command command = {
        "policy [OPTION...]",
        "Print the policy that a run with these options would have, and where each line is from.",
        OPTIONS_POLICY, print_policy};
    return cli_with_policy(&command, argc, argv);
}
