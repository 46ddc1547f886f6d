/* policy/directives.h - parse one line of policy. Its first word is a directive, such as `allow` or
 * `hide`, and each directive is one row of the table in directives.c. */
#pragma once

#include "policy/policy.h"

/* Where a line comes from, and the policy and layer that it goes to. */
struct parser {
    struct policy *policy;
    enum layer layer;
    const char *origin;
    size_t line;
    size_t choices;    /* patterns so far in this text, once braces are expanded */
    bool only_denials; /* the text is not trusted: keep only its deny, ask and hide lines */
    const struct directive *directive; /* of the line that is being parsed */
    size_t word_count;                 /* how many words follow the directive's name */
};

/* Add a line of at least one word to the policy. After an error the policy may hold part of it. */
MUST_USE bool directive_add(struct parser *parser, struct words *words, struct err *e);
