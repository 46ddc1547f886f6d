/* supervisor/cli/cmd_steps.c - `agentsup steps`: list the steps of a session that changed files. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/undo/changes/selection.h"
#include "util/path.h"

#define FILES_NAMED 3

struct steps_command {
    const char *session, *json;
    struct selection selection;
};

static void print_json(const struct step *step)
{
    output_json(json_pack(
        "{sI so so so}", "step", (json_int_t)step->number, "time", output_json_time(step->time_ms),
        "command", output_json_string(step->command), "files", output_json_strings(&step->files)));
}

static void print_plain(const struct step *step, const char *workspace)
{
    printf("%4u  %s", step->number, output_local_time(step->time_ms).text);
    output_escaped("  ", step->command, "\n    ");
    for (size_t i = 0; i < step->files.count && i < FILES_NAMED; i++)
        output_escaped("  ", path_shortened(step->files.items[i], workspace), "");
    if (step->files.count > FILES_NAMED)
        printf("  and %zu more", step->files.count - FILES_NAMED);
    putchar('\n');
}

static bool list_steps(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct steps_command *command = arg;
    OWNED_STEPS steps = {0};
    size_t listed = 0;
    if (!selection_load_steps(&command->selection, command->session, db, project, &steps, e))
        return false;
    if (!command->json)
        cli_print_selection(&command->selection);
    for (size_t i = 0; i < steps.count; i++) {
        const struct step *step = &steps.items[i];
        listed += step->number > 0;
        if (step->number && command->json)
            print_json(step);
        else if (step->number)
            print_plain(step, command->selection.workspace);
    }
    if (!listed && !command->json)
        puts("No steps: it changed no files, or its copies were pruned.");
    return true;
}

int cli_steps(int argc, char **argv)
{
    struct steps_command command = {.selection.plan.folder = -1};
    const struct flag flags[] = {{"--json", NULL, "one object a line", &command.json}};
    const struct syntax syntax = {"steps [SESSION] [OPTION...]",
                                  "List the steps by which a session changed files.", flags,
                                  COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &command.session);
    int status = cli_with_store(list_steps, &command);
    selection_free(&command.selection);
    return status;
}
