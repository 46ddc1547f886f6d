#include "supervisor/sandbox/settings/credentials.h"

#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"

#define URL_ENDS " \t\r\n\"'<>"
#define TOKEN_LENGTH_MIN 20
#define LITERAL_LENGTH_MIN 6
#define RANDOM_LENGTH_MIN 16

USE_TABLE(credential_settings);
USE_TABLE(credential_values);
USE_TABLE(credential_variables);
USE_TABLE(doubtful_credential_variables);
USE_TABLE(url_token_marks);

/* Whether a value is empty, or only names a variable that holds the credential. */
static bool is_reference(const char *value)
{
    return !*value || *value == '$' || starts_with(value, "{env:") ||
           (strchr(value, '_') && !value[strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")]);
}

bool credential_is_setting(const char *name, const char *value)
{
    /* A setting named just "key" is a key binding. */
    return table_matches(table_credential_values, value, FNM_CASEFOLD) ||
           (!streq(name, "key") && table_matches(table_credential_settings, name, FNM_CASEFOLD) &&
            !is_reference(value));
}

bool credential_is_in_line(const char *line)
{
    if (strcasestr(line, "bearer ") && !strchr(line, '$'))
        return true;
    OWNED char *name = xstrdup("");
    for (const char *at = line; *(at += strspn(at, " \t\r\n\"'=:,[]"));) {
        OWNED char *word = xstrndup(at, strcspn(at, " \t\r\n\"'=,[]"));
        if (!streq(word, "true") && !streq(word, "false") && !streq(word, "{") &&
            credential_is_setting(name, word))
            return true;
        at += strlen(word);
        char next = at[strspn(at, " \t\"'")];
        bool is_name =
            ends_with(word, ":") || starts_with(word, "--") || next == '=' || next == ':';
        free(name);
        if (ends_with(word, ":"))
            word[strlen(word) - 1] = '\0';
        const char *scope_end = strrchr(word, ':'); /* as in //host/:_authToken */
        name = xstrdup(!is_name ? "" : scope_end ? scope_end + 1 : word);
    }
    return false;
}

bool credential_starts_block(const char *line)
{
    OWNED char *name = xstrndup(line, strcspn(line, ": "));
    const char *rest = line + strlen(name);
    return *rest == ':' && strchr("#", rest[strspn(rest, ": \t\r\n|>-")]) &&
           table_matches(table_credential_settings, name, FNM_CASEFOLD);
}

bool credential_is_in_script(const char *text)
{
    static const char breaks[] = URL_ENDS "`=,;(){}";
    for (const char *at = text; *(at += strspn(at, breaks)); at += strcspn(at, breaks)) {
        size_t length = strcspn(at, breaks);
        OWNED char *word = length >= TOKEN_LENGTH_MIN ? xstrndup(at, length) : NULL;
        if (word && !strchr(word, '$') && table_matches(table_credential_values, word, 0))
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

static bool looks_random(const char *word)
{
    return strlen(word) >= RANDOM_LENGTH_MIN && !word[strspn(word, ALNUM "-_")] &&
           strpbrk(word, DIGITS) && fnmatch("*[a-z]*", word, 0) == 0 &&
           fnmatch("*[A-Z]*", word, 0) == 0;
}

/* Some registries take their token as a part of the path. */
static void add_without_tokens(struct buf *text, const char *host, size_t length)
{
    OWNED char *url = xstrndup(host, length);
    char *rest = url;
    const char *before = strsep(&rest, "/");
    buf_puts(text, before);
    for (const char *part; (part = strsep(&rest, "/")); before = part) {
        bool secret =
            looks_random(part) || (*part && rest && table_find(table_url_token_marks, before));
        buf_printf(text, "/%s", secret ? CREDENTIAL_MASK : part);
    }
}

bool credential_strip_urls(struct buf *text)
{
    OWNED char *old = buf_take(text);
    const char *at = old ? old : "";
    for (const char *mark; (mark = strstr(at, "://"));) {
        const char *host = mark + strlen("://");
        buf_add(text, at, (size_t)(host - at));
        /* A password may hold a slash, so the last @ counts if a colon comes before any slash. But
         * a port before a scoped package looks the same. ssh's user is no secret. */
        size_t url = strcspn(host, URL_ENDS ",|"), first = strcspn(host, ":/");
        bool has_port =
            host[first] == ':' && host[first + 1 + strspn(host + first + 1, DIGITS)] == '/';
        size_t reach =
            host[first] == ':' && !has_port ? strcspn(host, URL_ENDS) : strcspn(host, URL_ENDS "/");
        const char *user_end = memrchr(host, '@', reach);
        bool ssh_user = mark - old >= 3 && starts_with(mark - 3, "ssh") && user_end &&
                        !memchr(host, ':', (size_t)(user_end - host));
        if (user_end && !ssh_user) {
            host = user_end + 1;
            url = strcspn(host, URL_ENDS ",|");
        }
        const char *query = memchr(host, '?', url);
        add_without_tokens(text, host, query ? (size_t)(query - host) : url);
        at = host + url;
    }
    buf_puts(text, at);
    return old && !streq(old, buf_str(text));
}
