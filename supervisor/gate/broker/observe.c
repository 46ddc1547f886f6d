/* supervisor/gate/broker/observe.c - the calls that are paused only so that the gate hears of them.
 */
#include <fcntl.h>

#include "supervisor/gate/broker/task.h"
#include "util/fd.h"

/* The broker creates files with the caller's umask, which it caches. */
reply_t handle_umask(struct task *task)
{
    struct call *call = &task->call;
    callers_expect_umask(&call->context->callers, call->caller, call->value & ACCESSPERMS);
    return CONTINUE_GRANTS_NOTHING;
}

/* A new time on a file that the agent has written and closed would pass for an edit from outside,
 * and stop undo. So the broker sets it, and records the result. */
reply_t handle_utimes(struct task *task)
{
    const struct call *call = &task->call;
    OWNED_RESOLVED file = RESOLVED_INIT;
    struct timespec times[2];
    if ((call->flags & ~(unsigned)AT_SYMLINK_NOFOLLOW) ||
        resolve_path(call, &call->names[0], call->flags ? 0 : WALK_FOLLOW, 0, &file) ||
        file.zone != ZONE_GATED || !resolved_is(&file, S_IFREG) || file.slash)
        return CONTINUE_GRANTS_NOTHING;
    struct file_state state = file_state_of(&file.st);
    OWNED_FD fd = journal_writer_is_as_closed(task->broker->journal, &state)
                      ? resolved_open(&file, O_PATH)
                      : -1;
    if (fd < 0 || (call->value && call_read(call, call->value, times, sizeof times)) ||
        !call_is_live(call))
        return CONTINUE_GRANTS_NOTHING;
    if (utimensat(call->context->own_fds, fd_name(fd).text, call->value ? times : NULL, 0) < 0)
        return errno;
    judge_note_opened(task->review, &file);
    if (file_state_read(fd, "", &state))
        journal_writer_touched(task->broker->journal, &state);
    return 0;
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
