/* policy/pattern/commands.h - the pattern of an exec rule: a program, operands that must come in
 * order, and flags that may come in any order. */
#pragma once

#include "policy/pattern/invocations.h"
#include "policy/pattern/paths.h"

struct command_pattern {
    struct strv names;         /* globs for the program's name */
    struct path_pattern paths; /* for its path instead, when the word holds a slash */
    struct command_term *operands, *flags;
    size_t operand_count, flag_count;
};

MUST_USE bool commands_parse(struct command_pattern *out, const struct word *words, size_t count,
                             const struct roots *roots, struct err *e);
void commands_free(struct command_pattern *pattern);

/* The innermost invocation that matches, or NULL. `allows` says that the rule allows, and makes the
 * match stricter: an operand that may be a flag's value is not skipped, and a way of forcing git
 * must be spelt out. */
const struct invocation *commands_match(const struct command_pattern *pattern,
                                        const struct invocations *invocations,
                                        const struct roots *roots, bool allows);

/* Keys for index.h. A pattern's keys are those of its program or of one operand, whichever fewer
 * rules in `index` share. A command's keys are all its programs and operands. */
void commands_keys(const struct command_pattern *pattern, const struct index *index,
                   struct index_keys *keys);
void commands_probe_keys(const struct invocations *invocations, const struct roots *roots,
                         struct index_keys *keys);

/* Append, as policy text, the program and those of its arguments that made the pattern match or
 * that force git. A pattern with no operands takes the first operand, and NULL takes every
 * argument. */
void commands_describe(struct buf *out, const struct command_pattern *pattern,
                       const struct invocation *invocation);
