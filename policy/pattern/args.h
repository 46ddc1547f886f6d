/* policy/pattern/args.h - tell a tool's flags from its operands, as far as the table
 * [option_syntax] knows its options. */
#pragma once

#include "util/base.h"

enum arg_type {
    ARG_OPERAND,
    ARG_FLAG,
    ARG_DASHES /* the -- that ends the flags */
};

struct arg {
    enum arg_type type;
    const char *text;
    size_t name_length; /* of a flag: dashes and letters, without its value */
    const char *value;  /* of a flag, or NULL */
    bool separate;      /* the value was the next word */
    bool cluster;       /* as in -rf: each letter of the name is a flag */
    bool doubtful;      /* an operand that may instead be the value of the flag before it */
};

/* The state of reading one command line. Start from {.tool = NAME}. */
struct arg_reader {
    const char *tool;
    const char *subcommand;
    bool after_dashes, after_unknown_flag;
};

/* Read the argument `text`. `next` is the word after it, or NULL. If the result is `separate`, then
 * `next` was its value, and the caller skips that word. */
struct arg args_read(struct arg_reader *reader, const char *text, const char *next);
