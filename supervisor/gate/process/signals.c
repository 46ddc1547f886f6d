#include "supervisor/gate/process/signals.h"

#include <errno.h>

/* The kernel's ERESTARTSYS. On the way to a signal handler it becomes EINTR, or under SA_RESTART a
 * new call. It is safe only if the thread surely has a signal: otherwise it sees the bare number.
 */
#define INTERRUPTED 512

static uint64_t field(const struct buf *status, const char *label)
{
    const char *line = strstr(buf_str(status), label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

int signals_interruption(const struct caller *caller, uint64_t *pending)
{
    OWNED_BUF status = {0};
    if (!proc_status_text(caller->proc, &status))
        return 0;
    uint64_t unblocked = ~field(&status, "\nSigBlk:"), earlier = *pending;
    *pending = field(&status, "\nShdPnd:") & unblocked;
    if ((field(&status, "\nSigPnd:") & unblocked) ||
        (*pending && field(&status, "\nThreads:") == 1))
        return INTERRUPTED;
    /* A signal to the whole process that no other thread has taken since the last look. */
    return *pending & earlier ? EINTR : 0;
}
