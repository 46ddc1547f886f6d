#include "supervisor/secrets/helper/clients.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/socket.h>

#include "supervisor/secrets/helper/exchange.h"
#include "supervisor/secrets/parse/push_request.h"
#include "supervisor/secrets/parse/signed_payload.h"
#include "util/fd.h"

enum {
    CLIENTS_MAX = 16, /* at once; more wait */
    SLOW_MS = 5000,
    SILENT_MS = 120000, /* after which a remote that has said nothing is given up */
    CHUNK_BYTES = 1 << 20,
    FAILED = 128,
};

struct client {
    struct packet request; /* with the client's standard input and output */
    struct asker asker;
    struct packet reply; /* of the last call */
    int status;
    struct buf errors;
    char *result;
};

static sem_t room;

static const char *word(const struct client *client, size_t index)
{
    return packet_word(&client->request, 2 + index);
}

static void fail(struct client *client, const char *why)
{
    client->status = FAILED;
    buf_printf(&client->errors, "agentsup: %s\n", why);
}

static bool call(struct client *client, const char *verb, const struct strv *words)
{
    bool made = calls_make(&client->asker, verb, words, &client->reply);
    if (!made)
        fail(client, calls_text(&client->reply));
    return made;
}

/* ---- A fetch or a push ---- */

struct stream {
    struct client *client;
    int call, to_remote, from_remote;
    bool silent;
};

/* Waits for `fd`. False if the client has left, or if `ended`, which may be -1, turns readable. */
static bool await(const struct stream *stream, int fd, short events, int ended)
{
    struct pollfd fds[] = {
        {fd, events, 0}, {stream->client->asker.connection, POLLRDHUP, 0}, {ended, POLLIN, 0}};
    return fd_poll(fds, COUNT(fds), -1) > 0 && !fds[1].revents && !fds[2].revents;
}

static void carry(const struct stream *stream, int from, int to, int ended)
{
    for (size_t total = 0; await(stream, from, POLLIN, ended);) {
        ssize_t count = splice(from, NULL, to, NULL, CHUNK_BYTES, SPLICE_F_NONBLOCK);
        if (count == 0 || (count < 0 && (errno != EAGAIN || !await(stream, to, POLLOUT, ended))))
            break;
        /* git writes a pack in small parts. Letting them gather saves most of the wake-ups. */
        total += count > 0 ? (size_t)count : 0;
        if (total > 4 * (size_t)CHUNK_BYTES && count > 0 && count < CHUNK_BYTES / 8)
            poll(NULL, 0, 1);
    }
}

static void *carry_replies(void *arg)
{
    struct stream *stream = arg;
    struct pollfd first[] = {{stream->from_remote, POLLIN, 0},
                             {stream->client->asker.connection, POLLRDHUP, 0}};
    if (fd_poll(first, COUNT(first), SLOW_MS) == 0 &&
        packet_send(stream->call, WORDS("slow"), NULL, 0))
        stream->silent = fd_poll(first, COUNT(first), SILENT_MS) == 0;
    if (!stream->silent)
        carry(stream, stream->from_remote, stream->client->request.fds[1], -1);
    fd_drop(&stream->from_remote);
    if (stream->silent || fd_poll(first + 1, 1, 0) > 0)
        shutdown(stream->call, SHUT_RDWR); /* which ends the program */
    return NULL;
}

/* Hold the start of a push until it has been judged. True if the rest may follow. */
static bool pass_refs(struct stream *stream)
{
    struct client *client = stream->client;
    OWNED_PUSH push = {0};
    OWNED_BUF held = {0};
    char bytes[16384];
    enum push_state state = PUSH_INCOMPLETE;
    for (ssize_t count; state == PUSH_INCOMPLETE &&
                        await(stream, client->request.fds[0], POLLIN, stream->call) &&
                        (count = read(client->request.fds[0], bytes, sizeof bytes)) > 0;) {
        buf_add(&held, bytes, (size_t)count);
        state = push_request_parse(&push, held.data, held.len);
    }
    OWNED_STRV words = {0};
    strv_extend(&words, WORDS(word(client, 0), ""));
    strv_extend(&words, &push.words);
    if (state == PUSH_REFUSED)
        fail(client, push.refusal);
    if (state == PUSH_WHOLE && push.words.count && call(client, "push", &words))
        return fd_write_all(stream->to_remote, held.data, held.len);
    fd_write_all(stream->to_remote, "0000", 4); /* no refs, on which the remote ends in peace */
    return false;
}

static void serve_stream(struct client *client)
{
    OWNED_PACKET(opened);
    OWNED_PACKET(ending);
    OWNED_FD call = calls_open(&client->asker, "stream",
                               WORDS(word(client, 0), word(client, 1), word(client, 2)), &opened);
    struct stream stream = {client, call, fd_take(&opened.fds[0]), fd_take(&opened.fds[1]), false};
    pthread_t replies;
    bool started = call >= 0 && pthread_create(&replies, NULL, carry_replies, &stream) == 0;
    for (size_t i = 0; i < 2; i++)
        fcntl(client->request.fds[i], F_SETPIPE_SZ, CHUNK_BYTES);
    if (started && *calls_text(&opened))
        fd_write_all(stream.to_remote, "0000", 4);
    else if (started && (streq(word(client, 1), "git-upload-pack") || pass_refs(&stream)))
        carry(&stream, client->request.fds[0], stream.to_remote, call);
    fd_drop(&stream.to_remote);
    if (started)
        pthread_join(replies, NULL);
    fd_drop(&stream.from_remote);
    if (!started)
        fail(client, calls_text(&opened));
    else if (!packet_receive(call, &ending))
        fail(client, "the remote said nothing for two minutes; a key may be waiting for a touch");
    else if (!client->status)
        client->status = (int)strtol(packet_word(&ending, 1), NULL, 10);
    buf_puts(&client->errors, packet_word(&ending, 2));
}

/* ---- The rest ---- */

static struct grant grant_for(const struct client *client, enum grant_kind kind)
{
    return (struct grant){kind, xstrdup(word(client, 0)), .pid = client->asker.pid,
                          .cwd = xstrdup(client->asker.cwd)};
}

static void serve_lfs(struct client *client)
{
    if (!call(client, "lfs", WORDS(word(client, 0), word(client, 1))))
        return;
    json_auto_t *action = json_loads(calls_text(&client->reply), 0, NULL);
    struct grant grant = grant_for(client, GRANT_LFS);
    json_auto_t *wrapped = git_route_wrap_action(action, &grant);
    client->result = json_dumps(wrapped, 0);
    if (!client->result)
        fail(client, "the reply of git-lfs-authenticate is malformed");
}

/* A URL of a form that is not served is left to git itself. */
static void serve_route(struct client *client)
{
    if (!calls_make(&client->asker, "route", WORDS(word(client, 0)), &client->reply))
        return;
    if (!*word(client, 1) && streq(calls_text(&client->reply), "probe")) {
        client->result = xstrdup("probe");
    } else {
        struct grant grant = grant_for(client, GRANT_GIT);
        grant.lists = streq(calls_text(&client->reply), "list");
        grant.url = grants_plain_url(grant.remote);
        client->result = grants_add(&grant);
    }
}

static void serve_direct(struct client *client)
{
    call(client, "direct", &(struct strv){0});
}

static bool is_person(const char *signer)
{
    const json_t *identities = keyring_setting("identities");
    for (size_t i = 0; i < json_array_size(identities); i++)
        if (streq(signer, json_string_value(json_array_get(identities, i))))
            return true;
    return false;
}

static void serve_sign(struct client *client)
{
    OWNED char *signer = NULL;
    const char *kind = signed_payload_parse(word(client, 1), &signer);
    if (!kind)
        fail(client, "only a commit or a tag is signed");
    else if (!is_person(signer))
        fail(client, "the user's key signs only as the user; leave the committer as it is, or pass "
                     "--no-gpg-sign");
    else if (call(client, "sign", WORDS(word(client, 0), kind, word(client, 1))))
        client->result = xstrdup(calls_text(&client->reply));
}

static void *serve(void *arg)
{
    static const struct {
        const char *verb;
        void (*serve)(struct client *);
    } verbs[] = {{"stream", serve_stream},
                 {"lfs", serve_lfs},
                 {"route", serve_route},
                 {"direct", serve_direct},
                 {"sign", serve_sign}};
    OWNED struct client *client = arg;
    int connection = client->asker.connection;
    size_t i = packet_receive(connection, &client->request) ? 0 : COUNT(verbs);
    while (i < COUNT(verbs) && !streq(verbs[i].verb, packet_word(&client->request, 0)))
        i++;
    client->asker.cwd = packet_word(&client->request, 1);
    if (i < COUNT(verbs) && client->request.fds[1] >= 0)
        verbs[i].serve(client);
    else
        fail(client, "the request is malformed, or longer than 128 KiB");
    packet_free(&client->request);
    packet_send(connection,
                WORDS(fd_name(client->status).text, buf_str(&client->errors),
                      client->result ? client->result : ""),
                NULL, 0);
    close(connection);
    packet_free(&client->reply);
    buf_free(&client->errors);
    free(client->result);
    sem_post(&room);
    return NULL;
}

static void *accept_clients(void *listener)
{
    for (pthread_t thread; sem_wait(&room) == 0;) {
        int connection = accept4(*(int *)listener, NULL, NULL, SOCK_CLOEXEC);
        struct client *client = xcalloc(1, sizeof *client);
        *client = (struct client){{.fds = {-1, -1, -1}},
                                  {calls_peer_of(connection), NULL, connection},
                                  .reply.fds = {-1, -1, -1}};
        if (connection >= 0 && pthread_create(&thread, NULL, serve, client) == 0) {
            pthread_detach(thread);
            continue;
        }
        free(client);
        fd_drop(&connection);
        poll(NULL, 0, 100);
        sem_post(&room);
    }
    return NULL;
}

bool clients_start(int listener)
{
    static int kept;
    pthread_t thread;
    kept = listener;
    return sem_init(&room, 0, CLIENTS_MAX) == 0 &&
           pthread_create(&thread, NULL, accept_clients, &kept) == 0;
}
