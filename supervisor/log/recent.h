/* supervisor/log/recent.h - read this session's latest decisions back, for the screen.
 * Runs in: the main thread. The writer's thread does the reading. */
#pragma once

#include "policy/types/decision.h"

struct log;

struct recent_decision {
    int64_t time_ms; /* since the epoch */
    enum kind kind;
    enum decision_result result;
    enum decider by;
    char *target;
    int64_t rule_id; /* the remembered rule that it made or was decided by; 0 if none is left */
    char *rule;      /* that rule's text, or NULL */
};

/* The list is oldest first, and valid during the call. */
typedef void recent_fn(void *arg, const struct recent_decision *list, size_t count);

/* The last 500 decisions that a plain `agentsup log` would show. `listed` is called later, unless
 * the log closes first. */
void recent_list(struct log *log, recent_fn *listed, void *arg);
