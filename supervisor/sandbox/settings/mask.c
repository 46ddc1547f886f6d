/* supervisor/sandbox/settings/mask.c - find the credentials within a setting's value, such as a
 * command, a header or a connection string. A word is one by its shape, or by the name or the
 * option before it. A name that is only mentioned has no such word after it. */
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/sandbox/settings/credentials.h"

#define NAME_BYTES ALNUM "_-"
#define MATCHED_MAX 200 /* bytes of a word; an extended pattern is slow on more */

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
    bool is_prose;
    const struct table_row *program; /* the first row for the command that is being read */
};

/* A comma and its like may be part of a password, so they end a word only before a break or the
 * next NAME=. */
static bool ends_word(const char *at)
{
    return strchr(" \t\r\n\"';|", *at) || (*at == '\\' && strchr("\"'n", at[1])) ||
           (strchr(",&)]}", *at) &&
            (strchr(" \t\r\n\"',&)]};", at[1]) || at[1 + strspn(at + 1, NAME_BYTES)] == '='));
}

/* The word or the quoted string at `at`, without a scheme such as Basic. A quote that a break
 * follows only closes an earlier one. */
static struct span value_at(const char *at)
{
    at += *at == '\\' && at[1] == '"';
    const char closers[] = {*at, '\n', '\0'};
    bool quoted = *at == '"' || *at == '\'';
    const char *start = at + quoted;
    if (quoted && strchr(" ,;)]}|", *start))
        return (struct span){0};
    size_t scheme = strcspn(start, " ");
    if (start[scheme] && cell_lists("Bearer bearer Basic Token token Api-Key", start, scheme))
        start += scheme + 1;
    const char *end = start + (quoted ? strcspn(start, closers) : 0);
    if (quoted)
        return *end != *at ? (struct span){0} : (struct span){start, end - (end[-1] == '\\')};
    while (!ends_word(end))
        end++;
    return (struct span){start, end};
}

static char *text_of(struct span span)
{
    size_t length = (size_t)(span.end - span.start);
    return xstrndup(length ? span.start : "", length < MATCHED_MAX ? length : MATCHED_MAX);
}

static bool is_literal(const char *word)
{
    const char *password = strchr(word, ':'); /* as in me:$PASSWORD */
    return !credential_is_plain(word) && !table_matches(table_plain_words, word, FNM_EXTMATCH) &&
           !(password && (password[1] == '$' || streq(password + 1, "*")));
}

/* After an option, the next argument: in a command line, or in a list of quoted strings. */
static struct span argument_after(const char *at)
{
    if (*at && strchr("\"'", *at) && at[1] == ',')
        return value_at(at + 2 + strspn(at + 2, " \t\n"));
    size_t gap = strspn(at, " \t");
    if (at[gap] == '\n' && starts_with(at + gap + strspn(at + gap, " \n"), "- ")) /* in YAML */
        gap += strspn(at + gap, " \n") + strlen("- ");
    return gap ? value_at(at + gap) : (struct span){0};
}

/* The value in NAME=VALUE. With a colon or spaces, as in a header, the two must be a whole entry,
 * or else they are words in a sentence. */
static struct span assigned_to(const struct scan *scan, struct span name)
{
    const char *at = name.end, *before = name.start;
    if (*at == '=')
        return at[1] == '=' ? (struct span){0} : value_at(at + 1);
    at += strspn(at, "\\\"' \t");
    if ((*at != ':' && *at != '=') || at[1] == '=')
        return (struct span){0};
    while (before > scan->text && strchr(" \t", before[-1]))
        before--;
    struct span value = value_at(at + 1 + strspn(at + 1, *at == ':' ? " \t\n[|>" : " \t["));
    if (value.start == value.end || (before > scan->text && !strchr("\n\"'{[,;#-=.:", before[-1]) &&
                                     !memchr(name.start, '-', (size_t)(name.end - name.start))))
        return (struct span){0};
    if (*value.end == ';' && memchr(value.start, '=', (size_t)(value.end - value.start)))
        value.end += strcspn(value.end, "\\\"'\n"); /* more cookies */
    return strchr("\r\n\\\"',;)]}#", value.end[strspn(value.end, " \t")]) ? value
                                                                          : (struct span){0};
}

/* The password that `option` of the current program takes. */
static struct span option_value(const struct scan *scan, const char *option, struct span name)
{
    const char letter[] = {option[0], option[1], '\0'};
    for (const struct table_row *row = scan->program;
         row && row->cells[PROGRAMS] && streq(row->cells[PROGRAMS], scan->program->cells[PROGRAMS]);
         row++) {
        struct span value = {0};
        if (option[1] && fnmatch(row->cells[OPTION], letter, FNM_EXTMATCH) == 0)
            value = value_at(name.start + 2);
        if (value.start == value.end && !*row->cells[JOINED] &&
            fnmatch(row->cells[OPTION], option, FNM_EXTMATCH) == 0)
            value = *name.end == '=' ? value_at(name.end + 1) : argument_after(name.end);
        OWNED char *word = text_of(value);
        if (fnmatch(row->cells[VALUE], word, 0) == 0 && is_literal(word))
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
    if (scan->is_prose && !is_bearer)
        return (struct span){0};
    const struct table_row *program = table_find(table_password_options, word);
    if (program && strchr(" \"'", *name.end))
        scan->program = program;
    struct span value = is_bearer || (is_option && *name.end != '=') ? argument_after(name.end)
                                                                     : assigned_to(scan, name);
    OWNED char *given = text_of(value);
    bool named = is_bearer ? strpbrk(given, DIGITS) || credential_looks_random(given)
                           : *given && credential_is_named(word, given, false);
    if (named && is_literal(given) &&
        (is_option || !table_matches(table_code_words, given, FNM_EXTMATCH)))
        return value;
    return is_option ? option_value(scan, word, name) : (struct span){0};
}

bool credential_mask(const char *key, struct buf *text)
{
    const char *mask =
        table_matches(table_forbidding_settings, key, FNM_CASEFOLD) ? "*" : CREDENTIAL_MASK;
    OWNED char *old = xstrdup(buf_str(text));
    struct scan scan = {old, table_matches(table_prose_settings, key, FNM_CASEFOLD), NULL};
    buf_truncate(text, 0);
    for (const char *at = old; *at;) {
        const char *end = at + strspn(at, NAME_BYTES);
        struct span found =
            end > at ? credential_at(&scan, (struct span){at, end}) : (struct span){0};
        if (strchr(";|&", *at))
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
    credential_mask_urls(text, mask, !scan.is_prose);
    return !streq(old, buf_str(text));
}

bool credential_is_within(const char *key, const char *text)
{
    OWNED_BUF copy = {0};
    buf_puts(&copy, text);
    return credential_mask(key, &copy);
}
