/* supervisor/gate/broker/cpu_pin.h - keep the gate and a paused caller on one core for a moment.
 * This is only a matter of speed. For a notification and its answer, the kernel wakes each side on
 * the other's core, but it does not when a descriptor is handed over. Waking an idle core twice
 * costs more than creating the file. The caller runs none of its own code meanwhile. */
#pragma once

#include <sched.h>

#include "util/base.h"

/* Start from {0}. */
struct cpu_pin {
    bool gate_is_pinned; /* to `here`; `ours` is then what it had */
    pid_t tid;           /* 0 unless a caller is pinned; `theirs` is then what it had */
    cpu_set_t here, ours, theirs;
};

/* Does nothing to a caller that cannot share the gate's core. */
void cpu_pin_begin(struct cpu_pin *pin, pid_t tid);
/* Call this before the reply is sent. These keep errno. */
void cpu_pin_free_caller(struct cpu_pin *pin);
/* The gate may stay pinned for later calls. */
void cpu_pin_free_gate(struct cpu_pin *pin);
