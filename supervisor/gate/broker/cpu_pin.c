#include "supervisor/gate/broker/cpu_pin.h"

#include <errno.h>

void huddle_begin(struct huddle *huddle, pid_t tid)
{
    int core = sched_getcpu();
    huddle->tid = 0;
    if (core < 0 || sched_getaffinity(0, sizeof huddle->ours, &huddle->ours) < 0 ||
        sched_getaffinity(tid, sizeof huddle->theirs, &huddle->theirs) < 0 ||
        !CPU_ISSET(core, &huddle->theirs))
        return;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(core, &here);
    if (sched_setaffinity(tid, sizeof here, &here) < 0)
        return;
    huddle->tid = tid;
    sched_setaffinity(0, sizeof here, &here);
}

void huddle_end(const struct huddle *huddle)
{
    int error = errno;
    if (huddle->tid) {
        sched_setaffinity(huddle->tid, sizeof huddle->theirs, &huddle->theirs);
        sched_setaffinity(0, sizeof huddle->ours, &huddle->ours);
    }
    errno = error;
}
