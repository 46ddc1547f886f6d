/* supervisor/sandbox/settings/urls.c - take the credentials out of the URLs in a text. */
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "supervisor/sandbox/settings/credentials.h"

#define URL_ENDS CREDENTIAL_URL_ENDS
#define TOKEN_LENGTH_MIN 5

USE_TABLE(url_placeholders);
USE_TABLE(url_tokens);
USE_TABLE(urls_with_ids);
USE_TABLE(urls_with_ports);

enum {
    BEFORE,
    REST,
    IS_ID
}; /* the cells of [url_tokens] */

/* Whether the `length` bytes at `part`, in the path of the `size` bytes at `url`, are a token. */
static bool is_token(const char *url, size_t size, const char *part, size_t length, bool has_ids)
{
    size_t before = (size_t)(part - url);
    OWNED char *word = length >= TOKEN_LENGTH_MIN ? xstrndup(part, length) : NULL;
    if (!word || strchr("${*", *word) || streq(word, CREDENTIAL_MASK))
        return false;
    TABLE_EACH (row, table_url_tokens)
        if (credential_fits(row->cells[BEFORE], url, before - 1, FNM_CASEFOLD) &&
            credential_fits(row->cells[REST], part, size - before, FNM_CASEFOLD))
            return !*row->cells[IS_ID];
    return !has_ids && credential_looks_random(word);
}

/* Some registries take their token as a part of the path. */
static void add_without_tokens(struct buf *text, const char *host, size_t size, const char *mask)
{
    OWNED char *url = xstrndup(host, size);
    bool has_ids = credential_matches(table_urls_with_ids, url, FNM_CASEFOLD);
    for (const char *at = url; *at;) {
        size_t length = strcspn(at, "/)\\;");
        if (at > url && at[-1] == '/' && is_token(url, size, at, length, has_ids))
            buf_puts(text, mask);
        else
            buf_add(text, at, length);
        at += length;
        if (*at)
            buf_putc(text, *at++);
    }
}

/* Where the host begins, in a URL whose :// is at `mark`. ssh's user is no secret, and is not
 * passed over. If `wary`, what may as well be a port or the end of the URL counts as a password. */
static const char *skip_login(const char *start, const char *mark, bool wary)
{
    const char *user = mark + strlen("://"), *next = strstr(user, "://");
    OWNED char *url = xstrndup(user, next ? (size_t)(next - user) : strlen(user));
    url[strcspn(url, wary ? " \t\r\n\"" : URL_ENDS)] = '\0';
    /* A password may hold a slash, so the last @ counts if a colon comes before any slash. But a
     * port before a scoped package looks the same. */
    const char *colon = url + strcspn(url, ":/");
    bool has_password = *colon == ':' && strchr(colon, '@') &&
                        (wary ? !credential_matches(table_urls_with_ports, url, FNM_CASEFOLD)
                              : colon[1 + strspn(colon + 1, DIGITS)] != '/');
    const char *end = memrchr(user, '@', strcspn(url, has_password ? "" : URL_ENDS "/"));
    bool ssh_user = mark - start >= 3 && starts_with(mark - 3, "ssh") && end &&
                    !memchr(user, ':', (size_t)(end - user));
    return end && !ssh_user ? end + 1 : user;
}

bool credential_strip_urls(struct buf *text)
{
    OWNED char *old = buf_take(text);
    const char *at = old ? old : "";
    for (const char *mark; (mark = strstr(at, "://"));) {
        const char *host = skip_login(old, mark, false);
        buf_add(text, at, (size_t)(mark - at) + strlen("://"));
        add_without_tokens(text, host, strcspn(host, URL_ENDS ",|?"), CREDENTIAL_MASK);
        at = host + strcspn(host, URL_ENDS ",|");
    }
    buf_puts(text, at);
    return old && !streq(old, buf_str(text));
}

bool credential_is_in_query(const char *text)
{
    for (const char *at = text; (at = strpbrk(at, "?&"));) {
        at += 1 + strspn(at + 1, ALNUM "_-.");
        size_t length = *at == '=' ? strspn(at + 1, ALNUM "_-.+/%~") : 0;
        OWNED char *value = xstrndup(length ? at + 1 : "", length);
        if (length >= TOKEN_LENGTH_MIN && !credential_is_word(value))
            return true;
    }
    return false;
}

/* Whether the text from `start` to the @ before `host` only stands for a login. */
static bool is_placeholder(const char *start, const char *host)
{
    OWNED char *text = xstrndup(start, (size_t)(host - 1 - start));
    return credential_matches(table_url_placeholders, text, 0);
}

void credential_mask_urls(struct buf *text, const char *mask, bool in_paths)
{
    OWNED char *old = buf_take(text);
    const char *at = old ? old : "";
    for (const char *mark; (mark = strstr(at, "://"));) {
        const char *user = mark + strlen("://"), *host = skip_login(old, mark, true);
        const char *colon = memchr(user, ':', (size_t)(host - user));
        /* On the web, a user with no password is a token. */
        bool on_web = memmem(at, (size_t)(mark - at), "http", strlen("http"));
        const char *secret = colon && colon + 2 < host ? colon + 1 : on_web ? user : host;
        OWNED char *name = xstrndup(user, colon ? (size_t)(colon - user) : 0);
        secret = credential_looks_random(name) ? user : secret; /* as in TOKEN:x-oauth-basic */
        bool masks = secret < host && !is_placeholder(secret, host) && !is_placeholder(user, host);
        buf_add(text, at, (size_t)((masks ? secret : host) - at));
        if (masks)
            buf_printf(text, "%s@", mask);
        at = host + (in_paths ? strcspn(host, URL_ENDS ",|?") : 0);
        add_without_tokens(text, host, (size_t)(at - host), mask);
    }
    buf_puts(text, at);
}
