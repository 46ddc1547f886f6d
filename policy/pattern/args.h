/* policy/pattern/args.h - tell a tool's flags from its operands, as far as its options are known.
 */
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
    bool cluster;       /* each letter of the name is a flag */
    bool doubtful;      /* an operand that may instead be the value of the flag before it */
};

/* Start from {.tool = NAME}. */
struct arg_reader {
    const char *tool;
    const char *subcommand;
    bool after_dashes, after_unknown_flag;
};

/* `next` is the word after `text`, or NULL. Skip it if the result says `separate`. */
struct arg args_read(struct arg_reader *reader, const char *text, const char *next);
