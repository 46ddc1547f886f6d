/* supervisor/gate/call/signals.h - let a signal end a wait, as it would in the kernel.
 * Once we have received a call, only a fatal signal wakes its thread. */
#pragma once

#include "supervisor/gate/call/call.h"

/* Run the call again shortly, or interrupt it if its thread has a signal to take. */
void signals_wait(struct call *call);
