/* supervisor/gate/broker/observe.c - tell the person that a sandbox within ours is weaker
 * than it thinks.
 */
#include "supervisor/gate/call/call.h"

/* The broker cannot take on a caller's Landlock domain. A refusal would stop some tools. */
void handle_landlock(struct call *call)
{
    struct gate *gate = call->gate;
    if (!gate->told_of_landlock)
        approvals_notify(gate->config.approvals,
                         "a program has confined itself with Landlock, which does not hold for its "
                         "changes to the workspace; agentsup's policy decides those");
    gate->told_of_landlock = true;
    call_continue_in_kernel(call);
}
