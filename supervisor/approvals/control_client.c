/* supervisor/approvals/control_client.c - the calling end of the control socket. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "db/db.h"
#include "supervisor/approvals/wire.h"
#include "util/fd.h"
#include "util/os/folders.h"

enum {
    ANSWER_WAIT_MS = 20000, /* longer than a session waits for a locked store */
    RELOAD_WAIT_MS = 6000,
    STATUS_MAX = 1 << 20, /* bytes in /proc/PID/status */
};

int wire_open_folder(const char *state_dir)
{
    OWNED char *path = db_running_folder(state_dir);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct sockaddr_un wire_address(int folder, const char *session)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.*s" WIRE_SUFFIX, folder,
             DB_NAME_LENGTH, session);
    return address;
}

/* Whether the session at the other end is stopped by a signal. False if that is unknown. */
static bool is_suspended(int fd)
{
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    OWNED char *path = xasprintf("/proc/%d/status", (int)peer.pid);
    OWNED_BUF status = {0};
    return fd_read_file(AT_FDCWD, path, 0, STATUS_MAX, &status) &&
           strstr(buf_str(&status), "\nState:\tT");
}

/* Never blocks. Returns the connection, or -1 with errno set. A suspended session is sent only what
 * can wait until it is continued; for the rest, errno is EHOSTDOWN. */
static int send_request(int folder, const char *session, const struct wire_request *request)
{
    struct sockaddr_un address = wire_address(folder, session);
    OWNED_FD fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    bool can_wait = request->command == WIRE_RELOAD || request->command == WIRE_STOP ||
                    request->command == WIRE_WATCH;
    if (!can_wait && is_suspended(fd)) {
        errno = EHOSTDOWN;
        return -1;
    }
    return send(fd, request, sizeof *request, MSG_NOSIGNAL) < 0 ? -1 : fd_take(&fd);
}

/* Returns false, with errno set, if no whole reply comes in time. */
static bool await_reply(int fd, int wait_ms, struct wire_reply *reply)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};
    int ready = (int)TEMP_FAILURE_RETRY(poll(&watch, 1, wait_ms));
    if (ready == 0)
        errno = ETIMEDOUT;
    if (ready <= 0)
        return false;
    ssize_t size = recv(fd, reply, sizeof *reply, 0);
    if (size >= 0 && size != (ssize_t)sizeof *reply)
        errno = ECONNRESET;
    reply->text[sizeof reply->text - 1] = '\0';
    return size == (ssize_t)sizeof *reply;
}

static bool has_ended(int code)
{
    return code == ENOENT || code == ECONNREFUSED || code == ECONNRESET || code == EPIPE;
}

static bool explain(const char *session, int code, struct err *e)
{
    if (has_ended(code))
        return err_set(e, 0, "session %s has ended", session);
    if (code == EHOSTDOWN) {
        err_format(e, 0, "session %s is suspended; continue it first, as with `fg`", session);
        e->code = code;
        return false;
    }
    if (code == ETIMEDOUT)
        return err_set(e, 0, "session %s does not respond; it may be suspended", session);
    return err_set(e, code, "reach session %s", session);
}

static int send_to(const char *state_dir, const char *session, const struct wire_request *request,
                   struct err *e)
{
    OWNED_FD folder = wire_open_folder(state_dir);
    int fd = folder < 0 ? -1 : send_request(folder, session, request);
    if (fd < 0)
        explain(session, errno, e);
    return fd;
}

static bool receive(int fd, const char *session, int wait_ms, struct wire_reply *reply,
                    struct err *e)
{
    if (!await_reply(fd, wait_ms, reply))
        return explain(session, errno, e);
    err_format(e, 0, "%s", reply->text);
    e->code = streq(reply->text, WIRE_NOT_UNDERSTOOD) ? ENOSYS : 0;
    return reply->ok;
}

bool control_receive(int socket, const char *session, int wait_ms, struct err *e)
{
    return receive(socket, session, wait_ms, &(struct wire_reply){0}, e);
}

int control_send(const char *state_dir, const char *session, enum control_purpose purpose,
                 struct err *e)
{
    struct wire_request request = {.version = WIRE_VERSION,
                                   .command = (uint16_t)(WIRE_STOP + purpose)};
    return send_to(state_dir, session, &request, e);
}

int control_send_answer(const char *state_dir, const char *session, uint64_t ticket,
                        const struct answer *answer, struct err *e)
{
    struct wire_request request = {
        .ticket = ticket,
        .version = WIRE_VERSION,
        .command = answer->result == DECISION_ALLOW ? WIRE_ALLOW
                   : answer->kill                   ? WIRE_KILL
                                                    : WIRE_DENY,
        .remember = (uint16_t)answer->remember,
        .suggestion = (uint8_t)(answer->suggestion + 1),
    };
    snprintf(request.message, sizeof request.message, "%s", answer->message ? answer->message : "");
    return send_to(state_dir, session, &request, e);
}

bool control_answer(const char *state_dir, const char *session, uint64_t ticket,
                    const struct answer *answer, char **rule, struct err *e)
{
    struct answer by_default = *answer;
    by_default.suggestion = SIZE_MAX;
    struct wire_reply reply = {0};
    OWNED_FD fd = control_send_answer(state_dir, session, ticket, &by_default, e);
    if (fd < 0 || !receive(fd, session, ANSWER_WAIT_MS, &reply, e))
        return false;
    *rule = xstrdup(reply.text);
    return true;
}

bool control_share(const char *state_dir, const char *session, const struct share_request *share,
                   struct err *e)
{
    struct wire_request request = {
        .version = WIRE_VERSION,
        .command = share->kind == SHARE_GATED ? WIRE_GRANT_GATED : WIRE_GRANT_READ_ONLY,
        .remember = share->always,
    };
    snprintf(request.message, sizeof request.message, "%s", share->path);
    OWNED_FD fd = send_to(state_dir, session, &request, e);
    return fd >= 0 && control_receive(fd, session, ANSWER_WAIT_MS, e);
}

static bool reload_one(int folder, const char *session, bool wait, struct err *e)
{
    static const struct wire_request request = {.version = WIRE_VERSION, .command = WIRE_RELOAD};
    struct wire_reply reply = {.ok = true};
    OWNED_FD fd = send_request(folder, session, &request);
    if (fd >= 0 && wait && is_suspended(fd))
        return explain(session, EHOSTDOWN, e);
    if (fd < 0 || (wait && !await_reply(fd, RELOAD_WAIT_MS, &reply)))
        return has_ended(errno) || explain(session, errno, e);
    return reply.ok || err_set(e, 0, "session %s: %s", session, reply.text);
}

bool control_list(const char *state_dir, struct strv *sessions, struct err *e)
{
    OWNED char *path = db_running_folder(state_dir);
    OWNED_DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || err_set(e, errno, "open %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (ends_with(entry->d_name, WIRE_SUFFIX))
            strv_add_owned(sessions, xstrndup(entry->d_name, DB_NAME_LENGTH));
    return true;
}

bool control_reload(const char *state_dir, const char *caller, struct err *e)
{
    OWNED_STRV sessions = {0};
    bool ok = control_list(state_dir, &sessions, e);
    OWNED_FD folder = wire_open_folder(state_dir);
    for (size_t i = 0; i < sessions.count; i++)
        if (!caller || !streq(sessions.items[i], caller))
            ok &= reload_one(folder, sessions.items[i], !caller, e);
    return ok;
}
