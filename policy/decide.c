#include "policy/decide.h"

#include <ctype.h>

#include "policy/rule.h"
#include "util/path.h"

static bool is_builtin(struct match match)
{
    return match.rule && match.rule->layer == LAYER_BUILTIN;
}

static struct match match_as(const struct policy *policy, struct request request, enum kind kind)
{
    request.kind = kind;
    return policy_match_kind(policy, &request);
}

/* Match the write rules. Where the file system ignores case, .ENV is .env, so a name that no rule
 * matches gets the built-in protection of its lower case. The workspace's own path is not folded.
 */
static struct match match_any_case(const struct policy *policy, struct request request)
{
    struct match typed = match_as(policy, request, KIND_WRITE);
    const char *below = path_below(request.path, policy->roots.workspace);
    const char *capital = strpbrk(below ? below : request.path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (typed.rule || typed.needs || !capital)
        return typed;
    OWNED char *lower = xstrdup(request.path);
    for (char *at = lower + (capital - request.path); *at; at++)
        *at = (char)tolower((unsigned char)*at);
    request.path = lower;
    struct match folded = match_as(policy, request, KIND_WRITE);
    return folded.needs || (is_builtin(folded) && folded.verdict > typed.verdict) ? folded : typed;
}

/* Match the write rules, and apply the request's marks. A mark outranks only built-in rules. */
static struct match match_write(const struct policy *policy, const struct request *request)
{
    struct match write = match_any_case(policy, *request);
    if (write.needs || (write.rule && !is_builtin(write)))
        return write;
    /* Deleting the agent's own file loses nothing of the person's, and makes nothing run. */
    bool deletes_own = request->kind == KIND_DELETE && !(request->marks & MARK_RENAMED) &&
                       (request->facts & FACT_OWN);
    if (deletes_own || (request->marks & MARK_HARMLESS))
        write = (struct match){VERDICT_ALLOW, .kind = KIND_WRITE};
    if ((request->marks & MARK_RUNS_ON_HOST) && write.verdict == VERDICT_ALLOW)
        write = (struct match){VERDICT_ASK, .kind = KIND_WRITE};
    write.protected = write.verdict == VERDICT_ASK;
    return write;
}

/* An untrusted project file can turn an allow into an ask, unless the command line gave it, or a
 * rule with `if tightened` answers. */
static struct match tighten(const struct policy *policy, struct request request, struct match match)
{
    request.kind = match.kind;
    if (match.verdict != VERDICT_ALLOW || !policy->untrusted_asks[match.kind].count ||
        (match.rule && match.rule->layer == LAYER_COMMAND_LINE))
        return match;
    struct match asks = policy_match_untrusted(policy, &request);
    if (!asks.rule)
        return asks.needs ? asks : match;
    request.facts |= FACT_TIGHTENED;
    struct match answer = policy_match_kind(policy, &request);
    bool answers = answer.rule && (answer.rule->wanted & FACT_TIGHTENED);
    if (answer.needs || (answers && answer.verdict == VERDICT_DENY))
        return answer;
    asks.tightened = true;
    return answers && answer.verdict == VERDICT_ALLOW ? match : asks;
}

/* Whether this match among the remembered rules replaces an ask: it allows, it denies, or it needs
 * a fact first. */
static bool settles(struct match remembered)
{
    return remembered.needs || (remembered.rule && remembered.verdict != VERDICT_ASK);
}

static struct match decide(const struct policy *policy, const struct policy *remembered,
                           struct request request)
{
    request.facts &= ~(unsigned)FACT_TIGHTENED;
    /* A delete or an overwrite is also a write, and the stricter verdict wins. */
    enum kind kind = request.kind;
    struct match own =
        kind == KIND_WRITE ? match_write(policy, &request) : match_as(policy, request, kind);
    struct match write = {.verdict = VERDICT_ALLOW};
    if (!own.needs && kind < KIND_WRITE)
        write = match_write(policy, &request);
    /* An untrusted ask never takes the place of another rule's question. */
    if (own.verdict == VERDICT_ALLOW && write.verdict == VERDICT_ALLOW) {
        own = tighten(policy, request, own);
        if (!own.needs && kind < KIND_WRITE)
            write = tighten(policy, request, write);
    }
    struct match match = write.needs || write.verdict > own.verdict ? write : own;
    match.protected |= write.protected;
    if (match.verdict != VERDICT_ASK || !remembered)
        return match;

    /* A remembered write rule counts too when the write rules ask. But `allow write` does not
     * answer what a delete or overwrite rule asks. */
    request.facts |= match.tightened ? FACT_TIGHTENED : 0;
    struct match recalled = match_as(remembered, request, kind);
    if (!settles(recalled) && write.verdict == VERDICT_ASK) {
        recalled = match_as(remembered, request, KIND_WRITE);
        if (recalled.verdict == VERDICT_ALLOW && own.verdict != VERDICT_ALLOW)
            return match;
    }
    recalled.tightened = match.tightened;
    return settles(recalled) ? recalled : match;
}

struct match policy_decide(const struct policy *policy, const struct policy *remembered,
                           const struct request *request)
{
    if (request->kind != KIND_REQUEST)
        return decide(policy, remembered, *request);
    /* Each field of a mutation is judged alone, and the strictest decides. An ask that only
     * tightens hides no other. */
    OWNED_STRV fields = {0};
    service_list_fields(request, &fields);
    if (!fields.count)
        strv_add(&fields, request->path);
    struct request part = *request;
    struct match strictest = {0};
    for (size_t i = 0; i < fields.count; i++) {
        part.path = fields.items[i];
        struct match next = decide(policy, remembered, part);
        if (i == 0 || next.verdict > strictest.verdict ||
            (next.verdict == strictest.verdict && strictest.tightened))
            strictest = next;
    }
    return strictest;
}

bool policy_guess_facts(const struct request *request, size_t index, struct request *guess)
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
