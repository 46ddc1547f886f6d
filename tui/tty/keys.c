#include "tui/tty/keys.h"

#include "tui/term/parser.h"
#include "util/text.h"

static const char paste_start[] = KEYS_PASTE_START, paste_end[] = KEYS_PASTE_END;

enum {
    MARKER_LENGTH = sizeof paste_start - 1,
    MOD_SHIFT = 1,
    MOD_CTRL = 4,
    MOD_LOCKS = 64 | 128,
    KITTY_FIRST_FUNCTION = 57344,
    KITTY_KEYPAD_ENTER = 57414,
    KITTY_FIRST_MODIFIER = 57441,
    KITTY_LAST_MODIFIER = 57454
};

static uint32_t plain_key(const char *bytes, size_t count)
{
    uint32_t code = 0;
    if (!text_decode(bytes, count, &code))
        return 0;
    if (code == '\n' || code == '\b')
        return code == '\n' ? KEYS_ENTER : KEYS_BACKSPACE;
    if (code >= ' ' || code == KEYS_TAB || code == KEYS_ENTER || code == KEYS_ESCAPE)
        return code;
    return KEYS_CTRL | (code == 0 ? ' ' : code <= 26 ? code + 0x60 : code + 0x40);
}

static uint32_t named_key(uint32_t final, int number)
{
    static const struct {
        char final;
        int number;
        uint32_t key;
    } names[] = {
        {'A', 1, KEYS_UP},      {'B', 1, KEYS_DOWN},      {'C', 1, KEYS_RIGHT}, {'D', 1, KEYS_LEFT},
        {'H', 1, KEYS_HOME},    {'F', 1, KEYS_END},       {'~', 1, KEYS_HOME},  {'~', 4, KEYS_END},
        {'~', 5, KEYS_PAGE_UP}, {'~', 6, KEYS_PAGE_DOWN},
    };
    for (size_t i = 0; i < COUNT(names); i++)
        if ((uint32_t)names[i].final == final && names[i].number == number)
            return names[i].key;
    return 0;
}

/* Parameters are fields separated by semicolons, and a field has parts separated by colons. Returns
 * one part, or 0 if it is missing. */
static int field_part(const struct parser *p, int field, int part)
{
    for (int i = 0, at_field = -1, at_part = 0; i < p->count; i++) {
        at_field += !p->sub[i];
        at_part = p->sub[i] ? at_part + 1 : 0;
        if (at_field == field && at_part == part)
            return p->params[i];
    }
    return 0;
}

static uint32_t kitty_key(const struct parser *p, bool shift)
{
    int code = field_part(p, 0, 0), shifted = field_part(p, 0, 1), text = field_part(p, 2, 0);
    if (code == KITTY_KEYPAD_ENTER)
        return KEYS_ENTER;
    if (code >= KITTY_FIRST_MODIFIER && code <= KITTY_LAST_MODIFIER)
        return KEYS_MODIFIER;
    if (text || code >= KITTY_FIRST_FUNCTION)
        return (uint32_t)text;
    if (shift && shifted)
        return (uint32_t)shifted;
    if (shift && code >= 'a' && code <= 'z')
        return (uint32_t)(code - 'a' + 'A');
    return (uint32_t)(shift && code == '/' ? '?' : code);
}

/* For a key held with Ctrl, return the character that plain_key would give for the same control
 * code, whatever the keyboard layout or Caps Lock. */
static uint32_t control_name(uint32_t key, uint32_t base_layout, bool shift)
{
    if (key > 0x7f && base_layout)
        key = base_layout;
    if (!shift && key >= 'A' && key <= 'Z')
        return key - 'A' + 'a';
    if (shift && key == '-')
        return '_';
    return key == '6' ? '^' : key == '@' ? ' ' : key;
}

static void decode_csi_key(const struct parser *p, struct input *in)
{
    int first = parser_param(p, 0, 1), encoded = field_part(p, 1, 0);
    int mods = encoded ? (encoded - 1) & ~MOD_LOCKS : 0;
    if (p->code == 'u')
        in->key = kitty_key(p, mods & MOD_SHIFT);
    else if (p->code == '~' && first == 27)
        in->key = (uint32_t)field_part(p, 2, 0);
    else
        in->key = named_key(p->code, first);
    if (mods & MOD_CTRL)
        in->key = control_name(in->key, (uint32_t)field_part(p, 0, 2), mods & MOD_SHIFT);
    in->physical = p->code == 'u' ? (uint32_t)first : in->key;
    if (in->key && in->key != KEYS_MODIFIER)
        in->key |=
            (mods & MOD_CTRL ? KEYS_CTRL : 0) | (mods & ~(MOD_CTRL | MOD_SHIFT) ? KEYS_ALT : 0);
    in->repeat = field_part(p, 1, 1) == 2;
    in->release = field_part(p, 1, 1) == 3;
}

static void decode_csi(struct input *in)
{
    struct parser p = {0};
    enum token token = TOKEN_NONE;
    for (const char *at = in->bytes, *end = at + in->count; at < end;)
        token = parser_next(&p, &at, end);
    if (token != TOKEN_CSI)
        return;
    if (p.leader == '<' && (p.code == 'M' || p.code == 'm')) {
        in->type = INPUT_MOUSE;
        in->button = parser_param(&p, 0, 0);
        in->col = parser_param(&p, 1, 1) - 1;
        in->row = parser_param(&p, 2, 1) - 1;
        in->release = p.code == 'm';
    } else if (p.leader) {
        in->type = INPUT_REPLY;
    } else if (p.count == 0 && (p.code == 'I' || p.code == 'O')) {
        in->type = INPUT_FOCUS;
    } else {
        decode_csi_key(&p, in);
    }
}

void keys_flush(struct keys *k)
{
    if (!k->length)
        return;
    struct input in = {.type = INPUT_KEY, .bytes = k->held, .count = k->length};
    if (k->held[0] != KEYS_ESCAPE || k->length == 1)
        in.key = plain_key(k->held, k->length);
    else if (k->length == 2)
        in.key = KEYS_ALT | plain_key(k->held + 1, 1);
    else if (k->held[1] == '[')
        decode_csi(&in);
    else if (k->held[1] == 'O')
        in.key = named_key((unsigned char)k->held[2], 1);
    else
        in.type = INPUT_REPLY;
    k->length = 0;
    k->emit(k->arg, &in);
}

static bool holds_osc(const struct keys *k)
{
    return k->length > 2 && k->held[0] == KEYS_ESCAPE && k->held[1] == ']';
}

/* Whether `byte` can continue the sequence or character in k->held. */
static bool continues(const struct keys *k, unsigned char byte)
{
    if (k->held[0] != KEYS_ESCAPE)
        return (byte & 0xc0) == 0x80;
    if (holds_osc(k))
        return byte >= ' ' || byte == '\a' || byte == KEYS_ESCAPE;
    if (k->length == 1)
        return byte < 0x80 && (byte >= ' ' || byte == KEYS_ENTER);
    return k->held[1] == ']' ? byte >= '0' && byte <= '9' : byte >= ' ' && byte < 0x7f;
}

static bool is_complete(const struct keys *k)
{
    unsigned char first = (unsigned char)k->held[0], last = (unsigned char)k->held[k->length - 1];
    if (first != KEYS_ESCAPE)
        return k->length == (first >= 0xf0 ? 4U : first >= 0xe0 ? 3U : first >= 0xc0 ? 2U : 1U);
    if (k->length <= 2)
        return k->length == 2 && !strchr("[]O", last);
    if (holds_osc(k))
        return last == '\a' || k->held[k->length - 2] == KEYS_ESCAPE;
    return last >= '@' || k->length == sizeof k->held;
}

static void emit_paste(struct keys *k, enum input_type type, const char *bytes, size_t count)
{
    if (count)
        k->emit(k->arg, &(struct input){.type = type, .bytes = bytes, .count = count});
}

/* The marker that starts a paste is matched separately from k->held. Otherwise a keys_flush in the
 * middle of the marker would hide it, and the pasted text would count as keys. */
static void feed_typed(struct keys *k, char byte)
{
    k->matched = byte == paste_start[k->matched] ? k->matched + 1 : byte == paste_start[0];
    if (k->matched == MARKER_LENGTH) {
        k->length = k->matched = 0;
        k->pasting = true;
        emit_paste(k, INPUT_PASTE_MARKER, paste_start, MARKER_LENGTH);
        return;
    }
    if (k->length && !continues(k, (unsigned char)byte))
        keys_flush(k);
    k->held[k->length++] = byte;
    if (is_complete(k) || k->length == sizeof k->held)
        keys_flush(k);
}

/* Some terminals let pasted text contain an end marker. Returns whether `bytes` holds another end
 * marker with no start before it, which shows that the paste is not over yet. */
static bool ends_again(const char *bytes, size_t count)
{
    const char *start = memmem(bytes, count, paste_start, MARKER_LENGTH);
    return memmem(bytes, start ? (size_t)(start - bytes) : count, paste_end, MARKER_LENGTH);
}

/* Read input during a paste. Returns how many bytes were consumed. */
static size_t feed_pasted(struct keys *k, const char *bytes, size_t count)
{
    if (bytes[0] == paste_end[k->matched]) {
        if (++k->matched == MARKER_LENGTH) {
            k->matched = 0;
            k->pasting = ends_again(bytes + 1, count - 1);
            if (!k->pasting)
                emit_paste(k, INPUT_PASTE_MARKER, paste_end, MARKER_LENGTH);
        }
        return 1;
    }
    emit_paste(k, INPUT_PASTE, paste_end, k->matched);
    k->matched = 0;
    const char *escape = memchr(bytes, KEYS_ESCAPE, count);
    size_t run = escape ? (size_t)(escape - bytes) : count;
    emit_paste(k, INPUT_PASTE, bytes, run);
    return run;
}

void keys_feed(struct keys *k, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count;) {
        if (k->pasting)
            i += feed_pasted(k, bytes + i, count - i);
        else
            feed_typed(k, bytes[i++]);
    }
}
