#include "tui/term/parser.h"

#include <sys/param.h>

#include "util/text.h"

enum {
    BEL = 0x07,
    CAN = 0x18,
    SUB = 0x1a,
    ESC = 0x1b,
    DEL = 0x7f,
    REPLACEMENT = 0xfffd
};

/* End the token, and return to the state between tokens. */
static enum token finish(struct parser *p, enum token token, uint32_t code)
{
    p->state = PARSER_GROUND;
    p->code = code;
    return token;
}

static enum token step_ground(struct parser *p, unsigned char byte)
{
    if (byte < DEL)
        return finish(p, TOKEN_TEXT, byte);
    if (byte < 0xc2 || byte > 0xf4)
        return finish(p, TOKEN_TEXT, REPLACEMENT);
    p->state = PARSER_UTF8;
    p->utf8[0] = (char)byte;
    p->have = 1;
    p->need = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
    return TOKEN_NONE;
}

static enum token step_utf8(struct parser *p, unsigned char byte, bool *again)
{
    if ((byte & 0xc0) != 0x80) {
        *again = true;
        return finish(p, TOKEN_TEXT, REPLACEMENT);
    }
    p->utf8[p->have++] = (char)byte;
    if (p->have < p->need)
        return TOKEN_NONE;
    uint32_t code = 0;
    if (!text_decode(p->utf8, p->have, &code))
        code = REPLACEMENT;
    bool is_c1 = code < 0xa0;
    return finish(p, is_c1 ? TOKEN_NONE : TOKEN_TEXT, code);
}

static void add_intermediate(struct parser *p, unsigned char byte)
{
    p->malformed |= p->intermediate != 0;
    p->intermediate = (char)byte;
}

static enum token step_escape(struct parser *p, unsigned char byte)
{
    if (byte < '0')
        add_intermediate(p, byte);
    else if (p->intermediate || (byte != '[' && !strchr("]PX^_k", byte)))
        return finish(p, p->malformed ? TOKEN_NONE : TOKEN_ESCAPE, byte);
    else
        p->state = byte == '[' ? PARSER_CSI : byte == ']' ? PARSER_OSC : PARSER_SKIPPED_STRING;
    return TOKEN_NONE;
}

static void add_param(struct parser *p, bool sub)
{
    if (p->count == PARSER_MAX_PARAMS) {
        p->malformed = true;
        return;
    }
    p->params[p->count] = 0;
    p->sub[p->count++] = sub;
}

static enum token step_csi(struct parser *p, unsigned char byte)
{
    if (byte >= '@')
        return finish(p, p->malformed || byte > DEL ? TOKEN_NONE : TOKEN_CSI, byte);
    if (byte < '0') {
        add_intermediate(p, byte);
    } else if (byte >= '<') {
        p->malformed |= p->count || p->leader;
        p->leader = (char)byte;
    } else {
        if (p->count == 0)
            add_param(p, false);
        if (byte > '9') {
            add_param(p, byte == ':');
        } else {
            int *last = &p->params[p->count - 1];
            *last = MIN(*last * 10 + (byte - '0'), PARSER_MAX_VALUE);
        }
    }
    return TOKEN_NONE;
}

/* ESC ends a control string at once, and is then read again. So the terminator, ESC \, becomes an
 * escape sequence of its own, which has no effect. */
static enum token step_string(struct parser *p, unsigned char byte, bool *again)
{
    bool is_osc = p->state == PARSER_OSC;
    if (byte == ESC || (byte == BEL && is_osc)) {
        *again = byte == ESC;
        p->string[p->length] = '\0';
        return finish(
            p, is_osc && (!p->malformed || starts_with(p->string, "52;")) ? TOKEN_OSC : TOKEN_NONE,
            byte);
    }
    if (p->length + 1 == sizeof p->string ||
        (p->length + 1 == PARSER_MAX_STRING && !starts_with(p->string, "52;") &&
         !starts_with(p->string, "8;")))
        p->malformed = true;
    else if (byte >= ' ')
        p->string[p->length++] = (char)byte;
    return TOKEN_NONE;
}

/* Read one byte. *again is set if the byte merely ended the previous token and must be read
 * again. */
static enum token step(struct parser *p, unsigned char byte, bool *again)
{
    if (p->state == PARSER_CSI && byte >= ' ' && byte != DEL)
        return step_csi(p, byte);
    if (p->state == PARSER_UTF8)
        return step_utf8(p, byte, again);
    if (byte == CAN || byte == SUB)
        return finish(p, TOKEN_NONE, byte);
    if (p->state >= PARSER_OSC)
        return step_string(p, byte, again);
    if (byte == ESC) {
        p->state = PARSER_ESCAPE;
        p->leader = p->intermediate = 0;
        p->malformed = false;
        p->count = 0;
        p->length = 0;
        return TOKEN_NONE;
    }
    if (byte < ' ' || byte == DEL) {
        p->code = byte;
        return TOKEN_CONTROL;
    }
    return p->state == PARSER_GROUND ? step_ground(p, byte) : step_escape(p, byte);
}

/* A fast path for the bulk of a CSI sequence: read a run of digits and semicolons just as step_csi
 * would. */
static const char *take_params(struct parser *p, const char *at, const char *end)
{
    int last = p->count - 1, value = p->params[last];
    for (; at < end; at++) {
        if (*at >= '0' && *at <= '9') {
            value = MIN(value * 10 + (*at - '0'), PARSER_MAX_VALUE);
        } else if (*at == ';' && last + 1 < PARSER_MAX_PARAMS) {
            p->params[last++] = value;
            p->sub[last] = false;
            value = 0;
        } else {
            break;
        }
    }
    p->params[last] = value;
    p->count = last + 1;
    return at;
}

enum token parser_next(struct parser *p, const char **at, const char *end)
{
    const char *next = *at;
    enum token token = TOKEN_NONE;
    while (token == TOKEN_NONE && next < end) {
        bool again = false;
        token = step(p, (unsigned char)*next, &again);
        next += !again;
        if (p->state == PARSER_CSI && p->count)
            next = take_params(p, next, end);
    }
    *at = next;
    return token;
}

/* Whether eight bytes are all printable ASCII. Any other byte has its top bit set already, or gains
 * it from subtracting a space (a control character) or adding one (DEL). */
static bool eight_are_plain(const char *bytes)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return !((word | (word - ' ' * ones) | (word + ones)) & 0x80 * ones);
}

size_t parser_plain_length(const struct parser *p, const char *bytes, size_t count)
{
    size_t length = 0;
    if (p->state != PARSER_GROUND)
        return 0;
    while (length + 8 <= count && eight_are_plain(bytes + length))
        length += 8;
    while (length < count && bytes[length] >= ' ' && bytes[length] < DEL)
        length++;
    return length;
}
