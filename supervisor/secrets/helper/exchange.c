#include "supervisor/secrets/helper/exchange.h"

#include "policy/secret.h"

static const char *find_header(const struct strv *headers, const char *name)
{
    for (size_t i = 0; i < headers->count; i++) {
        const char *line = headers->items[i];
        if (strncasecmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ':')
            return line + strlen(name) + 1 + strspn(line + strlen(name) + 1, " \t");
    }
    return NULL;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return find_header(&exchange->headers, name);
}

const char *exchange_reply_header(const struct exchange *exchange, const char *name)
{
    return find_header(&exchange->up.headers, name);
}

/* The certificates that git's settings name for the URL, or NULL. */
static const char *authorities_for(const char *url)
{
    const json_t *pairs = keyring_setting("authorities");
    for (size_t i = json_array_size(pairs); i-- > 0;)
        if (starts_with(url, json_string_value(json_array_get(json_array_get(pairs, i), 0))))
            return json_string_value(json_array_get(json_array_get(pairs, i), 1));
    return NULL;
}

enum route_step exchange_send_to(struct exchange *exchange, const char *url, const char *target,
                                 const char *login)
{
    struct key *key = &exchange->own_key;
    OWNED char *start = xstrndup(url, strcspn(url, "?"));
    struct secret_origin origin;
    struct err e;
    if (!secret_check_url(start, &origin, &e))
        return exchange_refuse(exchange, 502, e.text);
    free(key->value);
    free(exchange->own_url);
    exchange->own_url = xstrdup(url);
    *key = (struct key){.name = "the remote",
                        .url = exchange->own_url,
                        .header = "Authorization",
                        .loopback = origin.loopback,
                        .value = xstrdup(login),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .ca_file = exchange->route == &gh_route ? NULL : authorities_for(url)};
    exchange->up.key = key;
    exchange->up.keyless = !*login;
    exchange->up.target = target;
    return ROUTE_SEND;
}

enum route_step exchange_answer(struct exchange *exchange, unsigned status, const char *type)
{
    exchange->status = status;
    exchange->type = type;
    return ROUTE_ANSWERED;
}

enum route_step exchange_refuse(struct exchange *exchange, unsigned status, const char *why)
{
    OWNED char *line = xasprintf("agentsup: %s", why);
    buf_truncate(&exchange->answer, 0);
    if (exchange->route == &git_route && exchange->grant.kind == GRANT_GIT) {
        buf_printf(&exchange->answer, "%s\n", line);
        return exchange_answer(exchange, status, "text/plain");
    }
    /* Model vendors' clients read the inner message, and gh and git-lfs the outer. */
    json_auto_t *error = json_pack("{ss s{ss ss} ss}", "type", "error", "error", "type",
                                   "api_error", "message", line, "message", line);
    OWNED char *text = json_dumps(error, 0);
    buf_puts(&exchange->answer, text ? text : "");
    return exchange_answer(exchange, status, "application/json");
}
