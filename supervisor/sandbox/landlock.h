/* supervisor/sandbox/landlock.h - the backstop: the kernel refuses every write outside free
 * scratch, so the rest can change only through the broker. */
#pragma once

#include "supervisor/sandbox/plan.h"

enum {
    LANDLOCK_ABI_LEAST = 2,
    LANDLOCK_ABI_TRUNCATE = 3,
    LANDLOCK_ABI_SCOPES = 6,
    LANDLOCK_ABI_SOCKETS = 9, /* pathname unix sockets */
};

/* The kernel's ABI, or -1 when there is none that will do. */
int landlock_abi(struct err *e);
/* A ruleset for the plan, or -1. Call it inside the new root. */
int landlock_prepare(const struct plan *plan, int abi, struct err *e);
MUST_USE bool landlock_enforce(int ruleset, struct err *e);
