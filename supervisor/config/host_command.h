/* supervisor/config/host_command.h - run a command that the policy names, on the host.
 * Promises: no shell; neither the program nor its PATH lies where an agent can write; it starts
 *           in /, in a session of its own, with no terminal and none of our descriptors. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "supervisor/config/project.h"

struct host_command {
    char *program;
    char *path; /* the safe part of PATH */
    struct strv argv;
};

/* Whether an agent can write in the folder or file `real`, which is free of symlinks. */
bool host_command_in_agents_tree(const struct settings *settings, const struct project *project,
                                 const char *real);
/* `directive` is for errors. Call host_command_free whatever the result. */
MUST_USE bool host_command_find(struct host_command *command, const char *directive,
                                const struct strv *argv, const struct settings *settings,
                                const struct project *project, struct err *e);
/* `more` holds NAME=VALUE. `output` becomes its stdout, unless it is -1. Returns an errno. */
int host_command_spawn(const struct host_command *command, const struct strv *more, int output,
                       pid_t *pid);
void host_command_free(struct host_command *command);
