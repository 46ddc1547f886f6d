/* tests/fuzz/policy.c - the input is policy text, a NUL, and a request's words divided by NULs. */
#include "tests/fuzz/fuzz.h"

#include "policy/decide.h"
#include "policy/policy.h"
#include "util/path.h"
#include "util/text.h"

#define WORKSPACE "/home/me/project"
#define ORIGIN "fuzz"

static struct policy *empty_policy(void)
{
    return policy_new(WORKSPACE, "/home/me");
}

static bool add(struct policy *policy, const char *text, struct err *e)
{
    return policy_add_text(policy, LAYER_USER, ORIGIN, text, strlen(text), e);
}

static void print(const struct policy *policy, struct buf *out)
{
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++) {
        OWNED char *inert = text_escaped(line->text);
        assert(streq(inert, line->text));
        buf_printf(out, "%s\n", line->text);
    }
}

/* Supply the facts as the gate does: only those that the matcher asks for. */
static struct match decide(const struct policy *policy, struct request request)
{
    for (;;) {
        struct match match = policy_decide(policy, NULL, &request);
        if (!match.needs)
            return match;
        assert(match.verdict == VERDICT_DENY && !(match.needs & request.known));
        request.known |= match.needs;
    }
}

static void check_same(struct match a, struct match b)
{
    assert(a.verdict == b.verdict && !a.rule == !b.rule);
    assert(!a.rule || streq(rule_text(a.rule), rule_text(b.rule)));
}

static void check_suggestions(const struct policy *policy, const struct request *request)
{
    OWNED_STRV suggestions = {0};
    policy_suggest_rules(policy, request, &(struct strv){0}, &suggestions);
    for (size_t i = 0; i < suggestions.count; i++) {
        struct err e;
        struct policy *remembered = empty_policy();
        OWNED char *line = xasprintf("allow %s", suggestions.items[i]);
        assert(add(remembered, line, &e));
        assert(policy_match_kind(remembered, request).rule);
        policy_free(remembered);
    }
}

static void check_requests(const struct policy *policy, const struct policy *reread,
                           const struct strv *words, unsigned facts)
{
    OWNED char *path = path_clean(WORKSPACE, words->items[0]);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct request request = {kind, path,   words->items[0], *words, words->items[0],
                                  443,  *words, .facts = facts};
        struct match match = decide(policy, request);
        check_same(match, decide(reread, request));
        request.known = FACTS_ALL;
        check_same(match, decide(policy, request));
        /* A fetch is never forced. The other kinds have fields that no such word would pass for. */
        request.facts &= kind == KIND_FETCH ? ~(unsigned)FACT_FORCED : FACTS_ALL;
        if ((kind < KIND_CONNECT || kind == KIND_FETCH) && strlen(path) > 1)
            check_suggestions(policy, &request);
    }
}

/* An untrusted file can only forbid or ask. */
static void check_untrusted(const char *text)
{
    struct err e;
    struct policy *policy = empty_policy();
    assert(policy_add_denials(policy, LAYER_PROJECT, ORIGIN, text, strlen(text), &e));
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++)
        assert(starts_with(line->text, "deny ") || starts_with(line->text, "ask ") ||
               starts_with(line->text, "hide "));
    policy_free(policy);
}

static void check_valid(struct policy *policy, const struct strv *words, unsigned facts)
{
    struct err e;
    OWNED_BUF printed = {0};
    OWNED_BUF again = {0};
    struct policy *reread = empty_policy();
    policy_review(policy);
    print(policy, &printed);
    assert(add(reread, buf_str(&printed), &e));
    print(reread, &again);
    assert(fuzz_same(&printed, &again));
    if (words->count)
        check_requests(policy, reread, words, facts);
    policy_free(reread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_BUF input = {0};
    OWNED_STRV words = {0};
    buf_add(&input, data, size);
    const char *text = buf_str(&input);
    for (size_t at = strlen(text) + 1; at < size; at += strlen(text + at) + 1)
        strv_add(&words, text + at);
    unsigned facts = size < 2 ? 0 : (data[size - 2] << 8 | data[size - 1]) & (FACT_LOCAL - 1);

    struct err e;
    struct policy *policy = empty_policy();
    if (add(policy, text, &e)) {
        check_valid(policy, &words, facts);
        check_untrusted(text);
    } else {
        assert(starts_with(e.text, ORIGIN ":") && !policy_line(policy, 0));
    }
    policy_free(policy);
    return 0;
}
