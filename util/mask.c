#include "util/mask.h"

#include <sys/param.h>

#include "util/text.h"

enum {
    /* Shorter lines are masked only if the secret has no longer one. A line such as the "}" of a
     * key file is no secret, and appears all over the screen. */
    SHORTEST_LINE = 4
};

/* None ends a shell's word or a URL's host, so no command or host can be hidden as a login. */
#define LOGIN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~%+=!*:@"

static const char blanks[] = {' ', '\t', '\r'};

static void add_lines(struct mask *m, const char *value, size_t length, size_t shortest)
{
    for (size_t at = 0; at < length;) {
        const char *newline = memchr(value + at, '\n', length - at);
        size_t start = at, end = newline ? (size_t)(newline - value) : length;
        at = end + 1;
        while (start < end && memchr(blanks, value[start], sizeof blanks))
            start++;
        while (start < end && memchr(blanks, value[end - 1], sizeof blanks))
            end--;
        if (end - start < shortest)
            continue;
        m->secrets = xreallocarray(m->secrets, m->count + 1, sizeof *m->secrets);
        m->secrets[m->count] = (struct buf){0};
        buf_add(&m->secrets[m->count++], value + start, end - start);
    }
}

void mask_add(struct mask *m, const char *value, size_t length)
{
    size_t before = m->count;
    add_lines(m, value, length, SHORTEST_LINE);
    if (m->count == before)
        add_lines(m, value, length, 1);
}

void mask_add_quoted(struct mask *m)
{
    /* The first character of a word makes text_add_quoted choose one of its two kinds of quotes. */
    static const struct {
        const char *first, *opening;
    } kinds[] = {{" ", "' "}, {"\n", "$'\\n"}};
    for (size_t i = 0, count = m->count; i < count; i++) {
        for (size_t kind = 0; kind < COUNT(kinds); kind++) {
            const char *secret = buf_str(&m->secrets[i]);
            OWNED char *word = xasprintf("%s%s", kinds[kind].first, secret);
            OWNED_BUF quoted = {0};
            text_add_quoted(&quoted, word);
            size_t start = strlen(kinds[kind].opening);
            if (starts_with(quoted.data, kinds[kind].opening) && !strstr(quoted.data, secret))
                add_lines(m, quoted.data + start, quoted.len - start - 1, SHORTEST_LINE);
        }
    }
}

/* Matches may overlap, so they are looked for in `raw` and overwritten in its copy, `masked`. */
static void overwrite_secrets(const struct mask *m, const char *raw, char *masked, size_t length)
{
    for (size_t i = 0; i < m->count; i++) {
        const struct buf *secret = &m->secrets[i];
        const char *hit = memmem(raw, length, secret->data, secret->len);
        while (hit) {
            size_t at = (size_t)(hit - raw);
            memset(masked + at, '*', secret->len);
            hit = memmem(hit + 1, length - at - 1, secret->data, secret->len);
        }
    }
}

/* The length of the longest suffix of `raw` that is a proper prefix of the secret. */
static size_t partial_match_length(const struct buf *raw, const struct buf *secret)
{
    for (size_t length = MIN(raw->len, secret->len - 1); length > 0; length--) {
        const char *tail = raw->data + raw->len - length;
        if (*tail == *secret->data && memcmp(tail, secret->data, length) == 0)
            return length;
    }
    return 0;
}

void mask_feed(struct mask *m, const char *bytes, size_t count, struct buf *out)
{
    buf_add(&m->raw, bytes, count);
    buf_add(&m->masked, bytes, count);
    overwrite_secrets(m, m->raw.data, m->masked.data, m->raw.len);
    size_t held = 0;
    for (size_t i = 0; i < m->count; i++) {
        size_t length = partial_match_length(&m->raw, &m->secrets[i]);
        held = MAX(held, length);
    }
    size_t done = m->raw.len - held;
    buf_add(out, m->masked.data, done);
    buf_consume(&m->masked, done);
    buf_consume(&m->raw, done);
}

/* A URL that follows a dot is part of a setting's name, as in url.URL.insteadOf=git@host. */
static size_t login_room(const char *text, const char *login)
{
    const char *scheme = login - strlen("://");
    while (scheme > text && !strchr(". \t\n=/", scheme[-1]))
        scheme--;
    size_t room = strspn(login, LOGIN_BYTES);
    const char *value = scheme > text && scheme[-1] == '.' ? memchr(login, '=', room) : NULL;
    return value ? (size_t)(value - login) : room;
}

/* The user of an http URL is often a token. Any other URL loses only a password. */
static void overwrite_logins(char *text)
{
    for (char *at = text; (at = strstr(at, "://"));) {
        bool http = (at - text >= 4 && strncasecmp(at - 4, "http", 4) == 0) ||
                    (at - text >= 5 && strncasecmp(at - 5, "https", 5) == 0);
        at += strlen("://");
        char *end = memrchr(at, '@', login_room(text, at));
        char *colon = end ? memchr(at, ':', (size_t)(end - at)) : NULL;
        char *start = http ? at : colon ? colon + 1 : end;
        if (end)
            memset(start, '*', (size_t)(end - start));
    }
}

char *mask_text(const struct mask *m, const char *text)
{
    char *masked = xstrdup(text);
    overwrite_logins(masked);
    overwrite_secrets(m, text, masked, strlen(text));
    return masked;
}

char *mask_cut_text(const struct mask *m, const char *text)
{
    char *masked = mask_text(m, text);
    struct buf raw = {.data = (char *)text, .len = strlen(text)};
    for (size_t i = 0; i < m->count; i++) {
        size_t length = partial_match_length(&raw, &m->secrets[i]);
        if (length >= SHORTEST_LINE)
            memset(masked + raw.len - length, '*', length);
    }
    return masked;
}

bool mask_shows(const char *text)
{
    return strstr(text, "****") || (strstr(text, "://") && strstr(text, "*@"));
}

void mask_free(struct mask *m)
{
    for (size_t i = 0; i < m->count; i++)
        buf_free(&m->secrets[i]);
    free(m->secrets);
    buf_free(&m->raw);
    buf_free(&m->masked);
}
