#include "supervisor/secrets/helper/upstream.h"

#include <fcntl.h>
#include <poll.h>

#include "policy/tables/table.h"
#include "util/fd.h"

/* The most that is held of a body, for sending it again, or of a reply that comes before the body
 * has been sent. */
#define KEPT_MAX ((size_t)4 << 20)
#define MASK_LENGTH_MIN 12 /* a shorter key could be an ordinary word, so it is not masked */
#define UPLOAD_BYTES (256U << 10)
#define HEADERS_MAX 256
#define BUNDLE_BYTES_MAX (4U << 20)

USE_TABLE(ca_bundle_variables);

/* ---- Taking the key out of replies ---- */

/* The key that was sent, without a scheme such as Basic before it. */
static const char *masked_text(const struct upstream *up)
{
    const char *space = up->value ? strrchr(up->value, ' ') : NULL;
    return space && strlen(space + 1) >= MASK_LENGTH_MIN ? space + 1 : up->value;
}

/* 0 if there is no key to mask. */
static size_t mask_length(const struct upstream *up)
{
    return up->value && strlen(up->value) >= MASK_LENGTH_MIN ? strlen(masked_text(up)) : 0;
}

void upstream_mask(const struct upstream *up, char *bytes, size_t count)
{
    size_t length = mask_length(up);
    for (char *at = bytes;
         length && (at = memmem(at, count - (size_t)(at - bytes), masked_text(up), length));)
        memset(at, '*', length);
}

/* How much of the reply may be passed on. A tail that could be the start of the key is held back
 * until more arrives. */
static size_t releasable_bytes(const struct upstream *up)
{
    size_t held = up->finished && !up->error.text[0] ? 0 : mask_length(up);
    if (held > up->reply.len)
        held = up->reply.len;
    while (held && memcmp(up->reply.data + up->reply.len - held, masked_text(up), held) != 0)
        held--;
    return up->reply.len - held;
}

/* ---- libcurl's calls ---- */

/* Whether the final reply's headers have all arrived. A status below 200 is an interim reply's. */
static bool has_headers(const struct upstream *up)
{
    return up->status >= 200;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *arg)
{
    struct upstream *up = arg;
    OWNED char *line = xstrndup(bytes, size * count);
    line[strcspn(line, "\r\n")] = '\0';
    upstream_mask(up, line, strlen(line));
    if (has_headers(up)) /* a trailer */
        return count;
    if (*line) {
        strv_add(&up->headers, line);
        return up->headers.count <= HEADERS_MAX ? count : 0;
    }
    curl_easy_getinfo(up->easy, CURLINFO_RESPONSE_CODE, &up->status);
    if (!has_headers(up))
        strv_free(&up->headers);
    return count;
}

static size_t on_reply(char *bytes, size_t size, size_t count, void *arg)
{
    struct upstream *up = arg;
    size_t from = releasable_bytes(up);
    buf_add(&up->reply, bytes, size * count);
    if (!up->masked_later || up->status != 200)
        upstream_mask(up, up->reply.data + from, up->reply.len - from);
    return count;
}

static size_t on_body_wanted(char *bytes, size_t size, size_t count, void *arg)
{
    struct upstream *up = arg;
    size_t left = up->body.len - up->body_sent, given = left < size * count ? left : size * count;
    if (!left)
        return up->body_whole ? 0 : CURL_READFUNC_PAUSE;
    memcpy(bytes, up->body.data + up->body_sent, given);
    up->body_sent += given;
    return given;
}

/* libcurl sends the body again when a connection that it reused turns out to be closed. */
static int on_rewind(void *arg, curl_off_t offset, int whence)
{
    struct upstream *up = arg;
    if (up->body_dropped || offset || whence != SEEK_SET)
        return CURL_SEEKFUNC_FAIL;
    up->body_sent = 0;
    return CURL_SEEKFUNC_OK;
}

/* ---- The transfer ---- */

#define SET(up, option, value) (curl_easy_setopt((up)->easy, CURLOPT_##option, value) == CURLE_OK)

/* The extra certificates add to those of `file`, or of libcurl's own bundle if that is NULL. */
static bool add_authorities(struct upstream *up, const char *file, const char *extra)
{
    OWNED_BUF text = {0};
    if (!fd_read_file(AT_FDCWD, extra, 0, BUNDLE_BYTES_MAX, &text))
        return true; /* as Node does; the start has said that it cannot be read */
    buf_putc(&text, '\n');
    file = file && *file ? file : curl_version_info(CURLVERSION_NOW)->cainfo;
    return (!file || fd_read_file(AT_FDCWD, file, 0, BUNDLE_BYTES_MAX, &text) || errno == ENOENT) &&
           SET(up, CAINFO_BLOB, (&(struct curl_blob){text.data, text.len, CURL_BLOB_COPY}));
}

/* The key goes only to a server with a valid certificate. No redirect is followed, since one could
 * lead to another origin, and a loopback URL bypasses any proxy. */
static bool set_tls_checks(struct upstream *up)
{
    const char *file = up->key->ca_file, *folder = getenv("SSL_CERT_DIR"),
               *extra = getenv("NODE_EXTRA_CA_CERTS");
    TABLE_EACH (row, table_ca_bundle_variables)
        if (!file || !*file)
            file = getenv(row->cells[0]);
    return SET(up, SSL_VERIFYPEER, 1L) && SET(up, SSL_VERIFYHOST, 2L) &&
           (!file || !*file || SET(up, CAINFO, file)) &&
           (!extra || !*extra || add_authorities(up, file, extra)) &&
           (!folder || !*folder || SET(up, CAPATH, folder)) && SET(up, FOLLOWLOCATION, 0L) &&
           (!up->key->loopback || SET(up, PROXY, "")) && SET(up, SUPPRESS_CONNECT_HEADERS, 1L);
}

static bool add_line(struct upstream *up, const char *line)
{
    struct curl_slist *longer = curl_slist_append(up->header_list, line);
    if (longer)
        up->header_list = longer;
    return longer;
}

static bool set_headers(struct upstream *up)
{
    bool ok = add_line(up, "Expect:");
    for (size_t i = 0; ok && i < up->sent_headers.count; i++)
        ok = add_line(up, up->sent_headers.items[i]);
    if (ok && up->value) {
        bool bearer = strcasecmp(up->key->header, "Authorization") == 0 && !strchr(up->value, ' ');
        OWNED char *line =
            xasprintf("%s: %s%s", up->key->header, bearer ? "Bearer " : "", up->value);
        ok = add_line(up, line);
    }
    /* ACCEPT_ENCODING also makes libcurl decompress a reply that the server compressed anyway, so
     * that the key can be found in it. */
    return ok && SET(up, HTTPHEADER, up->header_list) && SET(up, ACCEPT_ENCODING, "identity");
}

/* The target cannot change the URL's host or port, because it begins with / or ?. */
static bool set_request(struct upstream *up)
{
    const char *base = up->key->url;
    int length = (int)strlen(base) - (ends_with(base, "/") && up->target[0] == '/');
    OWNED char *url = xasprintf("%.*s%s", length, base, up->target);
    return SET(up, URL, url) && SET(up, PATH_AS_IS, 1L) && SET(up, NOSIGNAL, 1L) &&
           SET(up, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(up, CONNECTTIMEOUT, 30L) &&
           SET(up, TCP_KEEPALIVE, 1L) && SET(up, UPLOAD_BUFFERSIZE, (long)UPLOAD_BYTES) &&
           SET(up, UPLOAD, (long)up->has_body) && SET(up, INFILESIZE_LARGE, up->body_length) &&
           SET(up, CUSTOMREQUEST, up->method) &&
           (!streq(up->method, "HEAD") || SET(up, NOBODY, 1L)) &&
           SET(up, ERRORBUFFER, up->detail) && SET(up, HEADERFUNCTION, on_header) &&
           SET(up, HEADERDATA, up) && SET(up, WRITEFUNCTION, on_reply) && SET(up, WRITEDATA, up) &&
           SET(up, READFUNCTION, on_body_wanted) && SET(up, READDATA, up) &&
           SET(up, SEEKFUNCTION, on_rewind) && SET(up, SEEKDATA, up);
}

static void fail(struct upstream *up, const char *what, const char *detail)
{
    up->finished = true;
    err_format(&up->error, 0, "%s%s: %.*s: %s%s", up->key->via ? "secret " : "", up->key->name,
               (int)strcspn(up->key->url, "?"), up->key->url, what, detail);
    upstream_mask(up, up->error.text, strlen(up->error.text));
    keyring_report(up->key, up->error.text);
}

/* Only the bytes of the two bodies are counted. */
static void report_traffic(const struct upstream *up)
{
    curl_off_t sent = 0, received = 0, microseconds = 0;
    curl_easy_getinfo(up->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    curl_easy_getinfo(up->easy, CURLINFO_SIZE_DOWNLOAD_T, &received);
    curl_easy_getinfo(up->easy, CURLINFO_TOTAL_TIME_T, &microseconds);
    keyring_report_traffic(up->key, (uint64_t)sent, (uint64_t)received, microseconds / 1000);
}

static void finish(struct upstream *up, CURLcode result)
{
    report_traffic(up);
    up->finished = true;
    const char *detail = up->detail[0] ? up->detail : curl_easy_strerror(result);
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        fail(up,
             "its certificate is not trusted, so the key was not sent "
             "(name a private CA in SSL_CERT_FILE on the host): ",
             detail);
    else if (result != CURLE_OK)
        fail(up, "", detail);
}

/* Lets libcurl work until `enough` holds, the transfer ends, or the client leaves. */
static void drive_until(struct upstream *up, bool (*enough)(const struct upstream *up))
{
    while (!up->finished && !enough(up)) {
        int count;
        struct pollfd client = {up->client, POLLRDHUP, 0};
        CURLMcode code = curl_multi_perform(up->pool, &count);
        const CURLMsg *end = curl_multi_info_read(up->pool, &count);
        if (code != CURLM_OK) {
            fail(up, "", curl_multi_strerror(code));
        } else if (end) {
            finish(up, end->data.result);
        } else if (poll(&client, 1, 0) > 0) {
            up->finished = true;
            report_traffic(up);
            err_format(&up->error, 0, "the client has left");
        } else if (!enough(up)) {
            curl_multi_poll(up->pool, NULL, 0, 1000, NULL);
        }
    }
}

static void end_transfer(struct upstream *up)
{
    if (up->easy && !up->finished)
        report_traffic(up);
    if (up->easy)
        curl_multi_remove_handle(up->pool, up->easy);
    curl_easy_cleanup(TAKE(up->easy));
    curl_slist_free_all(TAKE(up->header_list));
    strv_free(&up->headers);
    buf_free(&up->reply);
    up->body_sent = 0;
    up->status = 0;
    up->finished = false;
    up->error = (struct err){0};
}

static void start_transfer(struct upstream *up)
{
    up->easy = curl_easy_init();
    if (!up->easy || !set_tls_checks(up) || !set_headers(up) || !set_request(up) ||
        curl_multi_add_handle(up->pool, up->easy) != CURLM_OK)
        fail(up, "libcurl could not set the request up", "");
}

static char *get_value(struct upstream *up, const char *refused)
{
    struct err e;
    char *value = keyring_value(up->key, refused, &e);
    if (!value)
        fail(up, "no new token: ", e.text);
    return value;
}

void upstream_begin(struct upstream *up)
{
    if (up->keyless || (up->value = get_value(up, NULL)))
        start_transfer(up);
}

static bool body_is_taken(const struct upstream *up)
{
    return up->body_sent == up->body.len || up->reply.len > KEPT_MAX;
}

static void resume(struct upstream *up)
{
    if (!up->finished && up->has_body)
        curl_easy_pause(up->easy, CURLPAUSE_CONT);
}

void upstream_send(struct upstream *up, const char *bytes, size_t count)
{
    buf_add(&up->body, bytes, count);
    resume(up);
    drive_until(up, body_is_taken);
    if (!up->finished && up->reply.len > KEPT_MAX)
        fail(up, "more than 4 MiB of the reply came before the request was complete", "");
    if (up->body_dropped || up->body.len > KEPT_MAX) {
        buf_truncate(&up->body, 0);
        up->body_sent = 0;
        up->body_dropped = true;
    }
}

bool upstream_await(struct upstream *up)
{
    up->body_whole = true;
    resume(up);
    drive_until(up, has_headers);
    if (up->status == 401 && up->value) {
        OWNED char *fresh = get_value(up, up->value);
        if (fresh && !streq(fresh, up->value) && !up->body_dropped) {
            end_transfer(up);
            free(up->value);
            up->value = TAKE(fresh);
            start_transfer(up);
            drive_until(up, has_headers);
        }
    }
    if (up->status == 401 && up->keyless && up->key->via) {
        OWNED char *problem =
            xasprintf("secret %s: the agent sent no stand-in, and was refused; to "
                      "use its own login, start agentsup without that variable",
                      up->key->name);
        keyring_report(up->key, problem);
    }
    return has_headers(up) && !up->error.text[0];
}

static bool has_reply(const struct upstream *up)
{
    return releasable_bytes(up) > 0;
}

ssize_t upstream_read(struct upstream *up, char *bytes, size_t most)
{
    drive_until(up, has_reply);
    size_t count = releasable_bytes(up) < most ? releasable_bytes(up) : most;
    if (!count)
        return up->error.text[0] ? -1 : 0;
    memcpy(bytes, up->reply.data, count);
    buf_consume(&up->reply, count);
    return (ssize_t)count;
}

void upstream_free(struct upstream *up)
{
    end_transfer(up);
    strv_free(&up->sent_headers);
    buf_free(&up->body);
    free(TAKE(up->value));
    up->body_whole = up->body_dropped = false;
}
