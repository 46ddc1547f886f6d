/* policy/pattern/commands.h - the pattern of an exec rule: a program, operands in order, flags in
 * any. */
#pragma once

#include "policy/pattern/invocations.h"
#include "policy/pattern/paths.h"
#include "policy/pattern/words.h"

struct command_pattern {
    struct strv names;         /* of the program, */
    struct path_pattern paths; /* or its paths, when the word holds a slash */
    struct command_term *operands, *flags;
    size_t operand_count, flag_count;
};

MUST_USE bool commands_parse(struct command_pattern *out, const struct word *words, size_t count,
                             const struct roots *roots, struct err *e);
void commands_free(struct command_pattern *pattern);

/* The innermost view that matches, or NULL. Doubt about an argument counts against a rule that
 * allows, and for any other. */
const struct invocation *commands_match(const struct command_pattern *pattern,
                                        const struct invocations *invocations,
                                        const struct roots *roots, bool allows);

/* A pattern's keys are those of its program or of one operand, whichever is rarer in `index`. */
void commands_keys(const struct command_pattern *pattern, const struct index *index,
                   struct index_keys *keys);
void commands_probe_keys(const struct invocations *invocations, const struct roots *roots,
                         struct index_keys *keys);

/* Append the words of `view` that made the pattern match, or with no pattern all its words. */
void commands_describe(struct buf *out, const struct command_pattern *pattern,
                       const struct invocation *invocation);
