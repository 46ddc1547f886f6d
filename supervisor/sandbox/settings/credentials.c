#include "supervisor/sandbox/settings/credentials.h"

#include <ctype.h>
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"

#define URL_ENDS CREDENTIAL_URL_ENDS
#define TOKEN_LENGTH_MIN 9
#define SURE_LENGTH_MIN 20 /* of a token in a script, or one that ends like a pattern's start */
#define LITERAL_LENGTH_MIN 6
#define RANDOM_LENGTH_MIN 16
#define RANDOM_RUN_MIN 12
#define GUID_LENGTH 36
#define HEX DIGITS "abcdefABCDEF"
#define MATCHED_MAX 200 /* bytes of a name or a value; an extended pattern is slow on more */

USE_TABLE(credential_settings);
USE_TABLE(credential_variables);
USE_TABLE(doubtful_credential_variables);
USE_TABLE(plain_settings);
USE_TABLE(plain_values);
USE_TABLE(token_prefixes);
USE_TABLE(vague_credential_settings);

/* Whether letters and digits are hexadecimal, or change their kind too often or have too few vowels
 * to be words, as Platform2024Packages is. */
static bool is_random_run(const char *run, size_t length)
{
    size_t pieces = 1, vowels = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char last = (unsigned char)run[i - 1], next = (unsigned char)run[i];
        pieces += !isdigit(last) != !isdigit(next) || (islower(last) && isupper(next));
        vowels += strchr("aeiouy", tolower(next)) != NULL;
    }
    return length >= RANDOM_RUN_MIN && strspn(run, DIGITS) < length &&
           (strspn(run, HEX) == length || pieces * 3 > length || vowels * 6 < length);
}

bool credential_looks_random(const char *word)
{
    if (strlen(word) < RANDOM_LENGTH_MIN || word[strspn(word, ALNUM "-_+/=")])
        return false;
    for (const char *at = word; *(at += strspn(at, "-_+/=")); at += strspn(at, ALNUM))
        if (is_random_run(at, strspn(at, ALNUM)))
            return true;
    return strlen(word) == GUID_LENGTH && !word[strspn(word, HEX "-")];
}

bool credential_starts_token(const char *text)
{
    size_t length = strspn(text, ALNUM "_-");
    OWNED char *word = length >= TOKEN_LENGTH_MIN ? xstrndup(text, length) : NULL;
    return word && (length >= SURE_LENGTH_MIN || !strchr("_-", word[length - 1])) &&
           table_matches(table_token_prefixes, word, 0);
}

bool credential_is_plain(const char *value)
{
    OWNED char *start = xstrndup(value, MATCHED_MAX);
    const char *fallback = starts_with(value, "${") ? strstr(value, ":-") : NULL;
    if (fallback && !strchr("}$", fallback[2]))
        return false;
    return !*value || table_matches(table_plain_values, start, FNM_EXTMATCH);
}

bool credential_is_named(const char *name, const char *value, bool whole_setting)
{
    const int flags = FNM_CASEFOLD | FNM_EXTMATCH;
    /* A name with a wildcard or a space is a rule about files or commands. */
    return strlen(name) <= MATCHED_MAX && !strpbrk(name, "* ") &&
           (table_matches(table_credential_settings, name, flags) ||
            (whole_setting && !strchr(name, '/') &&
             table_matches(table_vague_credential_settings, name, flags))) &&
           (!table_matches(table_plain_settings, name, flags) || credential_looks_random(value) ||
            strspn(value, ALNUM "._-") >= GUID_LENGTH);
}

bool credential_is_setting(const char *name, const char *value)
{
    const char *space = strchr(value, ' ');
    bool is_bearer = strncasecmp(value, "bearer ", strlen("bearer ")) == 0;
    if (space && (is_bearer || starts_with(space, " $")) && credential_is_plain(space + 1))
        return false;
    return (is_bearer && space && !strchr(space + 1, ' ') && space[1] != '$') ||
           (!space && credential_starts_token(value)) || strstr(value, "PRIVATE KEY-----\n") ||
           (credential_is_named(name, value, true) && !credential_is_plain(value));
}

bool credential_starts_block(const char *line)
{
    OWNED char *name = xstrndup(line, strcspn(line, ": "));
    const char *rest = line + strlen(name);
    return *rest == ':' && strchr("#", rest[strspn(rest, ": \t\r\n|>-")]) &&
           credential_is_named(name, "", true);
}

bool credential_is_in_script(const char *text)
{
    static const char breaks[] = URL_ENDS "`=,;(){}";
    for (const char *at = text; *(at += strspn(at, breaks)); at += strcspn(at, breaks)) {
        size_t length = strcspn(at, breaks);
        OWNED char *word = length >= SURE_LENGTH_MIN ? xstrndup(at, length) : NULL;
        if (word && !strchr(word, '$') &&
            (credential_starts_token(word) || fnmatch("*://*:*@*", word, 0) == 0))
            return true;
    }
    return strstr(text, "PRIVATE KEY-----\n");
}

/* The literal that follows a name which ends at `at`, or NULL. Only a shell's is without quotes. */
static char *assigned_literal(const char *at, bool may_be_bare)
{
    bool bare = may_be_bare && *at == '=';
    at += strspn(at, "\"'] \t");
    if ((*at != '=' && *at != ':') || starts_with(at, "=="))
        return NULL;
    at += starts_with(at, ":=") ? 2 : 1;
    const char *quote = at + strspn(at, " \t");
    if (*quote == '"' || *quote == '\'')
        return xstrndup(quote + 1, strcspn(quote + 1, *quote == '"' ? "\"\n" : "'\n"));
    size_t length = bare ? strcspn(at, URL_ENDS ";=(),[]") : 0;
    return bare && strchr(URL_ENDS ";=", at[length]) ? xstrndup(at, length) : NULL;
}

static bool names_credential(const char *name, const char *value)
{
    return table_matches(table_credential_variables, name, FNM_CASEFOLD) ||
           (table_matches(table_doubtful_credential_variables, name, FNM_CASEFOLD) &&
            strpbrk(value, "0123456789") && !value[strspn(value, ALNUM "_+/=")]);
}

/* Whether a literal in a script could be the name of a variable. */
static bool is_reference(const char *value)
{
    return *value == '$' ||
           (strchr(value, '_') && !value[strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")]);
}

bool credential_is_assigned(const char *text)
{
    bool in_call = false; /* where token=token passes a variable on */
    for (const char *at = text; *at;) {
        size_t length = strspn(at, ALNUM "_-");
        if (!length) {
            in_call = strchr(" \t\r\n", *at) ? in_call : *at == '(' || *at == ',';
            at++;
            continue;
        }
        OWNED char *name = xstrndup(at, length);
        at += length;
        OWNED char *value = assigned_literal(at, !in_call);
        /* A path, a template and a constant that spells its own name are no credentials. */
        if (value && strlen(value) >= LITERAL_LENGTH_MIN && names_credential(name, value) &&
            !is_reference(value) && !strchr("/~.`{<", *value) && !strstr(value, "${") &&
            strcasecmp(name, value) != 0)
            return true;
        in_call = false;
    }
    return false;
}
