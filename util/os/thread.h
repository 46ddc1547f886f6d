/* util/os/thread.h - the one way to start a thread.
 * Promises: the thread leaves every signal to the main thread, except those that a fault of its own
 *           raises. Were those blocked, the kernel would end the process without running the
 *           handler that restores the terminal. */
#pragma once

#include <pthread.h>

#include "util/err.h"

/* `name`, of at most 15 bytes, shows in errors, in top and in a debugger. It must be a constant. */
MUST_USE bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg,
                           struct err *e);
