/* policy/parse.c - split policy text into lines, and add either all of them or none.
 * Trusts:   nothing in the text: a project's file may have come from anyone. */
#include "policy/directives.h"
#include "policy/rule.h"

#define TEXT_MAX ((size_t)4 << 20)
#define LINE_LENGTH_MAX ((size_t)32 << 10)

static bool parse_line(struct parser *parser, const char *start, size_t length, struct err *e)
{
    if (length > LINE_LENGTH_MAX)
        return err_set(e, 0, "the line is longer than %zu KiB", LINE_LENGTH_MAX >> 10);
    if (memchr(start, '\0', length))
        return err_set(e, 0, "a NUL byte: save the file as UTF-8 text");
    OWNED char *line = xstrndup(start, length);
    __attribute__((cleanup(words_free))) struct words words = {0};
    return words_split(&words, line, e) && (!words.count || directive_add(parser, &words, e));
}

static bool parse_text(struct parser parser, const char *text, size_t length, struct err *e)
{
    if (length > TEXT_MAX)
        return err_set(e, 0, "%s: larger than %zu MiB", parser.origin, TEXT_MAX >> 20);
    for (size_t at = 0; at < length;) {
        size_t end = at;
        while (end < length && text[end] != '\n' && text[end] != '\r')
            end++;
        parser.line++;
        if (!parse_line(&parser, text + at, end - at, e))
            return err_wrap(e, "%s:%zu", parser.origin, parser.line);
        at = end + (end + 1 < length && memcmp(text + end, "\r\n", 2) == 0 ? 2 : 1);
    }
    return true;
}

/* Try the text on an empty policy first, so that an error leaves the real one untouched. */
static bool add_checked(struct parser parser, const char *text, size_t length, struct err *e)
{
    struct parser trial = parser;
    trial.policy = policy_new(parser.policy->roots.workspace, parser.policy->roots.home);
    trial.only_denials = false;
    bool valid = parse_text(trial, text, length, e);
    policy_free(trial.policy);
    return valid && parse_text(parser, text, length, e);
}

bool policy_add_text(struct policy *policy, enum layer layer, const char *origin, const char *text,
                     size_t length, struct err *e)
{
    struct parser parser = {.policy = policy, .layer = layer, .origin = origin};
    /* Built-in text skips the trial, since it is parsed at every start and the tests check it. */
    return (layer == LAYER_BUILTIN ? parse_text : add_checked)(parser, text, length, e);
}

bool policy_add_denials(struct policy *policy, enum layer layer, const char *origin,
                        const char *text, size_t length, struct err *e)
{
    struct parser parser = {
        .policy = policy, .layer = layer, .origin = origin, .only_denials = true};
    return add_checked(parser, text, length, e);
}
