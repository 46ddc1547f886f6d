/* policy/rule.h - the members of a rule and of a policy. Only files in policy/ include this. */
#pragma once

#include "policy/pattern/commands.h"
#include "policy/pattern/hosts.h"
#include "policy/pattern/services.h"
#include "policy/settings.h"

#define LAYER_COUNT (LAYER_REMEMBERED + 1)

/* Of `paths`, `command`, `host` and `service`, only the pattern for the rule's kind is filled in.
 */
struct rule {
    struct path_pattern paths;
    unsigned tested, wanted; /* the facts that `if` looks at, and which of them must hold */
    enum verdict verdict;
    enum kind kind;
    enum layer layer;
    bool only_tightens; /* an untrusted ask, which counts only where the other rules allow */
    struct strv by, ancestor;
    struct command_pattern command;
    struct host_pattern host;
    struct service_pattern service;
    char *text, *origin;
    char *hint; /* of a `hint` line, which gives no verdict */
};

/* The rules of one kind in one layer, in the order written. */
struct rule_list {
    struct rule **items;
    size_t count, cap;
    struct index index;
    bool denies; /* the list holds a deny rule */
};

struct policy {
    struct roots roots;
    struct rule_list rules[KIND_COUNT][LAYER_COUNT];
    struct rule_list hints;
    struct rule_list untrusted_asks[KIND_COUNT];
    struct settings settings;
    struct strv warnings;
    struct policy_line *lines;
    size_t line_count, line_cap;
};

/* Fill in a rule, whose verdict and kind are set, from its pattern and conditions. */
MUST_USE bool rule_parse(struct rule *rule, const struct word *words, size_t count,
                         const struct roots *roots, struct err *e);
/* Why a valid rule, parsed from `words`, is of no use; or NULL. */
const char *rule_warning(const struct rule *rule, const struct word *words, size_t count);
void rule_free(struct rule *rule);

/* Add the rule at the end of its layer. The policy becomes its owner. */
void policy_append(struct policy *policy, struct rule *rule);
/* policy_match_kind among the rules that only tighten. */
struct match policy_match_untrusted(const struct policy *policy, const struct request *request);
