#include "supervisor/gate/call/signals.h"

#include "supervisor/gate/call/caller.h"

/* The kernel's ERESTARTSYS. On the way to the handler it becomes EINTR, or under SA_RESTART a new
 * call. A thread that turned out to have no signal would see the bare number. */
#define INTERRUPTED 512

static uint64_t field(const struct buf *status, const char *label)
{
    const char *line = strstr(buf_str(status), label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

void signals_wait(struct call *call)
{
    OWNED_BUF status = {0};
    if (!proc_status_text(call->caller->proc, &status)) {
        call_retry_soon(call);
        return;
    }
    uint64_t open = ~field(&status, "\nSigBlk:");
    uint64_t shared = field(&status, "\nShdPnd:") & open, earlier = call->signals;
    call->signals = shared;
    if ((field(&status, "\nSigPnd:") & open) || (shared && field(&status, "\nThreads:") == 1))
        call_reply_errno(call, INTERRUPTED);
    else if (shared & earlier) /* no other thread has taken it */
        call_reply_errno(call, EINTR);
    else
        call_retry_soon(call);
}
