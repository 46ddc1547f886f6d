/* supervisor/session/session.h - one run of a command: start its parts in order, wait for the
 * command to end, and stop them again. The table `stages` in session.c gives the order.
 * Runs in:  the supervisor's main thread, which must be the only thread so far.
 * Promises: the gate starts last, and the command's own execve waits for the gate. So if any stage
 *           fails, the command has not run. */
#pragma once

#include "supervisor/config/options.h"
#include "util/err.h"

/* Run options->operands, to which a profile may add arguments, and return the status to exit with.
 * *e must start empty. If it holds a text afterwards, the caller shows that. */
int session_run(struct options *options, struct err *e);
