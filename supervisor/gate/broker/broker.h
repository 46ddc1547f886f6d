/* supervisor/gate/broker/broker.h - carry out paused calls on the sandbox's behalf.
 * Runs in:  the gate's thread: outside the sandbox, as the same user, with no capabilities.
 * Trusts:   the judge's judgement. Nothing from the sandbox.
 * Promises: the sandbox has no Landlock right to change a gated tree, so every change there is made
 *           here, on the file that was judged, or through a descriptor that was issued here. */
#pragma once

#include "supervisor/gate/broker/task.h"

void broker_init(struct broker *broker, struct context *context);
void broker_free(struct broker *broker);

/* A burst of calls begins or ends. At its end, what was kept for it is given up. */
void broker_set_burst(struct broker *broker, bool burst);
/* Takes a new call over, and answers it now or later. If `error` is not 0, the call fails with it.
 */
void broker_begin(struct broker *broker, const struct call *call, int error);
