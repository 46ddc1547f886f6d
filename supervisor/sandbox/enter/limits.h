/* supervisor/sandbox/enter/limits.h - cap the sandbox's processes. mounts.c caps its temp folders.
 */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

/* In the new pid namespace, while it has capabilities and still sees the host's /proc. */
MUST_USE bool limits_apply(const struct plan *plan, struct err *e);
