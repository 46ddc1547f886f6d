#include "supervisor/gate/broker/cpu_pin.h"

#include <errno.h>

static bool pin_gate(struct cpu_pin *pin)
{
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof pin->ours, &pin->ours) < 0)
        return false;
    CPU_ZERO(&pin->here);
    CPU_SET(core, &pin->here);
    return sched_setaffinity(0, sizeof pin->here, &pin->here) == 0;
}

void cpu_pin_begin(struct cpu_pin *pin, pid_t tid)
{
    cpu_set_t shared;
    pin->gate_is_pinned = pin->gate_is_pinned || pin_gate(pin);
    if (!pin->gate_is_pinned || sched_getaffinity(tid, sizeof pin->theirs, &pin->theirs) < 0)
        return;
    CPU_AND(&shared, &pin->here, &pin->theirs);
    if (CPU_COUNT(&shared) && sched_setaffinity(tid, sizeof shared, &shared) == 0)
        pin->tid = tid;
}

void cpu_pin_free_caller(struct cpu_pin *pin)
{
    int error = errno;
    if (pin->tid)
        sched_setaffinity(pin->tid, sizeof pin->theirs, &pin->theirs);
    pin->tid = 0;
    errno = error;
}

void cpu_pin_free_gate(struct cpu_pin *pin)
{
    int error = errno;
    if (pin->gate_is_pinned)
        sched_setaffinity(0, sizeof pin->ours, &pin->ours);
    pin->gate_is_pinned = false;
    errno = error;
}
