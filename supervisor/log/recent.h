/* supervisor/log/recent.h - read this session's latest decisions back, for the screen.
 * Runs in: the main thread. The writer's thread does the reading. */
#pragma once

#include "policy/types/decision.h"

struct log;

/* The list is oldest first, and valid during the call. */
typedef void recent_fn(void *arg, const struct recent_decision *list, size_t count);

/* The last 500 decisions that a plain `agentsup log` would show. `listed` is called later, unless
 * the log closes first. */
void recent_list(struct log *log, recent_fn *listed, void *arg);
