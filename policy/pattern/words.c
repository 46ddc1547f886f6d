#include "policy/pattern/words.h"

#include <ctype.h>
#include <strings.h>

#include "policy/pattern/glob.h"
#include "util/text.h"

struct lexer {
    const char *at;
    struct buf pattern;
};

/* The length of the blank at `at`, or 0. Invisible characters count as blanks, since text that was
 * copied from a web page or saved on DOS brings them along. */
static size_t blank_length(const char *at)
{
    static const char *const blanks[] = {"\t",     "\r",     "\f",     "\x1a",
                                         "\u00a0", "\u202f", "\u200b", "\ufeff"};
    if (*at >= ' ' && *at <= '~')
        return *at == ' ';
    for (size_t i = 0; i < COUNT(blanks); i++)
        if (*at == *blanks[i] && starts_with(at, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

/* Whether `at` begins with what a word processor makes of a quote or a dash. */
static bool starts_typographic(const char *at)
{
    static const char *const marks[] = {"\u2018", "\u201c", "\u201e", "\u2013", "\u2014"};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (*at == *marks[i] && starts_with(at, marks[i]))
            return true;
    return false;
}

/* Append the code point in UTF-8. */
static void add_code_point(struct lexer *lexer, uint32_t code)
{
    static const unsigned lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    glob_add_literal(&lexer->pattern, (char)(lead[more] | code >> (6 * more)));
    while (more-- > 0)
        glob_add_literal(&lexer->pattern, (char)(0x80 | (code >> (6 * more) & 0x3f)));
}

/* Read up to `max_digits` digits in base 8 or 16. Without any digit the result is 0. */
static uint32_t read_number(struct lexer *lexer, int base, size_t max_digits)
{
    OWNED char *digits = xstrndup(lexer->at, max_digits);
    digits[strspn(digits, base == 8 ? "01234567" : DIGITS "abcdefABCDEF")] = '\0';
    lexer->at += strlen(digits);
    return (uint32_t)strtoul(digits, NULL, base);
}

/* Read what follows a backslash in $'...'. */
static bool read_escape(struct lexer *lexer, struct err *e)
{
    static const char names[] = "abefnrtv\\'\"", bytes[] = "\a\b\033\f\n\r\t\v\\'\"";
    char letter = *lexer->at;
    const char *name = strchr(names, letter);
    bool wide = letter == 'u' || letter == 'U';
    uint32_t value = 0;
    if (isdigit((unsigned char)letter)) {
        value = read_number(lexer, 8, 3);
    } else {
        lexer->at++;
        if (name)
            value = (unsigned char)bytes[name - names];
        else if (wide || letter == 'x')
            value = read_number(lexer, 16, letter == 'U' ? 8 : wide ? 4 : 2);
    }
    if (value == 0 || value > (wide ? 0x10ffffU : 0xffU))
        return err_set(e, 0, "bad escape \\%c in $'...': use \\n, \\t, \\xNN or \\uNNNN", letter);
    if (wide)
        add_code_point(lexer, value);
    else
        glob_add_literal(&lexer->pattern, (char)value);
    return true;
}

/* Read up to the closing quote. `style` is the opening quote, or $ for $'...'. Wildcards keep their
 * meaning only in double quotes. */
static bool read_quoted(struct lexer *lexer, char style, struct err *e)
{
    char close = style == '"' ? '"' : '\'';
    for (char byte; (byte = *lexer->at++) != close;) {
        if (!byte)
            return err_set(e, 0, "the closing %c is missing", close);
        bool escape = byte == '\\' && *lexer->at;
        if (escape && style == '$') {
            if (!read_escape(lexer, e))
                return false;
        } else if (escape && style == '"' && strchr(GLOB_SPECIALS "\"$", *lexer->at)) {
            glob_add_literal(&lexer->pattern, *lexer->at++);
        } else if (style == '"' && byte != '\\') {
            buf_putc(&lexer->pattern, byte);
        } else {
            glob_add_literal(&lexer->pattern, byte);
        }
    }
    return true;
}

static bool read_word(struct lexer *lexer, struct err *e)
{
    size_t plain = text_plain_length(lexer->at);
    buf_add(&lexer->pattern, lexer->at, plain);
    lexer->at += plain;
    while (*lexer->at && !blank_length(lexer->at)) {
        char byte = *lexer->at++;
        bool dollar = byte == '$' && *lexer->at == '\'';
        lexer->at += dollar;
        if (dollar || byte == '\'' || byte == '"') {
            if (!read_quoted(lexer, byte, e))
                return false;
        } else if (byte != '\\') {
            buf_putc(&lexer->pattern, byte);
        } else if (*lexer->at) {
            glob_add_literal(&lexer->pattern, *lexer->at++);
        } else {
            return err_set(e, 0, "the line ends in a backslash: keep a directive on one line");
        }
    }
    return true;
}

bool words_split(struct words *words, const char *line, struct err *e)
{
    struct lexer lexer = {.at = line};
    for (;;) {
        while (blank_length(lexer.at))
            lexer.at += blank_length(lexer.at);
        if (!*lexer.at || *lexer.at == '#')
            return true;
        if (words->count == WORDS_MAX)
            return err_set(e, 0, "more than %d words on one line", WORDS_MAX);
        if (starts_typographic(lexer.at))
            return err_set(e, 0,
                           "a typographic quote or dash: type ' or \" or -, or quote the word");
        struct word *word = &words->items[words->count++];
        word->quoted = strchr("'\"\\", *lexer.at) || starts_with(lexer.at, "$'");
        bool ok = read_word(&lexer, e);
        word->pattern = buf_take(&lexer.pattern);
        word->text = glob_unescape(word->pattern);
        if (!ok)
            return false;
    }
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        free(words->items[i].text);
        free(words->items[i].pattern);
    }
}

bool word_is(const struct word *word, const char *keyword)
{
    return !word->quoted && strcasecmp(word->text, keyword) == 0;
}

bool word_is_shell_syntax(const struct word *word)
{
    return !word->quoted && *word->text && !word->text[strspn(word->text, "|&;<>")];
}

bool word_is_variable(const char *text)
{
    return *text && !strchr(DIGITS, *text) && !text[strspn(text, ALNUM "_")];
}

/* Nearly every word of the built-in policy, which each start parses, is made of these. */
static size_t bare_length(const char *text)
{
    size_t at = 0;
    while ((text[at] >= 'a' && text[at] <= 'z') || (text[at] >= 'A' && text[at] <= 'Z') ||
           (text[at] >= '-' && text[at] <= ':') || text[at] == '_' || text[at] == '=')
        at++;
    return at;
}

void word_add_quoted(struct buf *out, const char *text)
{
    if (*text && !text[bare_length(text)]) {
        buf_puts(out, text);
        return;
    }
    OWNED_BUF quoted = {0};
    text_add_quoted(&quoted, text);
    bool bare = streq(quoted.data, text), misread = starts_typographic(text);
    for (const char *at = text; bare && *at; at++)
        misread |= blank_length(at) > 0;
    if (bare && misread)
        buf_printf(out, "'%s'", text);
    else
        buf_puts(out, quoted.data);
}

void word_add_pattern(struct buf *out, const char *pattern)
{
    if (out->len)
        buf_putc(out, ' ');
    if (!*pattern || !strcasecmp(pattern, "by") || !strcasecmp(pattern, "ancestor") ||
        !strcasecmp(pattern, "if")) {
        buf_printf(out, "'%s'", pattern);
        return;
    }
    while (*pattern) {
        size_t length = strcspn(pattern, GLOB_SPECIALS "~[]");
        if (length > bare_length(pattern)) {
            OWNED char *plain = xstrndup(pattern, length);
            word_add_quoted(out, plain);
        } else {
            length = length ? length : *pattern == '\\' ? 2 : 1;
            buf_add(out, pattern, length);
        }
        pattern += length;
    }
}

void word_add_literal(struct buf *out, const char *text)
{
    OWNED char *pattern = glob_escape(text);
    word_add_pattern(out, pattern);
}

size_t word_distance(const char *text, const char *name)
{
    size_t row[32], width = strnlen(name, COUNT(row) - 1);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < COUNT(row) && text[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t swap = diagonal + (tolower((unsigned char)text[i]) != name[j - 1]);
            size_t gap = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = swap < gap ? swap : gap;
        }
    }
    return row[width];
}

static const char *row_name(const void *rows, size_t index, size_t row_size)
{
    return *(const char *const *)((const char *)rows + index * row_size);
}

const void *word_lookup(const char *text, const char *what, const void *rows, size_t count,
                        size_t row_size, struct err *e)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, row_name(rows, i, row_size)) == 0)
            return (const char *)rows + i * row_size;

    OWNED_BUF all = {0};
    const char *nearest = row_name(rows, 0, row_size);
    for (size_t i = 0; i < count; i++) {
        const char *name = row_name(rows, i, row_size);
        buf_printf(&all, "%s%s", i ? ", " : "", name);
        if (word_distance(text, name) < word_distance(text, nearest))
            nearest = name;
    }
    err_format(e, 0, "unknown %s '%.80s': did you mean '%s'? (one of: %s)", what, text, nearest,
               buf_str(&all));
    return NULL;
}
