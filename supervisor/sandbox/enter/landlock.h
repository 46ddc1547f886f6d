/* supervisor/sandbox/enter/landlock.h - make the kernel refuse every write outside free scratch,
 * so that everything else can change only through the broker, even if the gate lets a call through.
 * Reading is not restricted: the mounts decide what can be seen. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"
#include "util/os/landlock.h"

/* Whether the kernel's Landlock is new enough. If not, *e names the fix. */
MUST_USE bool landlock_check(struct err *e);
/* Build a ruleset for the plan's zones. Call it inside the new root. After a failure *ruleset may
 * be open, and must not be used. */
MUST_USE bool landlock_prepare(const struct plan *plan, int *ruleset, struct err *e);
/* Binds the caller and all its descendants, for good. */
MUST_USE bool landlock_enforce(int ruleset, struct err *e);
/* Put the caller in a domain inside its present one, with the same rights to files. It can then
 * neither trace nor, from LANDLOCK_ABI_SCOPES, signal a process that stays in the outer one. */
MUST_USE bool landlock_nest(struct err *e);
