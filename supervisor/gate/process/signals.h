/* supervisor/gate/process/signals.h - let a signal end a call that blocks, as it would in the
 * kernel. Once the gate has received a call, the kernel wakes its thread only for a fatal signal.
 * So while the broker waits for a FIFO's reader or a lease, it has to look for other signals
 * itself. */
#pragma once

#include "supervisor/gate/process/caller.h"

/* The errno with which to interrupt the caller, or 0 if it has no signal to take. *pending carries
 * the signals of its whole process from one look to the next, and starts at 0. */
int signals_interruption(const struct caller *caller, uint64_t *pending);
