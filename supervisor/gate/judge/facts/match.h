/* supervisor/gate/judge/facts/match.h - gather the facts about a request, and have policy_decide
 * give its verdict. git is asked only if a rule needs that. Nothing is changed, so any thread may
 * call these. Those that return a judgement have done their work when it is JUDGE_ALLOW. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

/* A match that owns its strings, since a remembered rule can be forgotten at any moment. */
struct gate_match {
    enum verdict verdict;
    char *rule;          /* its text, or NULL when none matched */
    enum layer layer;    /* of the rule, if there is one */
    enum kind rule_kind; /* a delete or an overwrite can be decided by a write rule */
    bool protected;      /* built-in protection asks about writing to the file */
    char *name;          /* the file's name that gave this verdict, which may be a former one */
    unsigned known, facts, marks; /* as in the request that was decided */
};

#define OWNED_MATCH __attribute__((cleanup(match_free))) struct gate_match
void match_free(struct gate_match *match);

static inline bool match_is_of(const struct gate_match *match, enum layer layer)
{
    return match->rule && match->layer == layer;
}

static inline bool match_is_tightened(const struct gate_match *match)
{
    return match->facts & FACT_TIGHTENED;
}

/* An ask that only tightens is the mildest ask, so that it hides no other. */
static inline bool match_is_stricter(const struct gate_match *a, const struct gate_match *b)
{
    return a->verdict > b->verdict || (a->verdict == VERDICT_ASK && b->verdict == VERDICT_ASK &&
                                       match_is_tightened(b) && !match_is_tightened(a));
}

static inline enum decider match_decider(const struct gate_match *match)
{
    return match_is_of(match, LAYER_REMEMBERED) ? BY_REMEMBERED : BY_RULE;
}

/* For an exec or a connect, whose chain is filled in, as are all facts but the `unknown` ones.
 * Returns those of them that must be looked up first, and then there is no match. */
unsigned match_request(const struct context *context, const struct request *request,
                       unsigned unknown, struct gate_match *match);
/* The strictest match under any name that the file has or had. So moving a protected file, or
 * reaching it through a protected symlink, does not get around its rule. */
MUST_USE enum judgement match_change(const struct fact_source *source, const struct change *change,
                                     struct gate_match *match);
/* Adds the git facts that a question shows, even if no rule needed them. */
enum judgement match_add_git_facts(const struct fact_source *source, const struct change *change,
                                   struct gate_match *match);

/* Whether a rule could deny the change, whatever git would say. It asks git nothing. */
bool match_may_deny(const struct fact_source *source, const struct change *change);
