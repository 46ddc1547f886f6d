/* supervisor/gate/gate.h - decide the sandbox's trapped calls, on a thread of its own.
 * Promises: every call is answered, and an error while deciding denies. The thread never waits for
 *           the screen, the store or a person: a call that must wait is parked. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/net/net.h"
#include "supervisor/sandbox/sandbox.h"

struct gate;

/* Everything here outlives the gate. */
struct gate_config {
    const struct project *project;
    const struct policy *policy;
    const struct sandbox *sandbox;
    struct approvals *approvals;
    struct net *net;
};

/* The seccomp program for the sandbox. The caller frees filter->filter. */
MUST_USE bool gate_filter(struct sock_fprog *filter, struct err *e);

struct gate *gate_start(const struct gate_config *config, struct err *e);
/* Once the sandbox has ended: gate_stop, then net_stop and approvals_stop, then gate_free. */
void gate_stop(struct gate *gate);
void gate_free(struct gate *gate);
