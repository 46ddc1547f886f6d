#include "policy/secret.h"

#include <ctype.h>

#include "policy/pattern/hosts.h"

#define NAME_LENGTH_MAX 100
#define USAGE "write secret NAME from env|file PATH|command CMD... [for URL via VAR [header H]]"

static bool is_made_of(const char *text, const char *bytes)
{
    return *text && !text[strspn(text, bytes)];
}

bool secret_check_url(const char *url, struct secret_origin *origin, struct err *e)
{
    bool tls = starts_with(url, "https://");
    if (!tls && !starts_with(url, "http://"))
        return err_set(e, 0, "the URL must begin with https://");
    const char *host = strchr(url, '/') + 2;
    bool bracket = *host == '[';
    host += bracket;
    size_t length = strspn(host, bracket ? DIGITS "abcdefABCDEF:." : ALNUM ".-_");
    bool valid = length && length < sizeof origin->host && (!bracket || host[length] == ']');
    const char *rest = host + length + (valid && bracket);
    unsigned long port = tls ? 443 : 80;
    if (*rest == ':') {
        size_t digits = strspn(++rest, DIGITS);
        port = digits ? strtoul(rest, NULL, 10) : 0;
        rest += digits;
    }
    if (!valid || !port || port > UINT16_MAX ||
        (*rest && (*rest != '/' || !is_made_of(rest, ALNUM "/-._~%:@+=,"))))
        return err_set(e, 0, "the URL must be https://HOST[:PORT][/PATH], with no user or query");
    *origin = (struct secret_origin){.port = (uint16_t)port};
    for (size_t i = 0; i < length; i++)
        origin->host[i] = (char)tolower((unsigned char)host[i]);
    origin->loopback = hosts_is_loopback(origin->host);
    return tls || origin->loopback ||
           err_set(e, 0, "plain http would show the key to the network: use https://");
}

bool secret_is_unset(const struct secret *secret)
{
    const char *value = getenv(secret->name);
    return secret->of_profile && secret->source == SECRET_ENV && (!value || !*value);
}

char *secret_local_url(const struct secret *secret)
{
    return xasprintf("http://127.0.0.1:%d/%s", SECRET_PORT, secret->via);
}

static void secret_free(struct secret *secret)
{
    free(secret->name);
    free(secret->url);
    free(secret->via);
    free(secret->header);
    strv_free(&secret->words);
}

static bool parse_name(char **name, const struct word *word, const char *bytes, struct err *e)
{
    *name = xstrdup(word->text);
    return (is_made_of(*name, bytes) && strlen(*name) <= NAME_LENGTH_MAX &&
            !strchr(DIGITS ".-", **name)) ||
           err_set(e, 0, "bad name in secret: use up to %d letters, digits and _", NAME_LENGTH_MAX);
}

/* Parse the words between `from` and `for`. */
static bool parse_source(struct secret *secret, struct word *words, size_t count,
                         const struct roots *roots, struct err *e)
{
    if (count == 1 && word_is(words, "env"))
        return true;
    if (count >= 2 && word_is(words, "command")) {
        secret->source = SECRET_COMMAND;
        return paths_resolve_command(&secret->words, "secret", words + 1, count - 1, roots, e);
    }
    if (count != 2 || !word_is(words, "file"))
        return err_set(e, 0, USAGE);
    secret->source = SECRET_FILE;
    if (!paths_resolve_word(&words[1], roots, e))
        return false;
    strv_add(&secret->words, words[1].text);
    return true;
}

/* Parse the words from `for` on. */
static bool parse_use(struct secret *secret, const struct word *words, size_t count, struct err *e)
{
    if ((count != 4 && count != 6) || !word_is(&words[2], "via") ||
        (count == 6 && !word_is(&words[4], "header")))
        return err_set(e, 0, USAGE);
    secret->url = xstrdup(words[1].text);
    secret->header = xstrdup(count == 6 ? words[5].text : "Authorization");
    if (!is_made_of(secret->header, ALNUM "-_"))
        return err_set(e, 0, "header takes a header's name, such as x-api-key");
    if (streq(words[3].text, secret->name))
        return err_set(e, 0, "via takes the variable for the base URL, not the secret's own");
    return secret_check_url(secret->url, &(struct secret_origin){0}, e) &&
           parse_name(&secret->via, &words[3], ALNUM "_", e);
}

void secret_remove(struct secret_list *list, const char *name, bool only_of_profile)
{
    for (size_t i = list->count; i-- > 0;) {
        struct secret *each = &list->items[i];
        if (streq(each->name, name) && (each->of_profile || !only_of_profile)) {
            secret_free(each);
            memmove(each, each + 1, (--list->count - i) * sizeof *each);
        }
    }
}

bool secret_parse(struct secret_list *list, bool of_profile, struct word *words, size_t count,
                  const struct roots *roots, struct err *e)
{
    if (count < 3 || !word_is(&words[1], "from"))
        return err_set(e, 0, USAGE);
    size_t use = 3;
    while (use < count && !word_is(&words[use], "for"))
        use++;
    struct secret secret = {.of_profile = of_profile};
    bool is_variable = use < count || word_is(&words[2], "env");
    bool ok = parse_name(&secret.name, words, is_variable ? ALNUM "_" : ALNUM "_.-", e) &&
              parse_source(&secret, words + 2, use - 2, roots, e) &&
              (use == count || parse_use(&secret, words + use, count - use, e));
    if (ok)
        secret_remove(list, secret.name, false);
    if (ok && list->count < SECRETS_MAX) {
        list->items[list->count++] = secret;
        return true;
    }
    secret_free(&secret);
    return ok && err_set(e, 0, "more than %d secrets", SECRETS_MAX);
}

void secret_list_free(struct secret_list *list)
{
    while (list->count)
        secret_free(&list->items[--list->count]);
}
