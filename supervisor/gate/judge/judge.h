/* supervisor/gate/judge/judge.h - decide a change to a gated tree.
 * Each returns true when the broker may go on. Otherwise the call has been denied or parked, and
 * the handler returns without touching it again. */
#pragma once

#include "supervisor/gate/call/resolve.h"
#include "supervisor/gate/judge/facts/match.h"

/* The change of `kind` to a place. */
struct change change_at(enum kind kind, const struct resolved_path *file);

MUST_USE bool judge_change(struct call *call, const struct change *change);
/* The same for a place in any brokered tree: scratch needs no judgement. */
MUST_USE bool judge_place(struct call *call, enum kind kind, const struct resolved_path *file);
/* Ask about an allowed change after all, because it cannot be undone. */
MUST_USE bool judge_unkept(struct call *call, enum kind kind, const struct resolved_path *file,
                           const char *at_risk);
/* A folder's rename, as a write to every name in it. With `both`, the two trade places. */
MUST_USE bool judge_contents(struct call *call, const struct change *change, bool both);

/* The broker has made a file in a gated tree: settle whose it is. "" is a file with no name. */
void judge_created(struct call *call, const char *path, const struct statx *st);

/* The assessor for a running call. */
struct fact_source judge_assessor(struct call *call);
/* Tell the caller which rule denied it. */
void judge_tell_rule(struct call *call, const struct request *request,
                     const struct finding *finding);
/* A question about `request`, with its offers but no wording. */
struct question *judge_question(struct call *call, const struct request *request,
                                const struct finding *finding, const struct strv *offer_scope);
