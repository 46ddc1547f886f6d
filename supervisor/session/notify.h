/* supervisor/session/notify.h - run the policy's `notify` command when a question opens.
 * Runs in:  the main thread. The command runs on the host, with the user's rights.
 * Trusts:   nothing that an agent can write. The program, its PATH and its current folder all lie
 *           outside the agent's reach, and it gets the question only as escaped variables.
 * Promises: it never waits for the command, and starts at most one a second. */
#pragma once

#include "policy/policy.h"
#include "policy/types/decision.h"
#include "supervisor/config/project.h"

struct event_base;
struct notifier;

/* Find the program, or return NULL. `settings` and `project` must outlive the notifier. */
struct notifier *notifier_new(const struct settings *settings, const struct project *project,
                              struct err *e);
/* `on_failure` is called for the first command that fails, and for no later one. */
void notifier_start(struct notifier *notifier, struct event_base *loop,
                    void (*on_failure)(void *arg, const char *text), void *arg);
/* The question is borrowed until it is closed. */
void notifier_opened(struct notifier *notifier, const struct question *question);
void notifier_closed(struct notifier *notifier, const struct question *question);
/* Call this before the loop is freed. Commands that are still running are left to finish. */
void notifier_free(struct notifier *notifier);
