/* supervisor/gate/broker/observe.c - the calls that are paused only so that the gate hears of them.
 */
#include "supervisor/gate/broker/task.h"
#include "util/fd.h"

/* The broker creates files with the caller's umask, which it caches. */
reply_t handle_umask(struct task *task)
{
    struct call *call = &task->call;
    callers_expect_umask(&call->context->callers, call->caller, call->value & ACCESSPERMS);
    return CONTINUE_GRANTS_NOTHING;
}

/* The time of each listen is noted, so that the screen can list the newest port first. */
reply_t handle_listen(struct task *task)
{
    struct call *call = &task->call;
    OWNED_FD sock = (int)call->value < 0 ? -1 : caller_fd(call->caller, (int)call->value);
    if (sock >= 0)
        publish_note_listen(net_publisher(call->context->net), sock);
    return CONTINUE_GRANTS_NOTHING;
}

/* The broker cannot take on a Landlock domain that the caller adds, so that domain is weaker than
 * the caller thinks. Refusing the call would stop some tools, so the person is told instead. */
reply_t handle_landlock(struct task *task)
{
    if (notice_is_new(task->call.context, NOTICE_LANDLOCK))
        approvals_notify(task->call.context->approvals,
                         "a program has confined itself with Landlock, which does not hold for its "
                         "changes to the workspace; agentsup's policy decides those");
    return CONTINUE_GRANTS_NOTHING;
}
