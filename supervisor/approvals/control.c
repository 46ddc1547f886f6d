/* supervisor/approvals/control.c - a session's end of the control socket.
 * Promises: no process in a sandbox can answer. The socket lies in the state folder, which no
 *           sandbox mounts, and read_request checks the peer as well. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <utlist.h>

#include "supervisor/approvals/wire.h"
#include "util/fd.h"
#include "util/os/acceptor.h"

#define FROM_INSIDE " from inside a sandbox or container"
#define NO_ANSWER ("a question cannot be answered" FROM_INSIDE)
#define NO_GRANT ("nothing can be shared" FROM_INSIDE)

enum {
    CLIENTS_MAX = 32, /* more wait in the socket's backlog */
    REQUEST_WAIT_MS = 5000,
    STATUS_MAX = 1 << 20, /* bytes in /proc/PID/status */
};

struct control {
    struct event_base *loop;
    struct control_hooks hooks;
    int folder, listener;
    char *file; /* the socket's name in `folder`, once it is bound */
    struct acceptor acceptor;
    struct control_client *clients;
    size_t client_count;
};

struct control_client {
    struct control *control;
    int fd;
    struct event *reading;
    struct control_client *prev, *next;
};

static void drop_client(struct control *control, struct control_client *client)
{
    DL_DELETE(control->clients, client);
    control->acceptor.full = --control->client_count == CLIENTS_MAX;
    loop_drop(&client->reading);
    fd_drop(&client->fd);
    free(client);
}

void control_reply(struct control_client *client, bool ok, const char *text)
{
    if (!client)
        return;
    struct wire_reply reply = {.ok = ok};
    snprintf(reply.text, sizeof reply.text, "%s", text ? text : "");
    send(client->fd, &reply, sizeof reply, MSG_NOSIGNAL);
    drop_client(client->control, client);
}

void control_accept(int socket)
{
    struct wire_reply reply = {.ok = true};
    send(socket, &reply, sizeof reply, MSG_NOSIGNAL);
}

/* How many pid namespaces a process is in, as our /proc sees it; 0 if that is unknown. */
static size_t namespace_depth(const char *process)
{
    OWNED char *path = xasprintf("/proc/%s/status", process);
    OWNED_BUF status = {0};
    if (!fd_read_file(AT_FDCWD, path, 0, STATUS_MAX, &status))
        return 0;
    const char *line = strstr(buf_str(&status), "\nNSpid:");
    size_t depth = 0;
    for (const char *at = line ? line + 1 : ""; *at && *at != '\n'; at++)
        depth += *at == '\t';
    return depth;
}

/* To this socket the agent has the user's uid. It cannot see the socket, but should a mount ever
 * expose it, the agent still lies in a deeper pid namespace than ours. A peer whose pid reads as 0
 * is in no namespace below ours, so it is not the agent. An unknown depth is refused. */
static bool may_answer(const struct ucred *peer)
{
    if (peer->pid == 0)
        return true;
    OWNED char *process = xasprintf("%d", (int)peer->pid);
    size_t depth = namespace_depth(process);
    return depth > 0 && depth <= namespace_depth("self");
}

/* A sender that timed out has told its user that the answer failed, so the answer must not take
 * effect after all. */
static bool has_hung_up(int fd)
{
    struct pollfd watch = {.fd = fd};
    return poll(&watch, 1, 0) > 0;
}

/* Read and check a request. Returns why it is refused, or NULL. Any process of the user may ask for
 * a reload, as that only reads the store again. */
static const char *read_request(int fd, struct wire_request *request)
{
    static const char *const refusals[] = {
        [WIRE_ALLOW] = NO_ANSWER,
        [WIRE_DENY] = NO_ANSWER,
        [WIRE_KILL] = NO_ANSWER,
        [WIRE_GRANT_READ_ONLY] = NO_GRANT,
        [WIRE_GRANT_GATED] = NO_GRANT,
        [WIRE_STOP] = "a run cannot be stopped" FROM_INSIDE,
        [WIRE_WATCH] = "a run cannot be watched" FROM_INSIDE,
        [WIRE_SHELL] = "a shell cannot be opened" FROM_INSIDE,
    };
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (recv(fd, request, sizeof *request, MSG_TRUNC) != (ssize_t)sizeof *request ||
        request->version != WIRE_VERSION || request->command > WIRE_SHELL ||
        request->remember > REMEMBER_GLOBAL ||
        strnlen(request->message, sizeof request->message) > CONTROL_MESSAGE_MAX)
        return WIRE_NOT_UNDERSTOOD;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid())
        return "that session belongs to another user";
    if (request->command != WIRE_RELOAD && (!may_answer(&peer) || has_hung_up(fd)))
        return refusals[request->command];
    return NULL;
}

static void hand_over(struct control_client *client, bool (*take)(void *, int *, struct err *))
{
    struct err e;
    if (take(client->control->hooks.run->arg, &client->fd, &e))
        drop_client(client->control, client);
    else
        control_reply(client, false, e.text);
}

static void on_request(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct control_client *client = arg;
    const struct control_hooks *hooks = &client->control->hooks;
    struct wire_request request = {0};
    const char *refusal = read_request(fd, &request);
    if (refusal) {
        control_reply(client, false, refusal);
    } else if (request.command == WIRE_RELOAD) {
        hooks->reload(hooks->arg, client);
    } else if (request.command == WIRE_STOP) {
        control_accept(fd); /* control_stop drops the client */
        hooks->run->stop(hooks->run->arg);
    } else if (request.command == WIRE_WATCH || request.command == WIRE_SHELL) {
        hand_over(client, request.command == WIRE_WATCH ? hooks->run->watch : hooks->run->shell);
    } else if (request.command == WIRE_GRANT_READ_ONLY || request.command == WIRE_GRANT_GATED) {
        struct share_request share = {
            request.message, request.command == WIRE_GRANT_GATED ? SHARE_GATED : SHARE_READ_ONLY,
            request.remember};
        struct err e;
        bool shared = hooks->share(hooks->arg, &share, &e);
        control_reply(client, shared, e.text);
    } else {
        struct answer answer = {
            .result = request.command == WIRE_ALLOW ? DECISION_ALLOW : DECISION_DENY,
            .by = BY_PERSON,
            .remember = request.remember,
            .suggestion = (size_t)request.suggestion - 1,
            .message = request.message[0] ? request.message : NULL,
            .kill = request.command == WIRE_KILL,
        };
        hooks->answer(hooks->arg, client, request.ticket, &answer);
    }
}

static void add_client(void *arg, int fd)
{
    struct control *control = arg;
    struct control_client *client = xcalloc(1, sizeof *client);
    client->control = control;
    client->fd = fd;
    DL_APPEND(control->clients, client);
    control->acceptor.full = ++control->client_count == CLIENTS_MAX;
    client->reading = loop_event(control->loop, fd, EV_READ, on_request, client);
    if (!loop_arm(client->reading, REQUEST_WAIT_MS))
        drop_client(control, client);
}

static bool start_listening(struct control *control, const char *state_dir, const char *session,
                            struct err *e)
{
    control->folder = wire_open_folder(state_dir);
    if (control->folder < 0)
        return err_set(e, errno, "open the folder of sockets in %s", state_dir);
    struct sockaddr_un address = wire_address(control->folder, session);
    control->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (control->listener < 0 ||
        bind(control->listener, (struct sockaddr *)&address, sizeof address) < 0)
        return err_set(e, errno, "create the control socket in %s", state_dir);
    control->file = xasprintf("%s" WIRE_SUFFIX, session);
    if (listen(control->listener, SOMAXCONN) < 0)
        return err_set(e, errno, "listen on the control socket");
    control->acceptor = (struct acceptor){.accepted = add_client, .arg = control};
    if (!acceptor_start(&control->acceptor, control->loop, control->listener))
        return err_set(e, errno, "watch the control socket");
    return true;
}

struct control *control_start(struct event_base *loop, const char *state_dir, const char *session,
                              const struct control_hooks *hooks, struct err *e)
{
    struct control *control = xcalloc(1, sizeof *control);
    *control = (struct control){.loop = loop, .hooks = *hooks, .folder = -1, .listener = -1};
    if (start_listening(control, state_dir, session, e))
        return control;
    control_stop(control);
    return NULL;
}

void control_stop(struct control *control)
{
    if (!control)
        return;
    while (control->clients)
        drop_client(control, control->clients);
    acceptor_stop(&control->acceptor);
    if (control->file)
        unlinkat(control->folder, control->file, 0);
    fd_drop(&control->listener);
    fd_drop(&control->folder);
    free(control->file);
    free(control);
}
