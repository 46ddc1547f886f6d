/* supervisor/services/programs.c - run the person's ssh, credential helper, signer or gh.
 * Promises: as for host_command.h. A command line from the person's settings goes to a shell, as
 *           git's does, but its arguments never do. */
#include "policy/tables/table.h"
#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/path.h"

#define ERRORS_BYTES_MAX 4096

USE_TABLE(host_program_variables);

/* Whether a word of the command line is a path that an agent can write. */
static bool names_agents_file(const struct services_config *config, const char *line)
{
    OWNED char *words = xstrdup(line);
    for (char *rest = words, *word; (word = strsep(&rest, " \t\"'=!;"));) {
        bool in_home = starts_with(word, "~/") || starts_with(word, "$HOME/");
        OWNED char *path =
            in_home ? path_join(config->project->home, strchr(word, '/') + 1) : xstrdup(word);
        if (*path == '/' &&
            host_command_agent_controls(policy_settings(config->policy), config->project, path))
            return true;
    }
    return false;
}

bool programs_find(struct service_call *call, struct host_command *command, const char *configured,
                   const struct strv *argv)
{
    const struct services_config *config = &call->services->config;
    struct err e;
    if (configured && names_agents_file(config, configured))
        return call_refuse(
            call, "`%.200s` is not run outside, since the agent can change a file that it names",
            configured);
    /* Only the program is looked for: the arguments are no files of the host's. */
    if (!host_command_find(command, "the host's program", WORDS(configured ? "sh" : argv->items[0]),
                           policy_settings(config->policy), config->project, &e))
        return call_refuse(call, "found no %s on the host, outside the workspace", argv->items[0]);
    if (configured) {
        strv_add(&command->argv, "-c");
        strv_add_owned(&command->argv, xasprintf("%s \"$@\"", configured));
    }
    for (size_t i = configured ? 0 : 1; i < argv->count; i++)
        strv_add(&command->argv, argv->items[i]);
    return true;
}

void programs_add_variables(struct strv *variables)
{
    TABLE_EACH (row, table_host_program_variables)
        strv_add(variables, row->cells[0]);
}

void programs_say_slow(void *arg)
{
    const struct service_call *call = arg;
    approvals_notify(
        call->services->approvals,
        "still waiting for your key or the server; touch the key, or confirm, if it asks");
}

bool programs_run(struct service_call *call, const struct host_command *command,
                  struct program_run *run, struct err *e)
{
    OWNED_FD input = fd_holding(run->input ? run->input : "");
    OWNED_FD extra = fd_holding(run->extra ? run->extra : "");
    OWNED_FD errors = fd_holding("");
    programs_add_variables(&run->variables);
    struct from_command_setting setting = {
        run->variables,    input, errors, extra, call->socket, PERSON_SECONDS_MAX,
        programs_say_slow, call};
    bool ran = input < 0 || extra < 0 ? err_set(e, errno, "prepare its input")
                                      : from_command_run(command, &setting, &run->output, e);
    char text[ERRORS_BYTES_MAX];
    ssize_t count = pread(errors, text, sizeof text, 0);
    buf_add(&run->errors, text, count > 0 ? (size_t)count : 0);
    return ran;
}

void programs_run_free(struct program_run *run)
{
    strv_free(&run->variables);
    buf_free(&run->output);
    buf_free(&run->errors);
}
