#include "util/text.h"

#include <stdio.h>

size_t text_decode(const char *bytes, size_t count, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *in = (const unsigned char *)bytes;
    if (count == 0)
        return 0;
    if (in[0] < 0x80) {
        *code = in[0];
        return 1;
    }
    size_t length = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;
    if (in[0] < 0xc2 || in[0] > 0xf4 || length > count)
        return 0;
    uint32_t value = in[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (in[i] & 0x3fU);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return length;
}

/* Characters that a terminal acts on, that reorder their neighbours, or that show as nothing. */
static bool is_unsafe(uint32_t code)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0xad, 0xad},     {0x61c, 0x61c},
        {0x180e, 0x180e}, {0x200b, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f},
        {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xfffe, 0xffff}, {0xe0000, 0xe007f},
    };
    for (size_t i = 0; i < COUNT(ranges) && code >= ranges[i][0]; i++)
        if (code <= ranges[i][1])
            return true;
    return false;
}

/* Append `text` with unsafe characters and invalid bytes escaped, and with a backslash before any
 * byte of `special`. Returns whether the text held anything unsafe or invalid. */
static bool add_escaped(struct buf *out, const char *text, const char *special)
{
    bool unsafe = false;
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        length = text_plain_length(text);
        if (length) { /* none of these is unsafe or in any `special` */
            buf_add(out, text, length);
            continue;
        }
        uint32_t code = 0;
        length = text_decode(text, left, &code);
        if (length && !is_unsafe(code)) {
            if (strchr(special, *text))
                buf_putc(out, '\\');
            buf_add(out, text, length);
            continue;
        }
        unsafe = true;
        if (length > 1) {
            buf_printf(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
            continue;
        }
        length = 1;
        if (*text == '\n' || *text == '\t')
            buf_puts(out, *text == '\n' ? "\\n" : "\\t");
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
    }
    return unsafe;
}

void text_add_as_pattern(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            buf_putc(out, '\\');
        buf_putc(out, *text);
    }
}

size_t text_plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= '(' && text[length] <= '~' && text[length] != '\\')
        length++;
    return length;
}

void text_add_escaped(struct buf *out, const char *text)
{
    add_escaped(out, text, "");
}

char *text_escaped(const char *text)
{
    struct buf out = {0};
    text_add_escaped(&out, text);
    return buf_take(&out);
}

void text_add_escaped_lines(struct buf *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t\n"), kept = strspn(text + length, "\t\n");
        OWNED char *piece = xstrndup(text, length);
        text_add_escaped(out, piece);
        buf_add(out, text + length, kept);
        text += length + kept;
    }
}

char *text_take_word(const char **at)
{
    OWNED_BUF word = {0};
    const char *next = *at;
    for (int quote = 0; *next && (quote || !strchr(" \t\r\n", *next)); next++) {
        if (quote ? *next == quote : *next == '\'' || *next == '"') {
            quote = quote ? 0 : (unsigned char)*next;
            continue;
        }
        next += *next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\$`", next[1])));
        buf_putc(&word, *next);
    }
    *at = next;
    return xstrdup(buf_str(&word));
}

void text_add_quoted(struct buf *out, const char *word)
{
    OWNED_BUF escaped = {0};
    if (add_escaped(&escaped, word, "\\'")) {
        buf_printf(out, "$'%s'", buf_str(&escaped));
    } else if (*word && !strpbrk(word, " !\"#$&'()*;<>?[\\]`{|}") && *word != '~') {
        buf_puts(out, word);
    } else {
        buf_putc(out, '\'');
        for (; *word; word++) {
            if (*word == '\'')
                buf_puts(out, "'\\''");
            else
                buf_putc(out, *word);
        }
        buf_putc(out, '\'');
    }
}

char *text_command(const struct strv *words)
{
    struct buf out = {0};
    for (size_t i = 0; i < words->count; i++) {
        if (i)
            buf_putc(&out, ' ');
        text_add_quoted(&out, words->items[i]);
    }
    return buf_take(&out);
}

struct short_text text_size(int64_t bytes, enum size_units units)
{
    static const char *const names[][5] = {[SIZE_DECIMAL] = {"B", "kB", "MB", "GB", "TB"},
                                           [SIZE_BINARY] = {"bytes", "KiB", "MiB", "GiB", "TiB"}};
    bool binary = units == SIZE_BINARY;
    double amount = (double)bytes;
    size_t unit = 0;
    /* 999.95 kB would be rounded to "1000.0 kB". */
    for (; amount >= (binary ? 1024 : 999.95) && unit + 1 < COUNT(*names); unit++)
        amount /= binary ? 1024 : 1000;
    struct short_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, amount, names[units][unit]);
    return size;
}

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

void text_add_base64(struct buf *out, const char *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < count ? (uint8_t)bytes[i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buf_putc(out, base64_digits[at + i <= count ? group >> (18 - 6 * i) & 63 : 64]);
    }
}

bool text_decode_base64(struct buf *out, const char *text)
{
    uint32_t group = 0;
    for (unsigned bits = 0; *text && *text != '='; text++) {
        const char *digit = strchr(base64_digits, *text);
        if (!digit)
            return false;
        group = group << 6 | (uint32_t)(digit - base64_digits);
        if ((bits += 6) >= 8)
            buf_putc(out, (char)(group >> (bits -= 8)));
    }
    return !text[strspn(text, "=")];
}
