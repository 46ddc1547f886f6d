/* tui/term/parser.h - split a stream of terminal bytes into characters, control characters and
 * escape sequences.
 * Promises: fixed memory. Invalid UTF-8 becomes U+FFFD. C1 controls, malformed or oversized
 *           sequences, and control strings other than OSC give no token at all. Only an oversized
 *           OSC 52 gives one, marked as malformed, so that the person can be told. */
#pragma once

#include "util/base.h"

enum {
    PARSER_MAX_PARAMS = 64,
    PARSER_MAX_VALUE = 65535,
    PARSER_MAX_STRING = 1024,
    PARSER_MAX_LONG_STRING = 1 << 20 /* for the clipboard and for links */
};

/* Beside each token are the members of struct parser that describe it. */
enum token {
    TOKEN_NONE,
    TOKEN_TEXT,    /* code */
    TOKEN_CONTROL, /* code */
    TOKEN_ESCAPE,  /* intermediate, code */
    TOKEN_CSI,     /* leader, params, intermediate, code */
    TOKEN_OSC      /* string; code is BEL or ESC, whichever ended it */
};

enum parser_state {
    PARSER_GROUND, /* between tokens */
    PARSER_UTF8,
    PARSER_ESCAPE,
    PARSER_CSI,
    PARSER_OSC,
    PARSER_SKIPPED_STRING
};

/* Start from {0}. */
struct parser {
    enum parser_state state;
    uint32_t code;
    char leader, intermediate;
    bool malformed;
    int count;
    int params[PARSER_MAX_PARAMS]; /* 0 where left out */
    bool sub[PARSER_MAX_PARAMS];   /* the parameter follows a colon, not a semicolon */
    size_t length;
    char utf8[4];
    uint8_t have, need; /* bytes of the character in `utf8` */
    char string[PARSER_MAX_LONG_STRING];
};

/* Advance *at until a token is complete. Returns TOKEN_NONE on reaching `end` first; the next call
 * continues the unfinished token. */
enum token parser_next(struct parser *p, const char **at, const char *end);
/* How many leading bytes would each be a token of printable ASCII. The caller may handle those
 * itself, without passing them to parser_next. */
size_t parser_plain_length(const struct parser *p, const char *bytes, size_t count);

/* The parameter at `index`, or `fallback` if it is 0 or missing. */
static inline int parser_param(const struct parser *p, int index, int fallback)
{
    return index < p->count && p->params[index] ? p->params[index] : fallback;
}
