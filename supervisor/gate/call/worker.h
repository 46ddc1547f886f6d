/* supervisor/gate/call/worker.h - a thread for slow work, so that other calls need not wait for it.
 * The gate's thread starts a worker at its first job, so the worker too has no capabilities. */
#pragma once

#include "supervisor/gate/call/loop.h"
#include "util/os/thread.h"

/* Start from {NAME}. */
struct worker {
    const char *name;
    struct mailbox *jobs; /* NULL until the thread runs */
    pthread_t thread;
    bool ending;
};

/* Runs `work` on the worker, after the jobs posted earlier, and then `done` on the gate's thread.
 * False when the gate is stopping or no thread could be started: then neither runs. */
MUST_USE bool worker_post(struct loop *loop, struct worker *worker, void (*work)(void *arg),
                          void (*done)(void *arg), void *arg);
/* Waits for the jobs that were posted. */
void worker_stop(struct worker *worker);
