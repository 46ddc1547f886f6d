#include "policy/pattern/glob.h"

#include "util/text.h"

void glob_add_literal(struct buf *pattern, char byte)
{
    if (strchr(GLOB_SPECIALS, byte))
        buf_putc(pattern, '\\');
    buf_putc(pattern, byte);
}

char *glob_escape(const char *text)
{
    if (!strpbrk(text, GLOB_SPECIALS))
        return xstrdup(text);
    struct buf out = {0};
    for (; *text; text++)
        glob_add_literal(&out, *text);
    return buf_take(&out);
}

char *glob_unescape(const char *pattern)
{
    char *text = xstrdup(pattern), *end = text;
    for (; *pattern; pattern++) {
        pattern += pattern[0] == '\\' && pattern[1];
        *end++ = *pattern;
    }
    *end = '\0';
    return text;
}

/* The first byte of `set` that is neither escaped nor within braces, else the pattern's end. */
static const char *find_active(const char *pattern, const char *set)
{
    for (size_t depth = 0; *pattern; pattern++) {
        if (*pattern >= 'a' && *pattern <= 'z') /* a shortcut: no set holds a letter */
            continue;
        if (pattern[0] == '\\' && pattern[1])
            pattern++;
        else if (depth == 0 && strchr(set, *pattern))
            break;
        else if (*pattern == '{')
            depth++;
        else if (*pattern == '}' && depth)
            depth--;
    }
    return pattern;
}

bool glob_has_wildcard(const char *pattern)
{
    return *find_active(pattern, "*?{");
}

/* Add a copy of the pattern for each choice in the braces that begin at `open`. */
static bool expand_once(const char *pattern, const char *open, struct strv *out, struct err *e)
{
    const char *close = find_active(open + 1, "}");
    if (!*close)
        return err_set(e, 0, "the closing } is missing; write \\{ for the character itself");
    if (find_active(open + 1, ",}") == close)
        return err_set(e, 0, "braces need a choice, as in {a,b}; write \\{ for the character");
    for (const char *at = open; at != close;) {
        const char *choice = at + 1;
        at = find_active(choice, ",}");
        if (out->count == GLOB_CHOICES_MAX)
            return err_set(e, 0, "more than %d choices in one pattern", GLOB_CHOICES_MAX);
        char *copy = xstrdup(pattern);
        stpcpy(mempcpy(copy + (open - pattern), choice, (size_t)(at - choice)), close + 1);
        strv_add_owned(out, copy);
    }
    return true;
}

/* Takes `pattern` over. */
static bool expand_braces(char *pattern, struct strv *choices, struct err *e)
{
    OWNED_STRV pending = {0};
    strv_add_owned(&pending, pattern);
    while (pending.count) {
        OWNED char *next = TAKE(pending.items[pending.count - 1]);
        pending.count--;
        const char *open = find_active(next, "{");
        if (choices->count == GLOB_CHOICES_MAX)
            return err_set(e, 0, "more than %d choices in one pattern", GLOB_CHOICES_MAX);
        if (!*open)
            strv_add_owned(choices, TAKE(next));
        else if (!expand_once(next, open, &pending, e))
            return false;
    }
    return true;
}

bool glob_alternatives(const char *pattern, struct strv *choices, struct err *e)
{
    for (const char *at = pattern;;) {
        const char *end = find_active(at, "|");
        if (end == at && *pattern)
            return err_set(e, 0, "an empty alternative: write a|b without spaces");
        if (!expand_braces(xstrndup(at, (size_t)(end - at)), choices, e))
            return false;
        if (!*end)
            return true;
        at = end + 1;
    }
}

struct position {
    const char *pattern, *text;
};

/* Match one character that is not a star. */
static bool step(struct position *at, bool in_path)
{
    if (!*at->text)
        return false;
    if (*at->pattern == '?') {
        uint32_t code = 0;
        if (in_path && *at->text == '/')
            return false;
        size_t length = text_decode(at->text, strnlen(at->text, 4), &code);
        at->text += length ? length : 1;
        at->pattern++;
        return true;
    }
    at->pattern += *at->pattern == '\\';
    return *at->pattern++ == *at->text++;
}

/* On a mismatch, let the latest * take one more byte, or else the latest **. Earlier stars never
 * need to take more, so there is no deeper backtracking. `star` and `deep` are where those two
 * resume. */
static bool match(const char *pattern, const char *text, bool in_path)
{
    struct position at = {pattern, text}, star = {0}, deep = {0};
    bool whole_folders = false;
    for (;;) {
        if (*at.pattern == '*') {
            size_t stars = strspn(at.pattern, "*");
            bool begins_name = at.pattern == pattern || at.pattern[-1] == '/';
            at.pattern += stars;
            if (in_path && stars == 1) {
                star = at;
                continue;
            }
            if (!*at.pattern)
                return true;
            whole_folders = in_path && begins_name && *at.pattern == '/';
            at.pattern += whole_folders;
            deep = at;
            star.text = NULL;
        } else if (!*at.text && (!*at.pattern || (in_path && streq(at.pattern, "/**")))) {
            return true;
        } else if (step(&at, in_path)) {
            continue;
        } else if (star.text && *star.text && *star.text != '/') {
            star.text++;
            at = star;
        } else {
            if (deep.text && whole_folders)
                deep.text = strchr(deep.text, '/');
            if (!deep.text || !*deep.text)
                return false;
            deep.text++;
            at = deep;
            star.text = NULL;
        }
    }
}

bool glob_match_path(const char *pattern, const char *path)
{
    return match(pattern, path, true);
}

bool glob_match_word(const char *pattern, const char *word)
{
    return match(pattern, word, false);
}

bool glob_match_any(const struct strv *choices, const char *word)
{
    for (size_t i = 0; i < choices->count; i++)
        if (glob_match_word(choices->items[i], word))
            return true;
    return false;
}
