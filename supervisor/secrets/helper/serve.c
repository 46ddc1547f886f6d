#include "supervisor/secrets/helper/serve.h"

#include <fnmatch.h>
#include <jansson.h>
#include <microhttpd.h>

#include "policy/tables/table.h"
#include "supervisor/secrets/helper/upstream.h"

USE_TABLE(credential_headers);

enum {
    CONNECTIONS_MAX = 128,
    CONNECTION_BYTES = 256 << 10,
    BLOCK_BYTES = 64 << 10,
};

/* One request from the sandbox, and its reply. */
struct exchange {
    char *target; /* the path and query, not decoded */
    bool malformed;
    struct upstream up;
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
                                         NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

/* ---- The request ---- */

struct search {
    const char *text;
    bool found;
};

static enum MHD_Result search_header(void *arg, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind, (void)name;
    struct search *search = arg;
    search->found |= value && ends_with(value, search->text);
    return MHD_YES;
}

/* Among the keys whose base URL begins the target, chooses the one whose placeholder is in a
 * header, or else the first. */
static void choose_key(struct exchange *exchange, struct MHD_Connection *connection)
{
    struct upstream *up = &exchange->up;
    const char *target = exchange->target;
    struct key *key;
    for (size_t i = 0; *target == '/' && (key = keyring_at(i)); i++) {
        if (!starts_with(target + 1, key->via) || !strchr("/?", target[1 + strlen(key->via)]))
            continue;
        struct search search = {key->placeholder, false};
        MHD_get_connection_values(connection, MHD_HEADER_KIND, search_header, &search);
        if (up->key && !search.found)
            continue;
        up->key = key;
        up->keyless = key->optional && !search.found;
        up->target = target + 1 + strlen(key->via);
    }
}

/* Refuses a target that could climb above the base URL, or that servers read in different ways. */
static bool is_plain_target(const char *raw, const char *decoded_path)
{
    for (const char *at = raw; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '#')
            return false;
    return !strstr(raw, "%00") && !strstr(decoded_path, "/..") && !strchr(decoded_path, '\\');
}

static enum MHD_Result pass_header(void *arg, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    struct exchange *exchange = arg;
    struct upstream *up = &exchange->up;
    if (!value || strpbrk(name, "\r\n\t ;:") || strpbrk(value, "\r\n"))
        exchange->malformed = true;
    else if (!is_among(name, not_passed) &&
             (up->keyless || (!table_matches(table_credential_headers, name, FNM_CASEFOLD) &&
                              strcasecmp(name, up->key->header) != 0)))
        strv_add_owned(&up->sent_headers, xasprintf("%s: %s", name, value));
    return MHD_YES;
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

/* Replies with an error in the JSON form that model vendors use, so that the agent displays it. */
static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    json_auto_t *error = json_pack("{ss s{ss ss+}}", "type", "error", "error", "type", "api_error",
                                   "message", "agentsup: ", why);
    OWNED char *text = json_dumps(error, 0);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text ? strlen(text) : 0, text, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, "Content-Type", "application/json");
    return respond(connection, status, response);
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

static enum MHD_Result begin(struct exchange *exchange, struct MHD_Connection *connection,
                             const char *path, const char *method)
{
    struct upstream *up = &exchange->up;
    choose_key(exchange, connection);
    if (!is_among(method, methods))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this method is not sent on");
    if (up->key)
        MHD_get_connection_values(connection, MHD_HEADER_KIND, pass_header, exchange);
    if (!up->key || exchange->malformed || !is_plain_target(exchange->target, path))
        return refuse(connection, MHD_HTTP_BAD_REQUEST,
                      "only well-formed requests below the base URL are sent on");
    keyring_report(up->key, "");
    if (up->key->denied)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "the connection was denied by a rule, or by --offline");
    if (streq(method, "GET") && MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Upgrade"))
        return refuse(connection, MHD_HTTP_UPGRADE_REQUIRED, "WebSockets are not sent on");
    up->pool =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    up->client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    up->method = method;
    measure_body(up, connection);
    upstream_begin(up);
    return MHD_YES;
}

static enum MHD_Result on_request(void *arg, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *count, void **state)
{
    (void)arg, (void)version;
    struct exchange *exchange = *state;
    if (!exchange->up.method) /* the first call, which brings only the headers */
        return begin(exchange, connection, path, method);
    if (*count) {
        upstream_send(&exchange->up, bytes, *count);
        *count = 0;
        return MHD_YES;
    }
    if (!upstream_await(&exchange->up))
        return refuse(connection, MHD_HTTP_BAD_GATEWAY, exchange->up.error.text);
    return pass_reply(&exchange->up, connection);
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

bool serve_start(int listener)
{
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, NULL, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
        NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_END);
}
