#include "supervisor/gate/broker/cpu_pin.h"

#include <errno.h>

void cpu_pin_begin(struct cpu_pin *cpu_pin, pid_t tid)
{
    int core = sched_getcpu();
    cpu_pin->tid = 0;
    if (core < 0 || sched_getaffinity(0, sizeof cpu_pin->ours, &cpu_pin->ours) < 0 ||
        sched_getaffinity(tid, sizeof cpu_pin->theirs, &cpu_pin->theirs) < 0 ||
        !CPU_ISSET(core, &cpu_pin->theirs))
        return;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(core, &here);
    if (sched_setaffinity(tid, sizeof here, &here) < 0)
        return;
    cpu_pin->tid = tid;
    sched_setaffinity(0, sizeof here, &here);
}

void cpu_pin_end(const struct cpu_pin *cpu_pin)
{
    int error = errno;
    if (cpu_pin->tid) {
        sched_setaffinity(cpu_pin->tid, sizeof cpu_pin->theirs, &cpu_pin->theirs);
        sched_setaffinity(0, sizeof cpu_pin->ours, &cpu_pin->ours);
    }
    errno = error;
}
