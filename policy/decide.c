#include "policy/decide.h"

/* The facts are revealed one by one, to learn which of them matter. */
static struct match match(const struct policy *policy, struct request request, enum kind kind,
                          unsigned *consulted)
{
    struct match ruling = {0};
    request.kind = kind;
    do {
        request.known |= ruling.needs;
        *consulted |= ruling.needs;
        ruling = policy_match_kind(policy, &request);
    } while (ruling.needs);
    return ruling;
}

/* A delete or overwrite is also a write, and memory settles only an ask. */
struct match ruling_decide(const struct policy *policy, const struct policy *remembered,
                           const struct request *request, unsigned *consulted)
{
    struct match own = match(policy, *request, request->kind, consulted), write = {0};
    if (request->kind == KIND_DELETE || request->kind == KIND_OVERWRITE)
        write = match(policy, *request, KIND_WRITE, consulted);
    if (request->kind == KIND_DELETE && (request->facts & FACT_OWN) && write.rule &&
        rule_layer(write.rule) == LAYER_BUILTIN)
        write = (struct match){0};
    struct match ruling = write.verdict > own.verdict ? write : own;
    if (ruling.verdict != VERDICT_ASK || !remembered)
        return ruling;
    struct match memory = match(remembered, *request, request->kind, consulted);
    if (memory.rule || write.verdict != VERDICT_ASK)
        return memory.rule ? memory : ruling;
    memory = match(remembered, *request, KIND_WRITE, consulted);
    bool settles = memory.verdict == VERDICT_DENY || own.verdict == VERDICT_ALLOW;
    return memory.rule && settles ? memory : ruling;
}

bool ruling_guess(const struct request *request, size_t index, struct request *guess)
{
    static const unsigned answers[] = {0, FACT_UNSAVED, FACT_UNSAVED | FACT_IGNORED,
                                       FACT_UNSAVED | FACT_UNVERSIONED};
    unsigned open = request->kind < KIND_EXEC ? FACTS_FROM_GIT & ~request->known : 0;
    if (index >= (open ? COUNT(answers) : 1))
        return false;
    *guess = *request;
    guess->known = FACTS_ALL;
    guess->facts = (request->facts & ~open) | (answers[index] & open);
    return true;
}
