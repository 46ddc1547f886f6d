/* supervisor/config/host_command.h - run a command that a policy line names, such as `notify`.
 * Runs in:  the host, outside the sandbox, with the user's rights.
 * Promises: no shell is used. Neither the program, nor a folder of its PATH, nor an absolute path
 *           among its arguments lies where an agent can write. It starts in /, in a session of its
 *           own, with no terminal and none of agentsup's descriptors. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "supervisor/config/project.h"

#define HOST_COMMAND_FDS 4

struct host_command {
    char *program;
    char *path; /* the user's PATH, without the folders that an agent controls */
    struct strv argv;
};

/* From now on the agent can write `tree`, which is free of symlinks. Any thread may call this. */
void host_command_note_granted(const char *tree);
/* Add the trees that this project's agents can write. */
void host_command_agents_trees(const struct settings *settings, const struct project *project,
                               struct strv *trees);
bool host_command_in_trees(const struct strv *trees, const char *real);
/* Whether an agent can write in the folder or file `real`, which is free of symlinks. */
bool host_command_in_agents_tree(const struct settings *settings, const struct project *project,
                                 const char *real);
/* Whether an agent can change what the absolute `path` leads to. */
bool host_command_agent_controls(const struct settings *settings, const struct project *project,
                                 const char *path);
/* Append a shell's command line with no quoting, and with ~ and variables replaced. */
void host_command_expand(struct buf *out, const char *at, const char *home);
/* Add each path below `folder` that `pattern` matches or names, and each folder in which a new file
 * could match. */
void host_command_add_matches(struct strv *paths, const char *folder, const char *pattern);
/* Whether a word is an absolute path with a wildcard, and not the //HOST of a URL. */
bool host_command_is_pattern(const char *word);
/* Look argv[0] up in the safe part of PATH. `directive` names the policy line in errors. Call
 * host_command_free after a failure too. */
MUST_USE bool host_command_find(struct host_command *command, const char *directive,
                                const struct strv *argv, const struct settings *settings,
                                const struct project *project, struct err *e);
/* `more` holds NAME=VALUE variables to set, and names to unset. `fds` become the command's
 * descriptors 0 to 3, where -1 means /dev/null, or for the last none. Returns 0 or an errno. */
int host_command_spawn(const struct host_command *command, const struct strv *more,
                       const int fds[static HOST_COMMAND_FDS], pid_t *pid);
void host_command_free(struct host_command *command);
