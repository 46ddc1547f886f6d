/* supervisor/gate/broker/cpu_pin.h - keep the gate and a paused caller on one core for a moment.
 * The kernel wakes each on the other's core for a notification and its answer, but not when a
 * descriptor is handed over. That wakes an idle core twice, which costs more than creating the
 * file. The caller runs none of its own code meanwhile, so it never sees the narrow mask. */
#pragma once

#include <sched.h>

#include "util/base.h"

struct cpu_pin {
    pid_t tid; /* 0 when nothing was changed */
    cpu_set_t ours, theirs;
};

/* Only a matter of speed: if it cannot be done, it is not. */
void cpu_pin_begin(struct cpu_pin *cpu_pin, pid_t tid);
/* Before the call is answered. Keeps errno. */
void cpu_pin_end(const struct cpu_pin *cpu_pin);
