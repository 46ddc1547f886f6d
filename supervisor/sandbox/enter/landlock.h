/* supervisor/sandbox/enter/landlock.h - the backstop: the kernel refuses every write outside free
 * scratch, so the rest can change only through the broker. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"
#include "util/os/landlock.h"

/* Whether the kernel's ABI will do. */
MUST_USE bool landlock_check(struct err *e);
/* A ruleset for the plan, or -1. Call it inside the new root. */
int landlock_prepare(const struct plan *plan, struct err *e);
MUST_USE bool landlock_enforce(int ruleset, struct err *e);
