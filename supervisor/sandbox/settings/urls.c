/* supervisor/sandbox/settings/urls.c - take the credentials out of the URLs in a text. */
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/sandbox/settings/credentials.h"

#define URL_ENDS CREDENTIAL_URL_ENDS
#define MATCHED_MAX 300 /* bytes of a URL; an extended pattern is slow on more */

USE_TABLE(url_tokens);
USE_TABLE(urls_with_ids);

/* Whether the `length` bytes at `part`, in the path of `url`, are a token. */
static bool is_token(const char *url, const char *part, size_t length)
{
    const int flags = FNM_EXTMATCH | FNM_CASEFOLD;
    OWNED char *word = xstrndup(part, length);
    if (!*word || strchr("${*", *word) || streq(word, CREDENTIAL_MASK))
        return false;
    if (strnlen(url, MATCHED_MAX) == MATCHED_MAX)
        return credential_looks_random(word);
    OWNED char *before = xstrndup(url, (size_t)(part - 1 - url));
    TABLE_EACH (row, table_url_tokens)
        if (fnmatch(row->cells[0], before, flags) == 0 && fnmatch(row->cells[1], part, flags) == 0)
            return true;
    return credential_looks_random(word) && !table_matches(table_urls_with_ids, url, flags);
}

/* Some registries take their token as a part of the path. */
static void add_without_tokens(struct buf *text, const char *host, size_t size, const char *mask)
{
    OWNED char *url = xstrndup(host, size);
    for (const char *at = url; *at;) {
        size_t length = strcspn(at, "/)\\;");
        if (at > url && at[-1] == '/' && is_token(url, at, length))
            buf_puts(text, mask);
        else
            buf_add(text, at, length);
        at += length;
        if (*at)
            buf_putc(text, *at++);
    }
}

/* Where the host begins, in a URL whose :// is at `mark`. ssh's user is no secret, and is not
 * passed over. */
static const char *skip_login(const char *start, const char *mark)
{
    /* A password may hold a slash, so the last @ counts if a colon comes before any slash. But a
     * port before a scoped package looks the same. */
    const char *user = mark + strlen("://");
    size_t first = strcspn(user, ":/");
    bool has_port = user[first] == ':' && user[first + 1 + strspn(user + first + 1, DIGITS)] == '/';
    size_t reach = strcspn(user, user[first] == ':' && !has_port ? URL_ENDS : URL_ENDS "/");
    const char *end = memrchr(user, '@', reach);
    bool ssh_user = mark - start >= 3 && starts_with(mark - 3, "ssh") && end &&
                    !memchr(user, ':', (size_t)(end - user));
    return end && !ssh_user ? end + 1 : user;
}

bool credential_strip_urls(struct buf *text)
{
    OWNED char *old = buf_take(text);
    const char *at = old ? old : "";
    for (const char *mark; (mark = strstr(at, "://"));) {
        const char *host = skip_login(old, mark);
        buf_add(text, at, (size_t)(mark - at) + strlen("://"));
        add_without_tokens(text, host, strcspn(host, URL_ENDS ",|?"), CREDENTIAL_MASK);
        at = host + strcspn(host, URL_ENDS ",|");
    }
    buf_puts(text, at);
    return old && !streq(old, buf_str(text));
}

void credential_mask_urls(struct buf *text, const char *mask, bool in_paths)
{
    OWNED char *old = buf_take(text);
    const char *at = old ? old : "";
    for (const char *mark; (mark = strstr(at, "://"));) {
        const char *user = mark + strlen("://"), *host = skip_login(old, mark);
        const char *colon = memchr(user, ':', (size_t)(host - user));
        /* On the web, a user with no password is a token. */
        bool on_web = memmem(at, (size_t)(mark - at), "http", strlen("http"));
        const char *secret = colon && colon + 2 < host ? colon + 1 : on_web ? user : host;
        bool masks = secret < host && !strchr("${*<", *secret) &&
                     !memchr(user, '[', (size_t)(host - user)); /* a regular expression */
        OWNED char *name = xstrndup(user, colon ? (size_t)(colon - user) : 0);
        secret = credential_looks_random(name) ? user : secret; /* as in TOKEN:x-oauth-basic */
        buf_add(text, at, (size_t)((masks ? secret : host) - at));
        if (masks)
            buf_printf(text, "%s@", mask);
        at = host + (in_paths ? strcspn(host, URL_ENDS ",|?") : 0);
        add_without_tokens(text, host, (size_t)(at - host), mask);
    }
    buf_puts(text, at);
}
