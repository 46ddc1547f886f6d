/* supervisor/gate/judge/facts/git_lookup.h - git facts for a call, fetched on a worker while the
 * call is parked. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/judge/facts/match.h"

/* An assessor's `git`, with the call as its argument. False: the call is parked, or has failed. */
bool lookup_git(void *arg, const struct change *change, const char *name, unsigned *facts);
void lookup_free_all(struct lookup *lookups);
