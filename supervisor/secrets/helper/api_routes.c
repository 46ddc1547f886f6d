/* supervisor/secrets/helper/api_routes.c - route a request with the key of a `secret` line, or one
 * of gh's.
 * Promises: gh's token goes only to the API of the host that it is for. A request to another
 *           host is sent only to a URL that the API has named, and without the token. */
#include "policy/secret.h"
#include "supervisor/secrets/helper/exchange.h"
#include "supervisor/secrets/parse/api_request.h"
#include "util/path.h"

#define NAMED_MAX 64

/* The URLs that replies to gh have named lately: a next page, or where a download lies. */
static pthread_mutex_t named_lock = PTHREAD_MUTEX_INITIALIZER;
static char *named[NAMED_MAX];
static size_t named_count;

static bool needs_more(const struct exchange *exchange)
{
    return !exchange->whole && exchange->held.len <= API_BODY_BYTES_MAX;
}

/* `base` is a URL, and `path` what the request adds to it. */
static bool judge(struct exchange *exchange, const char *base, const char *path, const char *login,
                  bool is_link, struct packet *reply)
{
    const char *base_path = strchrnul(strstr(base, "://") + strlen("://"), '/');
    OWNED char *origin = xstrndup(base, (size_t)(base_path - base));
    OWNED char *given = xasprintf("%s/%s", base_path, path);
    OWNED char *whole = path_clean("/", given);
    bool graphql =
        *login && (strcasecmp(whole, "/graphql") == 0 || strcasecmp(whole, "/api/graphql") == 0);
    bool readable = exchange->whole && !(graphql && strchr(exchange->target, '?')) &&
                    !exchange_header(exchange, "Content-Encoding");
    OWNED_API_REQUEST request;
    api_request_parse(&request, exchange->method, whole, graphql,
                      readable ? buf_str(&exchange->held) : NULL, exchange->held.len);
    OWNED char *judged = xasprintf("%s%s%s", whole, request.operation ? "/" : "",
                                   request.operation ? request.operation : "");
    const char *method = !graphql ? exchange->method : request.writes ? "POST" : "GET";
    OWNED_STRV words = {0};
    strv_extend(&words, WORDS(method, origin, judged, login,
                              request.operation ? "mutation"
                              : request.writes  ? "write"
                              : is_link         ? "link"
                                                : "read",
                              request.summary));
    strv_add_owned(&words, xasprintf("%s %s%.2000s", exchange->method, base, exchange->up.target));
    strv_extend(&words, &request.details);
    return calls_make(&exchange->asker, "request", &words, reply);
}

/* ---- Keys ---- */

static bool holds_placeholder(const struct exchange *exchange, const struct key *key)
{
    for (size_t i = 0; i < exchange->headers.count; i++)
        if (ends_with(exchange->headers.items[i], key->placeholder))
            return true;
    return false;
}

/* Among the keys whose base URL begins the target, chooses the one whose placeholder is in a
 * header, or else the first. */
static void choose_key(struct exchange *exchange)
{
    struct upstream *up = &exchange->up;
    const char *target = exchange->target;
    struct key *key;
    for (size_t i = 0; (key = keyring_at(i)); i++) {
        if (!starts_with(target + 1, key->via) || !strchr("/?", target[1 + strlen(key->via)]))
            continue;
        bool held = holds_placeholder(exchange, key);
        if (up->key && !held)
            continue;
        up->key = key;
        up->keyless = key->optional && !held;
        up->target = target + 1 + strlen(key->via);
    }
}

static enum route_step examine_keyed(struct exchange *exchange)
{
    struct upstream *up = &exchange->up;
    bool judged = json_is_true(keyring_setting("judged"));
    OWNED_PACKET(reply);
    if (judged && needs_more(exchange))
        return ROUTE_MORE;
    choose_key(exchange);
    if (!up->key)
        return exchange_refuse(exchange, 400,
                               "only well-formed requests below the base URL are sent on");
    keyring_report(up->key, "");
    if (up->key->denied)
        return exchange_refuse(exchange, 403,
                               "the connection was denied by a rule, or by --offline");
    if (judged && !judge(exchange, up->key->url, exchange->path + 1 + strlen(up->key->via), "",
                         false, &reply))
        return exchange_refuse(exchange, 403, calls_text(&reply));
    return ROUTE_SEND;
}

const struct route key_route = {examine_keyed, NULL};

/* ---- gh ---- */

/* The host of the login whose API lies at `host`, or NULL. */
static const char *login_for(const char *host)
{
    const json_t *logins = keyring_setting("gh");
    for (size_t i = 0; i < json_array_size(logins); i++) {
        const char *login = json_string_value(json_array_get(logins, i));
        const char *rest = starts_with(host, "api.") || starts_with(host, "uploads.")
                               ? strchr(host, '.') + 1
                               : host;
        bool hosted = streq(login, "github.com") || ends_with(login, ".ghe.com");
        if (hosted ? rest != host && streq(rest, login) : streq(host, login))
            return login;
    }
    return NULL;
}

static bool was_named(const char *url)
{
    bool found = false;
    pthread_mutex_lock(&named_lock);
    for (size_t i = 0; i < NAMED_MAX && !found; i++)
        found = named[i] && streq(named[i], url);
    pthread_mutex_unlock(&named_lock);
    return found;
}

static void note_named(const char *url, size_t length)
{
    pthread_mutex_lock(&named_lock);
    free(named[named_count % NAMED_MAX]);
    named[named_count++ % NAMED_MAX] = xstrndup(url, length);
    pthread_mutex_unlock(&named_lock);
}

static enum route_step examine_gh(struct exchange *exchange)
{
    if (needs_more(exchange))
        return ROUTE_MORE;
    OWNED char *origin = xasprintf("https://%s", exchange->host ? exchange->host : "");
    OWNED char *url = xasprintf("%s%s", origin, exchange->target);
    OWNED_PACKET(reply);
    const char *login = login_for(origin + strlen("https://"));
    bool is_link = streq(exchange->method, "GET") && !exchange->held.len && was_named(url);
    if (!login && !is_link)
        return exchange_refuse(exchange, 403,
                               "gh reaches only the API of a host at which the user is logged in");
    exchange->up.target = exchange->target;
    if (login ? !judge(exchange, origin, exchange->path, login, is_link, &reply)
              : !calls_make(&exchange->asker, "reach", WORDS(origin), &reply))
        return exchange_refuse(exchange, 403, calls_text(&reply));
    OWNED char *header = login ? xasprintf("token %s", calls_text(&reply)) : xstrdup("");
    return exchange_send_to(exchange, origin, exchange->target, header);
}

static enum route_step note_links(struct exchange *exchange)
{
    const char *location = exchange_reply_header(exchange, "Location");
    if (location && exchange->up.status / 100 == 3)
        note_named(location, strlen(location));
    for (const char *at = exchange_reply_header(exchange, "Link"); at && (at = strchr(at, '<'));
         at++)
        note_named(at + 1, strcspn(at + 1, ">"));
    return ROUTE_MORE;
}

const struct route gh_route = {examine_gh, note_links};
