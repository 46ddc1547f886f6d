/* supervisor/gate/call/worker.h - a thread for slow work, so that the gate never waits.
 * Started on first need by the gate thread, whose lack of capabilities it inherits. */
#pragma once

#include "supervisor/gate/call/context.h"

/* Run `work` on the worker in *slot, after the work given earlier, then `done` on the gate thread.
 * False when no thread could be started. */
MUST_USE bool worker_post(struct gate *gate, struct worker **slot, void (*work)(void *arg),
                          void (*done)(void *arg), void *arg);
/* Finishes what was posted. */
void worker_stop(struct worker *worker);
