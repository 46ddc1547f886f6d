/* supervisor/gate/judge/facts/git_lookup.h - two ways to ask git about a file, which is slow. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

/* What git has said for one call. Start from {call}. */
struct git_lookups {
    struct call *call;
    struct git_lookup *known;
};

/* A source for the gate's thread. It borrows the caller's chain. When git has yet to be asked, a
 * worker does that while the call waits. */
struct fact_source fact_source_for_call(struct facts *facts, struct git_lookups *lookups);
/* For an exec, likewise: sets *found to FACT_UNSAVED if this git command may lose something. */
MUST_USE enum judgement git_lookup_command(struct facts *facts, struct git_lookups *lookups,
                                           const struct strv *argv, unsigned *found);
void git_lookups_free(struct git_lookups *lookups);

/* A source for a worker, which blocks on git. Free its copy of the chain with strv_free. */
struct fact_source fact_source_for_worker(struct facts *facts, const struct call *call);
