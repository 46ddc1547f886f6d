/* tests/unit/policy_fixture.h - a policy for /home/u/w, and requests written as one line. */
#pragma once

#include "tests/unit/unit.h"

#include "policy/decide.h"
#include "policy/pattern/words.h"
#include "policy/policy.h"
#include "util/path.h"

#define WORKSPACE "/home/u/w"
#define HOME "/home/u"

static inline void drop_policy(struct policy **policy)
{
    policy_free(*policy);
}

#define OWNED_POLICY __attribute__((cleanup(drop_policy))) struct policy *
#define OWNED_REQUEST __attribute__((cleanup(request_free))) struct request

static inline void add(struct policy *policy, enum layer layer, const char *text)
{
    struct err e;
    if (!policy_add_text(policy, layer, "p", text, strlen(text), &e))
        fail_msg("%s: %s", text, e.text);
}

static inline struct policy *policy_of(const char *text)
{
    struct policy *policy = policy_new(WORKSPACE, HOME);
    add(policy, LAYER_USER, text);
    return policy;
}

static inline struct policy *builtin_policy(bool strict)
{
    struct policy *policy = policy_new(WORKSPACE, HOME);
    struct err e;
    if (!policy_add_builtin(policy, strict, &e))
        fail_msg("%s", e.text);
    return policy;
}

static inline struct strv split(const char *line)
{
    struct words words = {0};
    struct strv list = {0};
    struct err e;
    assert_true(words_split(&words, line, &e));
    for (size_t i = 0; i < words.count; i++)
        strv_add(&list, words.items[i].text);
    words_free(&words);
    return list;
}

/* "delete PATH", "connect HOST PORT" or "exec WORD...". Every fact is known, and none holds. */
static inline struct request request_of(const char *line)
{
    OWNED_STRV words = split(line);
    struct request request = {.known = FACTS_ALL};
    struct err e;
    if (words.count < 2 || !policy_parse_kind(words.items[0], &request.kind, &e))
        abort();
    if (request.kind == KIND_CONNECT) {
        request.host = xstrdup(words.items[1]);
        request.port = (uint16_t)strtol(words.items[2], NULL, 10);
    } else if (request.kind == KIND_EXEC) {
        request.path = path_clean("/usr/bin", words.items[1]);
        request.invoked = xstrdup(request.path);
        for (size_t i = 1; i < words.count; i++)
            strv_add(&request.argv, words.items[i]);
    } else {
        request.path = path_clean(WORKSPACE, words.items[1]);
    }
    return request;
}

static inline bool matches(const struct policy *policy, const char *line)
{
    OWNED_REQUEST request = request_of(line);
    return policy_match_kind(policy, &request).rule != NULL;
}

struct match_case {
    const char *rule, *request;
    bool matches;
};

static inline const struct rule *first_rule(const struct policy *policy, enum kind kind)
{
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++)
        if (line->rule && line->kind == kind)
            return line->rule;
    abort();
}

/* Each rule is also printed and parsed again, and must still mean the same. */
static inline void check_cases(const struct match_case *cases, size_t count)
{
    for (const struct match_case *each = cases; each < cases + count; each++) {
        OWNED_POLICY policy = policy_of(each->rule);
        OWNED_REQUEST request = request_of(each->request);
        const char *text = rule_text(first_rule(policy, request.kind));
        OWNED_POLICY again = policy_of(text);
        if (matches(policy, each->request) != each->matches ||
            matches(again, each->request) != each->matches)
            fail_msg("'%s' (%s) is wrong about '%s'", each->rule, text, each->request);
    }
}

/* The policy that results from remembering a suggested rule. */
static inline struct policy *remember(const char *suggestion)
{
    struct policy *policy = policy_new(WORKSPACE, HOME);
    while (*suggestion) {
        size_t length = strcspn(suggestion, "\n");
        OWNED char *line = xasprintf("allow %.*s", (int)length, suggestion);
        add(policy, LAYER_REMEMBERED, line);
        suggestion += length + (suggestion[length] != '\0');
    }
    return policy;
}

/* Checks that every suggested rule covers the request. Returns the rules joined by " ; ", with a >
 * before the default. */
static inline char *suggestions_for(const struct policy *policy, const struct request *request,
                                    const struct strv *scope)
{
    OWNED_STRV suggestions = {0};
    size_t first = policy_suggest_rules(policy, request, scope, &suggestions);
    assert_true(first < suggestions.count);
    struct buf all = {0};
    for (size_t i = 0; i < suggestions.count; i++) {
        OWNED_POLICY remembered = remember(suggestions.items[i]);
        if (!policy_match_kind(remembered, request).rule)
            fail_msg("'%s' does not cover its request", suggestions.items[i]);
        buf_printf(&all, "%s%s%s", i ? " ; " : "", i == first ? ">" : "", suggestions.items[i]);
    }
    return buf_take(&all);
}
