#include "supervisor/sandbox/settings/credentials.h"

#include <ctype.h>
#include <fnmatch.h>

#include "policy/pattern/words.h"

#define URL_ENDS CREDENTIAL_URL_ENDS
#define TOKEN_LENGTH_MIN 9
#define SURE_LENGTH_MIN 20 /* of a token in a script, or one that ends like a pattern's start */
#define LITERAL_LENGTH_MIN 6
#define RANDOM_LENGTH_MIN 16
#define RANDOM_RUN_MIN 12
#define GUID_LENGTH 36
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define HEX DIGITS "abcdefABCDEF"

USE_TABLE(credential_settings);
USE_TABLE(credential_variables);
USE_TABLE(doubtful_credential_variables);
USE_TABLE(folder_settings);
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
    return strspn(run, DIGITS) < length &&
           (strspn(run, HEX) == length || pieces * 3 > length || vowels * 6 < length);
}

/* Whether capitals, small letters and digits take turns more often than in a name. This also finds
 * a token that a - or a _ cuts into short runs. */
static bool is_jumbled(const char *word)
{
    size_t turns = 0, length = strlen(word);
    for (const unsigned char *at = (const unsigned char *)word + 1; *at; at++)
        turns += isalnum(at[-1]) && isalnum(*at) &&
                 (!isdigit(at[-1]) != !isdigit(*at) ||
                  (isupper(*at) && (islower(at[-1]) || islower(at[1]))));
    return strpbrk(word, CAPITALS) && strpbrk(word, SMALL_LETTERS) &&
           turns * (strpbrk(word, DIGITS) ? 5 : 3) > length;
}

bool credential_looks_random(const char *word)
{
    if (strlen(word) < RANDOM_LENGTH_MIN || word[strspn(word, ALNUM "-_+/=")])
        return false;
    for (const char *at = word, *run = word; at == word || at[-1]; at++) {
        if (isalnum((unsigned char)*at))
            continue;
        if (at - run >= RANDOM_RUN_MIN && is_random_run(run, (size_t)(at - run)))
            return true;
        run = at + 1;
    }
    return is_jumbled(word) || (strlen(word) == GUID_LENGTH && !word[strspn(word, HEX "-")]);
}

bool credential_is_word(const char *text)
{
    size_t length = *text ? 1 + strspn(text + 1, SMALL_LETTERS "-/.:*)") : 0;
    return isalpha((unsigned char)*text) && !text[length] && length < SURE_LENGTH_MIN;
}

size_t credential_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return length;
}

bool credential_starts_token(const char *text)
{
    size_t length = credential_name_length(text);
    OWNED char *word = length >= TOKEN_LENGTH_MIN ? xstrndup(text, length) : NULL;
    bool is_file = word && text[length] == '.' && islower((unsigned char)text[length + 1]) &&
                   credential_is_word(word);
    return word && !is_file && (length >= SURE_LENGTH_MIN || !strchr("_-", word[length - 1])) &&
           credential_matches(table_token_prefixes, word, 0);
}

bool credential_is_plain(const char *value)
{
    const char *fallback = starts_with(value, "${") ? strstr(value, ":-") : NULL;
    if (fallback && !strchr("}$", fallback[2]))
        return false;
    return !*value || credential_matches(table_plain_values, value, 0);
}

bool credential_is_named(const char *name, const char *value, bool or_vague)
{
    const int flags = FNM_CASEFOLD;
    /* A name with a wildcard is a rule about files or commands. */
    return !strchr(name, '*') &&
           (credential_matches(table_credential_settings, name, flags) ||
            (or_vague && !strchr(name, '/') &&
             credential_matches(table_vague_credential_settings, name, flags))) &&
           (!credential_matches(table_plain_settings, name, flags) ||
            credential_looks_random(value) ||
            strspn(value, ALNUM "._-") >=
                (ends_with(name, "KEY") ? LITERAL_LENGTH_MIN : GUID_LENGTH));
}

bool credential_is_setting(const char *name, const char *value)
{
    const char *space = strchr(value, ' ');
    bool is_bearer = strncasecmp(value, "bearer ", strlen("bearer ")) == 0;
    if (space && (is_bearer || starts_with(space, " $")) && credential_is_plain(space + 1))
        return false;
    if (*value == '/' && table_find(table_folder_settings, name))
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
    return *value == '$' || (strchr(value, '_') && !value[strspn(value, CAPITALS DIGITS "_")]);
}

bool credential_is_assigned(const char *text)
{
    bool in_call = false; /* where token=token passes a variable on */
    for (const char *at = text; *at;) {
        size_t length = credential_name_length(at);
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
