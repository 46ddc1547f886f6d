/* supervisor/secrets/helper/git_route.c - route git's and git-lfs's requests to a grant's URL.
 * Promises: only the requests of git's smart protocol and of LFS go there. No byte of a push
 * follows its refs before they have been judged. What an LFS service says to send with a file stays
 *           here. */
#include "policy/pattern/words.h"
#include "supervisor/secrets/helper/exchange.h"
#include "supervisor/secrets/parse/push_request.h"
#include "util/text.h"

#define BATCH_BYTES_MAX (1U << 20)
#define BATCH_REPLY_BYTES_MAX (8U << 20)
#define BATCH_OBJECTS_MAX 1000
#define LFS_TYPE "application/vnd.git-lfs+json"

/* What follows the grant's number. */
static const char *rest_of(const struct exchange *exchange)
{
    return exchange->target + strlen("/~") + strspn(exchange->target + strlen("/~"), DIGITS);
}

static bool is(const struct exchange *exchange, const char *method, const char *rest)
{
    return streq(exchange->method, method) && streq(rest_of(exchange), rest);
}

static enum route_step send_with_login(struct exchange *exchange)
{
    const struct grant *grant = &exchange->grant;
    OWNED_PACKET(reply);
    if (!calls_make(&exchange->asker, "login",
                    WORDS(grant->remote, exchange->purpose, exchange->files ? exchange->files : ""),
                    &reply))
        return exchange_refuse(exchange, 403, calls_text(&reply));
    exchange->purpose = NULL;
    return exchange_send_to(exchange, grant->url, rest_of(exchange),
                            grant->login ? grant->login : calls_text(&reply));
}

/* Where a rule allows connecting, a request goes first without a login, which it may not need. */
static enum route_step send_for(struct exchange *exchange, const char *purpose, bool may_try)
{
    const struct grant *grant = &exchange->grant;
    OWNED_PACKET(reply);
    exchange->purpose = purpose;
    if (!calls_make(&exchange->asker, "reach", WORDS(grant->url), &reply))
        return exchange_refuse(exchange, 403, calls_text(&reply));
    if (*calls_text(&reply) && starts_with(grant->remote, "https://") &&
        (grant->keyless || may_try))
        return exchange_send_to(exchange, grant->url, rest_of(exchange), "");
    return send_with_login(exchange);
}

/* ---- git ---- */

static void add_packet(struct buf *out, const char *text)
{
    buf_printf(out, "%04zx%s", strlen(text) + 4, text);
}

/* git shows no text of an HTTP error at this stage, so the reply is a report that each ref failed.
 */
static enum route_step reject_refs(struct exchange *exchange, const struct push_request *push,
                                   const char *why)
{
    OWNED_STRV lines = {0};
    strv_add(&lines, "unpack ok\n");
    for (size_t i = 0; i < push->words.count && push->words.items[i][0] != '-'; i++)
        strv_add_owned(&lines, xasprintf("ng %.2000s agentsup: %.1000s\n",
                                         strrchr(push->words.items[i], ' ') + 1, why));
    for (size_t i = 0; i < lines.count; i++) {
        if (push->sideband)
            buf_printf(&exchange->answer, "%04zx\1", strlen(lines.items[i]) + 9);
        add_packet(&exchange->answer, lines.items[i]);
    }
    buf_puts(&exchange->answer, push->sideband ? "0009\0010000"
                                                 "0000"
                                               : "0000");
    return exchange_answer(exchange, 200, "application/x-git-receive-pack-result");
}

static enum route_step examine_push(struct exchange *exchange)
{
    OWNED_PUSH push = {0};
    enum push_state state = push_request_parse(&push, buf_str(&exchange->held), exchange->held.len);
    if (state == PUSH_INCOMPLETE && !exchange->whole)
        return ROUTE_MORE;
    if (state != PUSH_WHOLE || exchange_header(exchange, "Content-Encoding"))
        return exchange_refuse(exchange, 400,
                               push.refusal ? push.refusal : "the push is malformed");
    if (!push.words.count) /* before a large push, git tries an empty one */
        return exchange_answer(exchange, 200, "application/x-git-receive-pack-result");
    OWNED_STRV words = {0};
    OWNED_PACKET(reply);
    strv_extend(&words, WORDS(exchange->grant.remote, exchange->grant.keyless ? "keyless" : ""));
    strv_extend(&words, &push.words);
    if (!calls_make(&exchange->asker, "push", &words, &reply))
        return reject_refs(exchange, &push, calls_text(&reply));
    if (*calls_text(&reply)) /* it was not judged, so no login may follow */
        return exchange_send_to(exchange, exchange->grant.url, rest_of(exchange), "");
    exchange->purpose = "list";
    return send_with_login(exchange);
}

static enum route_step examine_git(struct exchange *exchange)
{
    if (exchange->grant.lists) /* in this version, the refs come with the first reply */
        strv_add(&exchange->grant.headers, "Git-Protocol: version=0");
    if (is(exchange, "GET", "/info/refs?service=git-upload-pack") && !exchange->up.has_body)
        return send_for(exchange, exchange->grant.lists ? "list" : "fetch", true);
    if (is(exchange, "GET", "/info/refs?service=git-receive-pack") && !exchange->up.has_body)
        return send_for(exchange, "list", true);
    if (is(exchange, "POST", "/git-upload-pack"))
        return send_for(exchange, "fetch", false);
    if (is(exchange, "POST", "/git-receive-pack"))
        return examine_push(exchange);
    return exchange_refuse(exchange, 404, "only git's fetch and push are passed on");
}

/* ---- LFS ---- */

/* The batch is written anew, so that the server reads what was judged. */
static enum route_step examine_batch(struct exchange *exchange)
{
    json_auto_t *batch = json_loadb(buf_str(&exchange->held), exchange->held.len, 0, NULL);
    const char *operation = json_string_value(json_object_get(batch, "operation"));
    json_t *objects = json_object_get(batch, "objects");
    size_t count = json_array_size(objects);
    json_auto_t *clean =
        json_pack("{ss sO sO* sO*}", "operation", operation, "objects", objects, "ref",
                  json_object_get(batch, "ref"), "hash_algo", json_object_get(batch, "hash_algo"));
    OWNED char *text = json_dumps(clean, JSON_COMPACT);
    if (!text || !operation || count > BATCH_OBJECTS_MAX)
        return exchange_refuse(exchange, 400,
                               "the batch is malformed, or has more than 1,000 files");
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += json_number_value(json_object_get(json_array_get(objects, i), "size"));
    exchange->files =
        xasprintf("%zu LFS file%s (%s)", count, count == 1 ? "" : "s",
                  text_size(bytes > 0 && bytes < 1e18 ? (int64_t)bytes : 0, SIZE_DECIMAL).text);
    buf_truncate(&exchange->held, 0);
    buf_puts(&exchange->held, text);
    exchange->up.body_length = (curl_off_t)exchange->held.len;
    exchange->up.masked_later = true;
    exchange->uploads = !streq(operation, "download");
    return send_for(exchange, exchange->uploads ? "upload" : "fetch", true);
}

static enum route_step examine_lfs(struct exchange *exchange)
{
    const char *rest = rest_of(exchange);
    if (!exchange->whole)
        return exchange->held.len > BATCH_BYTES_MAX
                   ? exchange_refuse(exchange, 413, "an LFS request may hold 1 MiB")
                   : ROUTE_MORE;
    if (is(exchange, "POST", "/objects/batch"))
        return examine_batch(exchange);
    if (is(exchange, "POST", "/locks/verify"))
        return send_for(exchange, "list", true);
    if (is(exchange, "GET", "/locks") ||
        (streq(exchange->method, "GET") && starts_with(rest, "/locks?")))
        return send_for(exchange, "fetch", true);
    return exchange_refuse(exchange, 403, "LFS locks cannot be changed from the sandbox");
}

json_t *git_route_wrap_action(json_t *action, struct grant *grant)
{
    const char *href = json_string_value(json_object_get(action, "href")), *name;
    json_t *value;
    grant->url = xstrdup(href);
    json_object_foreach(json_object_get(action, "header"), name, value)
    {
        const char *text = json_string_value(value);
        if (!text || strpbrk(name, "\r\n:") || strpbrk(text, "\r\n") ||
            strcasecmp(name, "Transfer-Encoding") == 0)
            continue;
        if (strcasecmp(name, "Authorization") != 0)
            strv_add_owned(&grant->headers, xasprintf("%s: %s", name, text));
        else if (!grant->login)
            grant->login = xstrdup(text);
    }
    OWNED char *inside = href ? grants_add(grant) : NULL;
    grant_free(grant);
    return json_pack("{ss sO*}", "href", inside, "expires_in",
                     json_object_get(action, "expires_in"));
}

static bool same_origin(const char *a, const char *b)
{
    size_t length = strlen("https://") + strcspn(a + strlen("https://"), "/");
    return b && strncmp(a, b, length) == 0 && b[length] == '/';
}

/* A file that lies with the service itself, and comes with no login, needs the service's. */
static void wrap_actions(const struct exchange *exchange, json_t *object)
{
    static const char *const methods[][2] = {
        {"download", "GET"}, {"upload", "PUT"}, {"verify", "POST"}};
    json_t *actions = json_object_get(object, "actions"), *wrapped = json_object();
    for (size_t i = 0; i < (exchange->uploads ? COUNT(methods) : 1); i++) {
        json_t *action = json_object_get(actions, methods[i][0]);
        if (!action)
            continue;
        struct grant grant = {GRANT_OBJECT, .method = xstrdup(methods[i][1])};
        if (!json_object_get(json_object_get(action, "header"), "Authorization") &&
            !exchange->up.keyless && !json_is_true(json_object_get(object, "authenticated")) &&
            same_origin(exchange->grant.url, json_string_value(json_object_get(action, "href"))))
            grant.login = xstrdup(exchange->own_key.value);
        json_object_set_new(wrapped, methods[i][0], git_route_wrap_action(action, &grant));
    }
    json_object_del(object, "_links");
    json_object_set_new(object, "actions", wrapped);
    json_object_set_new(object, "authenticated", json_true());
}

static enum route_step rewrite_batch(struct exchange *exchange)
{
    OWNED_BUF text = {0};
    char bytes[16384];
    for (ssize_t count; text.len <= BATCH_REPLY_BYTES_MAX &&
                        (count = upstream_read(&exchange->up, bytes, sizeof bytes)) > 0;)
        buf_add(&text, bytes, (size_t)count);
    json_auto_t *reply = json_loadb(buf_str(&text), text.len, 0, NULL);
    json_t *objects = json_object_get(reply, "objects");
    for (size_t i = 0; i < json_array_size(objects); i++)
        wrap_actions(exchange, json_array_get(objects, i));
    OWNED char *fresh = json_dumps(reply, JSON_COMPACT);
    if (!fresh)
        return exchange_refuse(exchange, 502,
                               "the LFS service's reply is malformed, or over 8 MiB");
    upstream_mask(&exchange->up, fresh, strlen(fresh));
    buf_puts(&exchange->answer, fresh);
    return exchange_answer(exchange, 200, LFS_TYPE);
}

static enum route_step examine_object(struct exchange *exchange)
{
    const struct grant *grant = &exchange->grant;
    OWNED_PACKET(reply);
    if (!is(exchange, grant->method, ""))
        return exchange_refuse(exchange, 405,
                               "that is not what the LFS service named this URL for");
    if (!calls_make(&exchange->asker, "reach", WORDS(grant->url), &reply))
        return exchange_refuse(exchange, 403, calls_text(&reply));
    return exchange_send_to(exchange, grant->url, "", grant->login ? grant->login : "");
}

/* ---- All three ---- */

static enum route_step examine(struct exchange *exchange)
{
    static enum route_step (*const by_kind[])(struct exchange *) = {
        [GRANT_GIT] = examine_git, [GRANT_LFS] = examine_lfs, [GRANT_OBJECT] = examine_object};
    exchange->number = strtoul(exchange->target + strlen("/~"), NULL, 10);
    if (!exchange->grant.url && !grants_find(exchange->number, &exchange->grant))
        return exchange_refuse(exchange, 404, "this URL has lapsed; run the command again");
    exchange->asker.pid = exchange->grant.pid;
    exchange->asker.cwd = exchange->grant.cwd;
    return by_kind[exchange->grant.kind](exchange);
}

/* A 401 is not passed on, since git would ask inside for a password. */
static enum route_step replied(struct exchange *exchange)
{
    long status = exchange->up.status;
    bool turned_away = status == 401 || status == 403 || status == 404;
    if (exchange->purpose && turned_away && exchange->whole)
        return send_with_login(exchange);
    if (exchange->purpose && status == 200)
        grants_set_keyless(exchange->number);
    if (status == 401)
        return exchange_refuse(
            exchange, 403,
            exchange->up.keyless
                ? "the server wants a login, and the user's credential helper has none for it"
                : "the server refused the user's login");
    return status == 200 && exchange->files ? rewrite_batch(exchange) : ROUTE_MORE;
}

const struct route git_route = {examine, replied};
