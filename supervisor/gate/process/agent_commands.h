/* supervisor/gate/process/agent_commands.h - which of the agent's commands a call belongs to. The
 * agent is the innermost process that runs a known coding agent, or else the supervised command.
 * Each process that it starts is a command, with all its descendants.
 * Trusts:   nothing. The agent can choose every name, so this serves only to describe. Gate
 *           thread only. */
#pragma once

#include "supervisor/gate/process/caller.h"

struct agent_command {
    struct process_id process;
    char *text;    /* as the model wrote it, and cut short */
    bool executed; /* `text` is its own, and not just that of the process that it was forked from */
    uint64_t step; /* private to broker/steps.c */
};

/* A ring of the latest. Start from {0}. */
struct agent_commands {
    struct agent_command items[128];
    size_t count;
    pid_t top; /* the supervised command */
};

/* NULL if the caller is the agent itself. The result is valid until the next call. */
struct agent_command *agent_commands_find(struct agent_commands *commands,
                                          const struct caller *caller);
/* The caller is about to run `program`. Returns the command that this starts, or NULL. */
struct agent_command *agent_commands_note_exec(struct agent_commands *commands,
                                               const struct caller *caller, const char *program,
                                               const struct strv *argv);
void agent_commands_free(struct agent_commands *commands);
