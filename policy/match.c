/* policy/match.c - find the winning rule of one kind for a request.
 * Promises: a costly fact is asked for only when a rule that otherwise matches tests it. Requests
 * about files allocate no memory. */
#include "policy/pattern/glob.h"
#include "policy/policy.h"
#include "policy/rule.h"

#define INDEXED_FROM 40 /* rules; a shorter list is quicker to try one by one */

/* A request, prepared once for all the rules of its kind. */
struct probe {
    const struct request *request;
    const struct roots *roots;
    struct path_probe path;
    struct host_probe host;
    const struct invocations *invocations;
};

static bool pattern_matches(const struct rule *rule, const struct probe *probe)
{
    bool allows = rule->verdict == VERDICT_ALLOW;
    if (rule->kind > KIND_CONNECT)
        return service_pattern_matches(&rule->service, probe->request, allows);
    if (probe->path.absolute)
        return paths_match(&rule->paths, &probe->path);
    if (probe->invocations)
        return commands_match(&rule->command, probe->invocations, probe->roots, allows) != NULL;
    return probe->host.request && hosts_match(&rule->host, &probe->host, allows);
}

/* A caller named "git stash" matches that name, and also "git". */
static bool program_matches(const struct strv *programs, const char *name)
{
    return glob_match_any(programs, name) ||
           (starts_with(name, "git ") && glob_match_any(programs, "git"));
}

/* `by` tests the caller. `ancestor` tests the caller and every program above it. */
static bool chain_matches(const struct rule *rule, const struct strv *chain)
{
    if (rule->by.count && !(chain->count && program_matches(&rule->by, chain->items[0])))
        return false;
    for (size_t i = 0; rule->ancestor.count && i < chain->count; i++)
        if (program_matches(&rule->ancestor, chain->items[i]))
            return true;
    return rule->ancestor.count == 0;
}

/* Which of these facts to look up first. One question to git gives all of git's facts. */
static unsigned cheapest(unsigned facts)
{
    unsigned quick = facts & ~(unsigned)FACTS_FROM_GIT;
    if (quick)
        return quick & -quick;
    return facts ? FACTS_FROM_GIT : 0;
}

static void find_candidates(const struct rule_list *list, const struct probe *probe,
                            struct index_cursor *cursor)
{
    struct index_keys keys;
    index_keys_clear(&keys);
    if (list->count < INDEXED_FROM || probe->request->kind > KIND_CONNECT)
        keys.incomplete = true;
    else if (probe->path.absolute)
        paths_probe_keys(&probe->path, &keys);
    else if (probe->invocations)
        commands_probe_keys(probe->invocations, probe->roots, &keys);
    else if (probe->host.request)
        hosts_probe_keys(&probe->host, &keys);
    index_find(&list->index, list->count, &keys, cursor);
}

/* Try the rules from the last to the first. */
static struct match match_list(const struct rule_list *list, const struct probe *probe)
{
    const struct request *request = probe->request;
    unsigned known = request->known | FACT_TIGHTENED;
    struct index_cursor cursor;
    find_candidates(list, probe, &cursor);
    for (size_t i = 0; index_next(&cursor, &i);) {
        const struct rule *rule = list->items[i];
        /* Skip a rule whose `if` a known fact contradicts, or whose pattern does not match. */
        if (((request->facts ^ rule->wanted) & rule->tested & known) ||
            !pattern_matches(rule, probe))
            continue;
        if ((request->known & FACT_CHAIN) && !chain_matches(rule, &request->chain))
            continue;
        unsigned tested = rule->tested | (rule->by.count || rule->ancestor.count ? FACT_CHAIN : 0);
        unsigned needs = cheapest(tested & ~known);
        if (needs) /* deny, so that a caller that overlooks `needs` fails closed */
            return (struct match){.verdict = VERDICT_DENY, .needs = needs};
        return (struct match){.verdict = rule->verdict, .rule = rule};
    }
    return (struct match){.verdict = VERDICT_ALLOW};
}

/* The last layer with a matching rule wins, except that a project's rule, which someone else may
 * have written, cannot lift a deny in the user's own file. */
static struct match match_layers(const struct rule_list *layers, const struct probe *probe)
{
    struct match match = {.verdict = VERDICT_ALLOW};
    for (size_t layer = LAYER_COUNT; layer-- > 0 && !match.rule && !match.needs;)
        if (layers[layer].count)
            match = match_list(&layers[layer], probe);
    if (!match.rule || match.rule->layer != LAYER_PROJECT || match.verdict == VERDICT_DENY ||
        !layers[LAYER_USER].denies)
        return match;
    struct match users = match_list(&layers[LAYER_USER], probe);
    return users.needs || users.verdict == VERDICT_DENY ? users : match;
}

static struct match match_kind(const struct policy *policy, const struct request *request,
                               bool untrusted)
{
    struct probe probe = {.request = request, .roots = &policy->roots};
    struct invocations invocations; /* large, so left uninitialised for the other kinds */
    if (request->kind == KIND_EXEC) {
        invocations_find(&invocations, request);
        probe.invocations = &invocations;
    } else if (request->kind == KIND_CONNECT) {
        probe.host = hosts_probe(request);
    } else if (request->kind < KIND_EXEC) {
        probe.path = paths_probe(request->path, &policy->roots);
    }
    struct match match = untrusted ? match_list(&policy->untrusted_asks[request->kind], &probe)
                                   : match_layers(policy->rules[request->kind], &probe);
    if (probe.invocations)
        invocations_free(&invocations);
    match.kind = request->kind;
    return match;
}

struct match policy_match_kind(const struct policy *policy, const struct request *request)
{
    return match_kind(policy, request, false);
}

struct match policy_match_untrusted(const struct policy *policy, const struct request *request)
{
    return match_kind(policy, request, true);
}

struct match policy_match_builtin(const struct policy *policy, const struct request *request)
{
    struct probe probe = {request, &policy->roots,
                          .path = paths_probe(request->path, &policy->roots)};
    return match_list(&policy->rules[request->kind][LAYER_BUILTIN], &probe);
}

const char *policy_find_hint(const struct policy *policy, const struct request *request)
{
    struct invocations invocations;
    struct probe probe = {.request = request, .roots = &policy->roots, .invocations = &invocations};
    invocations_find(&invocations, request);
    struct match match = match_list(&policy->hints, &probe);
    invocations_free(&invocations);
    return match.rule && *match.rule->hint ? match.rule->hint : NULL;
}
