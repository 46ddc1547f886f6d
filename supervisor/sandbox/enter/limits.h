/* supervisor/sandbox/enter/limits.h - cap the number of the sandbox's processes.
 * The size of its temp folders is capped in mounts.c. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* Call it in the new pid namespace, with capabilities, while the host's /proc is still in view. */
MUST_USE bool limits_apply(const struct plan *plan, struct err *e);
