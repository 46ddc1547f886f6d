/* supervisor/gate/broker/cpu_pin.h - keep the gate and a paused caller on one core for a moment.
 * This is only a matter of speed. For a notification and its answer, the kernel wakes each side on
 * the other's core, but it does not when a descriptor is handed over. Waking an idle core twice
 * costs more than creating the file. The caller runs none of its own code meanwhile. */
#pragma once

#include <sched.h>

#include "util/base.h"

struct cpu_pin {
    pid_t tid; /* 0 when nothing was changed */
    cpu_set_t ours, theirs;
};

/* Does nothing if the two cannot share a core. */
void cpu_pin_begin(struct cpu_pin *cpu_pin, pid_t tid);
/* Call this before the reply is sent. It keeps errno. */
void cpu_pin_end(const struct cpu_pin *cpu_pin);
