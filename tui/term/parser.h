/* tui/term/parser.h - split terminal output into characters, controls and bounded sequences. */
#pragma once

#include "util/base.h"

enum {
    PARSER_MAX_PARAMS = 64,
    PARSER_MAX_VALUE = 65535,
    PARSER_MAX_STRING = 1024
};

enum token {
    TOKEN_NONE,
    TOKEN_TEXT,    /* code */
    TOKEN_CONTROL, /* code */
    TOKEN_ESCAPE,  /* intermediate, code */
    TOKEN_CSI,     /* leader, params, intermediate, code */
    TOKEN_OSC      /* string; code is BEL or ESC, whichever ended it */
};

/* Start from {0}. */
struct parser {
    uint8_t state;
    uint32_t code;
    char leader, intermediate;
    bool malformed;
    int count;
    int params[PARSER_MAX_PARAMS]; /* 0 where left out */
    bool sub[PARSER_MAX_PARAMS];   /* it follows a colon */
    char string[PARSER_MAX_STRING];
    size_t length;
    char utf8[4];
    uint8_t have, need;
};

/* Take bytes from *at until a token is complete, or else up to `end`: that gives TOKEN_NONE. */
enum token parser_next(struct parser *p, const char **at, const char *end);
/* How many of the bytes would each be a token of printable ASCII. They need not be passed. */
size_t parser_plain_length(const struct parser *p, const char *bytes, size_t count);
/* Whether it is between tokens. */
bool parser_between_tokens(const struct parser *p);

static inline int parser_param(const struct parser *p, int index, int fallback)
{
    return index < p->count && p->params[index] ? p->params[index] : fallback;
}
