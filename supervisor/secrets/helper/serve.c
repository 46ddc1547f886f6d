#include "supervisor/secrets/helper/serve.h"

#include <fnmatch.h>
#include <microhttpd.h>

#include "policy/tables/table.h"
#include "supervisor/secrets/helper/exchange.h"

#define MALFORMED "only well-formed requests below the base URL are sent on"

USE_TABLE(credential_headers);

enum {
    CONNECTIONS_MAX = 128,
    CONNECTION_BYTES = 256 << 10,
    BLOCK_BYTES = 64 << 10,
};

/* Not TRACE, which would echo the key, or CONNECT, which would reach another host. */
static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                      "PATCH", "DELETE", "OPTIONS", NULL};
/* Headers that are dropped in both directions. Each concerns only one connection, or could get a
 * reply that is compressed or cut so that the key in it is not found, or could change the site or
 * method that the request reaches. */
static const char *const not_passed[] = {"Connection",
                                         "Keep-Alive",
                                         "Transfer-Encoding",
                                         "TE",
                                         "Trailer",
                                         "Upgrade",
                                         "Expect",
                                         "Content-Length",
                                         "Host",
                                         "Proxy-Authorization",
                                         "Proxy-Connection",
                                         "Accept-Encoding",
                                         "Range",
                                         "Forwarded",
                                         "X-Forwarded-Host",
                                         "X-HTTP-Method-Override",
                                         "X-HTTP-Method",
                                         "X-Method-Override",
                                         "X-Original-URL",
                                         "X-Rewrite-URL",
                                         NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

/* ---- The request ---- */

/* Refuses a target that could climb above the base URL, or that servers read in different ways. */
static bool is_plain_target(const char *raw, const char *decoded_path)
{
    for (const char *at = raw; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '#')
            return false;
    return *raw == '/' && !strstr(raw, "%00") && !strstr(decoded_path, "/..") &&
           !strchr(decoded_path, '\\');
}

static enum MHD_Result take_header(void *arg, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    struct exchange *exchange = arg;
    if (!value || strpbrk(name, "\r\n\t ;:") || strpbrk(value, "\r\n"))
        exchange->step = exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, MALFORMED);
    else if (!is_among(name, not_passed))
        strv_add_owned(&exchange->headers, xasprintf("%s: %s", name, value));
    return MHD_YES;
}

/* The agent's own credentials go only where no key does. A header of a grant replaces the agent's.
 */
static void choose_headers(struct exchange *exchange)
{
    struct upstream *up = &exchange->up;
    const struct strv *granted = &exchange->grant.headers;
    for (size_t i = 0; i < exchange->headers.count; i++) {
        const char *line = exchange->headers.items[i];
        OWNED char *name = xstrndup(line, strcspn(line, ":"));
        bool passes = (up->keyless && exchange->route != &gh_route) ||
                      (!table_matches(table_credential_headers, name, FNM_CASEFOLD) &&
                       strcasecmp(name, up->key->header) != 0);
        for (size_t k = 0; k < granted->count; k++)
            passes &= strncasecmp(granted->items[k], line, strlen(name) + 1) != 0;
        if (passes)
            strv_add(&up->sent_headers, line);
    }
    strv_extend(&up->sent_headers, granted);
}

static void begin_sending(struct exchange *exchange)
{
    choose_headers(exchange);
    upstream_begin(&exchange->up);
    if (exchange->held.len)
        upstream_send(&exchange->up, exchange->held.data, exchange->held.len);
}

static void examine(struct exchange *exchange)
{
    if (exchange->step != ROUTE_MORE)
        return;
    exchange->step = exchange->route->examine(exchange);
    if (exchange->step == ROUTE_SEND)
        begin_sending(exchange);
}

static void measure_body(struct upstream *up, struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    bool chunked = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
    up->has_body = length || chunked;
    up->body_length = length && !chunked ? strtoll(length, NULL, 10) : -1;
}

/* ---- The response ---- */

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result pass_answer(struct exchange *exchange, struct MHD_Connection *connection)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        exchange->answer.len, exchange->answer.data, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, "Content-Type", exchange->type);
    return respond(connection, exchange->status, response);
}

static ssize_t on_reply_wanted(void *up, uint64_t offset, char *bytes, size_t most)
{
    (void)offset;
    ssize_t count = upstream_read(up, bytes, most);
    if (count < 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return count ? count : MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result pass_reply(struct upstream *up, struct MHD_Connection *connection)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_reply_wanted, up, NULL);
    for (size_t i = 1; response && i < up->headers.count; i++) { /* after the status line */
        char *value = up->headers.items[i], *name = strsep(&value, ":");
        if (value && !is_among(name, not_passed) && strcasecmp(name, "Content-Encoding") != 0)
            MHD_add_response_header(response, name, value + strspn(value, " \t"));
    }
    return respond(connection, (unsigned)up->status, response);
}

/* ---- libmicrohttpd's calls ---- */

static void begin(struct exchange *exchange, struct MHD_Connection *connection, bool from_gh)
{
    struct upstream *up = &exchange->up;
    up->pool =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    up->client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    up->method = exchange->method;
    measure_body(up, connection);
    exchange->route = from_gh                               ? &gh_route
                      : starts_with(exchange->target, "/~") ? &git_route
                                                            : &key_route;
    exchange->asker = (struct asker){from_gh ? calls_peer_of(up->client) : 0, NULL, up->client};
    exchange->host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    exchange->whole = !up->has_body;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, take_header, exchange);
    if (!is_among(exchange->method, methods))
        exchange->step =
            exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "this method is not sent on");
    else if (!is_plain_target(exchange->target, exchange->path))
        exchange->step = exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, MALFORMED);
    else if (streq(exchange->method, "GET") &&
             MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Upgrade"))
        exchange->step =
            exchange_refuse(exchange, MHD_HTTP_UPGRADE_REQUIRED, "WebSockets are not sent on");
}

static enum MHD_Result finish(struct exchange *exchange, struct MHD_Connection *connection)
{
    struct upstream *up = &exchange->up;
    exchange->whole |= exchange->step == ROUTE_MORE;
    examine(exchange);
    while (exchange->step == ROUTE_SEND) {
        if (!upstream_await(up))
            exchange->step = exchange_refuse(exchange, MHD_HTTP_BAD_GATEWAY, up->error.text);
        else
            exchange->step =
                exchange->route->replied ? exchange->route->replied(exchange) : ROUTE_MORE;
        if (exchange->step == ROUTE_SEND) {
            upstream_free(up);
            begin_sending(exchange);
        }
    }
    return exchange->step == ROUTE_ANSWERED ? pass_answer(exchange, connection)
                                            : pass_reply(up, connection);
}

/* The first call brings only the headers. The body of a request that has been answered is dropped.
 */
static enum MHD_Result on_request(void *from_gh, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *count, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange->method) {
        exchange->method = method;
        exchange->path = path;
        begin(exchange, connection, from_gh);
        examine(exchange);
        return exchange->step == ROUTE_ANSWERED ? pass_answer(exchange, connection) : MHD_YES;
    }
    if (!*count)
        return finish(exchange, connection);
    if (exchange->step == ROUTE_SEND)
        upstream_send(&exchange->up, bytes, *count);
    else if (exchange->step == ROUTE_MORE)
        buf_add(&exchange->held, bytes, *count);
    examine(exchange);
    *count = 0;
    return MHD_YES;
}

static void *on_target(void *arg, const char *target, struct MHD_Connection *connection)
{
    (void)arg, (void)connection;
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    exchange->target = xstrdup(target ? target : "");
    return exchange;
}

static void on_completed(void *arg, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)arg, (void)connection, (void)code;
    OWNED struct exchange *exchange = TAKE(*state);
    if (!exchange)
        return;
    upstream_free(&exchange->up);
    grant_free(&exchange->grant);
    strv_free(&exchange->headers);
    buf_free(&exchange->held);
    buf_free(&exchange->answer);
    free(exchange->own_key.value);
    free(exchange->own_url);
    free(exchange->files);
    free(exchange->target);
}

/* Each connection from the sandbox has its own pool of connections to the real server. */
static void on_connection(void *arg, struct MHD_Connection *connection, void **pool,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)arg, (void)connection;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *pool = curl_multi_init();
    else
        curl_multi_cleanup(TAKE(*pool));
}

bool serve_start(int listener, bool for_gh)
{
    static char mark;
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, for_gh ? &mark : NULL, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)CONNECTION_BYTES, MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, NULL, MHD_OPTION_END);
}
