/* supervisor/sandbox/settings/mask.c - find the credentials within a setting's value, such as a
 * command, a header or a connection string. A word is one by its shape, or by the name or the
 * option before it. A name that is only mentioned has no such word after it. */
#include <ctype.h>
#include <fnmatch.h>

#include "supervisor/sandbox/settings/credentials.h"

#define MATCHED_MAX 200 /* bytes of a word that decide what it is */

USE_TABLE(code_words);
USE_TABLE(forbidding_settings);
USE_TABLE(password_options);
USE_TABLE(plain_words);
USE_TABLE(prose_settings);

enum {
    PROGRAMS,
    OPTION,
    VALUE,
    JOINED
}; /* the cells of [password_options] */

/* A piece of the text. It is empty if there is none. */
struct span {
    const char *start, *end;
};

struct scan {
    const char *text;
    bool is_prose, is_comment;
    struct span word; /* the last unquoted value; one that starts within it ends with it */
    const struct table_row *program; /* the first row for the command that is being read */
};

/* A comma and its like may be part of a password, so they end a word only before a break or the
 * next NAME=. */
static bool ends_word(const char *at)
{
    return strchr(" \t\r\n\"';|", *at) || (*at == '\\' && strchr("\"'n", at[1])) ||
           (strchr(",&)]}", *at) &&
            (strchr(" \t\r\n\"',&)]};", at[1]) || at[1 + credential_name_length(at + 1)] == '='));
}

/* The word or the quoted string at `at`, without a scheme such as Basic. A quote that a break
 * follows only closes an earlier one. */
static struct span value_at(struct scan *scan, const char *at)
{
    at += *at == '\\' && at[1] == '"';
    const char closers[] = {*at, '\n', '\0'};
    bool quoted = *at == '"' || *at == '\'';
    const char *start = at + quoted;
    if (quoted && strchr(" ,;)]}|", *start))
        return (struct span){0};
    size_t scheme = credential_name_length(start);
    if (start[scheme] == ' ' &&
        cell_lists("Bearer bearer Basic Token token Api-Key", start, scheme))
        start += scheme + 1;
    const char *end = start + (quoted ? strcspn(start, closers) : 0);
    if (quoted)
        return *end != *at ? (struct span){0} : (struct span){start, end - (end[-1] == '\\')};
    if (!scan->word.start || start < scan->word.start || start > scan->word.end) {
        while (!ends_word(end))
            end++;
        scan->word = (struct span){start, end};
    }
    return (struct span){start, scan->word.end};
}

static char *text_of(struct span span)
{
    size_t length = (size_t)(span.end - span.start);
    return xstrndup(length ? span.start : "", length < MATCHED_MAX ? length : MATCHED_MAX);
}

static bool is_literal(const char *word)
{
    const char *password = strchr(word, ':'); /* as in me:$PASSWORD */
    return !credential_is_plain(word) && !credential_matches(table_plain_words, word, 0) &&
           !(password && (password[1] == '$' || streq(password + 1, "*")));
}

/* After an option, the next argument: in a command line, or in a list of quoted strings. */
static struct span argument_after(struct scan *scan, const char *at)
{
    if (*at && strchr("\"'", *at) && at[1] == ',')
        return value_at(scan, at + 2 + strspn(at + 2, " \t\n"));
    size_t gap = strspn(at, " \t");
    if (at[gap] == '\n' && starts_with(at + gap + strspn(at + gap, " \n"), "- ")) /* in YAML */
        gap += strspn(at + gap, " \n") + strlen("- ");
    return gap ? value_at(scan, at + gap) : (struct span){0};
}

/* The value in NAME=VALUE or NAME: VALUE, without an anchor of YAML's. */
static struct span assigned_to(struct scan *scan, const char *at)
{
    if (*at == '=')
        return at[1] == '=' ? (struct span){0} : value_at(scan, at + 1);
    at += strspn(at, "\\\"' \t");
    if ((*at != ':' && *at != '=') || at[1] == '=')
        return (struct span){0};
    at += 1 + strspn(at + 1, *at == ':' ? " \t\n[|>" : " \t[");
    size_t anchor = *at == '&' ? 1 + credential_name_length(at + 1) : 0;
    return value_at(scan, at + (anchor && at[anchor] == ' ' ? anchor + 1 : 0));
}

/* The last byte before `at` that is not among `skipped`. The text follows a newline. */
static char byte_before(const struct scan *scan, const char *at, const char *skipped)
{
    while (at > scan->text && strchr(skipped, at[-1]))
        at--;
    return at > scan->text ? at[-1] : '\n';
}

/* NAME: VALUE can have more than a word: the rest of its own line, or more cookies. */
static struct span whole_value(const struct scan *scan, struct span name, struct span value)
{
    if (*name.end == '=' || *name.start == '-')
        return value;
    if (*value.end == ';' && memchr(value.start, '=', (size_t)(value.end - value.start)))
        value.end += strcspn(value.end, "\\\"'\n");
    else if (*value.end == ' ' && byte_before(scan, name.start, " \t-") == '\n')
        value.end += strcspn(value.end, "\r\n");
    return value;
}

/* Whether a name and the ordinary word after it are only text, as in "a token: remove it", "a
 * bearer token" or fix-auth:main. A comment gets no such benefit of the doubt. */
static bool is_mention(const struct scan *scan, struct span name, struct span value, bool is_bearer)
{
    if (*name.end == '=' || scan->is_comment)
        return false;
    if (scan->is_prose || *name.start == '-')
        return scan->is_prose;
    char before = byte_before(scan, name.start, " \t-");
    if (is_bearer || (value.start == name.end + 1 && islower((unsigned char)*name.start)))
        return *value.end == ' ' || !strchr(is_bearer ? "\n\"':=" : "\n\"'{[,;=", before);
    return *value.end == ' ' && before != '\n';
}

static bool fits(const char *pattern, const char *word)
{
    return credential_fits(pattern, word, strlen(word), 0);
}

/* The password that `option` of the current program takes. */
static struct span option_value(struct scan *scan, const char *option, struct span name)
{
    const char letter[] = {option[0], option[1], '\0'};
    for (const struct table_row *row = scan->program;
         row && row->cells[PROGRAMS] && streq(row->cells[PROGRAMS], scan->program->cells[PROGRAMS]);
         row++) {
        struct span value = {0};
        if (option[1] && fits(row->cells[OPTION], letter))
            value = value_at(scan, name.start + 2);
        if (value.start == value.end && !*row->cells[JOINED] && fits(row->cells[OPTION], option))
            value =
                *name.end == '=' ? value_at(scan, name.end + 1) : argument_after(scan, name.end);
        OWNED char *word = text_of(value);
        if (*word && fnmatch(row->cells[VALUE], word, 0) == 0 && is_literal(word))
            return value;
    }
    return (struct span){0};
}

/* The credential that the word `name` is, or that it leads to. */
static struct span credential_at(struct scan *scan, struct span name)
{
    if (credential_starts_token(name.start))
        return name;
    OWNED char *word = text_of(name);
    bool is_bearer = strcasecmp(word, "bearer") == 0, is_option = *word == '-';
    const struct table_row *program = !scan->is_prose && *name.end && strchr(" \"'", *name.end)
                                          ? table_find(table_password_options, word)
                                          : NULL;
    scan->program = program ? program : scan->program;
    struct span value = is_bearer || (is_option && *name.end != '=')
                            ? argument_after(scan, name.end)
                            : assigned_to(scan, name.end);
    OWNED char *given = value.start == value.end ? NULL : text_of(value);
    if (given && (is_bearer || credential_is_named(word, given, true)) && is_literal(given) &&
        ((is_option && !scan->is_prose) || !credential_matches(table_code_words, given, 0)) &&
        !(credential_is_word(given) && is_mention(scan, name, value, is_bearer)))
        return is_bearer ? value : whole_value(scan, name, value);
    return is_option ? option_value(scan, word, name) : (struct span){0};
}

bool credential_mask(const char *key, struct buf *text)
{
    const char *mask =
        credential_matches(table_forbidding_settings, key, FNM_CASEFOLD) ? "*" : CREDENTIAL_MASK;
    bool is_prose = credential_matches(table_prose_settings, key, FNM_CASEFOLD);
    OWNED char *given = xstrdup(buf_str(text));
    credential_mask_urls(text, mask, !is_prose);
    OWNED char *old = xstrdup(buf_str(text));
    struct scan scan = {.text = old,
                        .is_prose = is_prose,
                        .is_comment = !is_prose && strchr("#;", old[strspn(old, " \t")])};
    buf_truncate(text, 0);
    for (const char *at = old; *at;) {
        const char *end = at + credential_name_length(at);
        struct span found =
            end > at ? credential_at(&scan, (struct span){at, end}) : (struct span){0};
        if (strchr(";|&", *at) || (*at == '\n' && isalpha((unsigned char)at[1])))
            scan.program = NULL;
        if (found.start < found.end) {
            buf_printf(text, "%.*s%s", (int)(found.start - at), at, mask);
            at = found.end;
        } else {
            end += end == at;
            buf_add(text, at, (size_t)(end - at));
            at = end;
        }
    }
    return !streq(given, buf_str(text));
}

bool credential_is_within(const char *key, const char *text)
{
    OWNED_BUF copy = {0};
    buf_puts(&copy, text);
    return credential_mask(key, &copy);
}
