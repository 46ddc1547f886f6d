/* policy/directives.h - what each line of a policy means. A directive is one row of `directives`.
 */
#pragma once

#include "policy/pattern/words.h"
#include "policy/policy.h"

/* Where a line comes from, and where it goes. */
struct parser {
    struct policy *policy;
    enum layer layer;
    const char *origin;
    size_t line, choices;
    bool only_denials;
};

/* Add a line of at least one word to the policy. After an error the policy may hold part of it. */
MUST_USE bool directive_add(struct parser *parser, const struct words *words, struct err *e);
