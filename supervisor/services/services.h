/* supervisor/services/services.h - lend the person's keys for one judged operation: a fetch, a
 * push, a signature, or a request of gh's. docs/internals/services.md follows a push through the
 * parts.
 * Runs in:  the supervisor, with a thread for each call of agentsup-keys.
 * Trusts:   agentsup-keys to hold a push until it has been judged, but not its words. No setting
 *           that an agent could have written chooses a program of the host.
 * Promises: no key, token or socket of the person's enters the sandbox. A host program gets only
 *           arguments that are built here. */
#pragma once

#include "supervisor/secrets/secrets.h"

struct services;

/* Everything here outlives the services. */
struct services_config {
    const struct project *project;
    const struct policy *policy;
    struct secrets *secrets;
    bool offline, nobody_to_ask;
};

struct services *services_new(const struct services_config *config);
/* For sandbox_spec, with the services as `arg`. */
void services_plan(void *arg, struct plan *plan, const struct git_settings *trusted,
                   struct buf *git_config);
/* Before the command starts. agentsup-keys starts now if it has keys, and else at first need. */
MUST_USE bool services_start(struct services *services, struct sandbox *sandbox,
                             struct event_base *loop, struct approvals *approvals, struct err *e);

/* Calls from below this process come from `agentsup shell`. */
void services_add_shell(struct services *services, pid_t leader);

/* A command that a built-in rule asks about. */
struct flagged_command {
    const struct request *request;
    const struct strv *variables;
    const char *cwd;
    pid_t pid;
};

/* Whether a service will ask about what the command sends, so that it need not be asked about
 * itself. If it then does without the service, its own question comes at that point. Any thread. */
bool services_take_question(struct services *services, const struct flagged_command *command);

/* If `path` is the config that tells a later run whom the person's key signs as, add each name and
 * address that the text `after` brings in. Any thread. */
void services_list_new_signers(const struct services *services, const char *path,
                               const char *before, const char *after, struct strv *risks);

/* End every call and its host program. Call it before approvals_stop, and services_free after. */
void services_stop(struct services *services);
void services_free(struct services *services);
