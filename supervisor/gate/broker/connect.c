/* supervisor/gate/broker/connect.c - judge connections, and hand the allowed ones to the relay. */
#include <fcntl.h>
#include <sys/un.h>

#include "supervisor/gate/broker/connection.h"
#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"
#include "util/path.h"

#define SOCKET_LIST_MAX (16U << 20)

struct attempt {
    struct call *call;
    struct connection *connection;
    int result;
};

/* Whether some socket of the sandbox's network namespace is bound under this file name. */
static bool is_bound_inside(const struct call *call, const char *name)
{
    OWNED_FD fd = openat(call->caller->proc, "net/unix", O_RDONLY | O_CLOEXEC);
    OWNED_BUF list = {0};
    OWNED char *relative = xasprintf(" %s\n", name);
    OWNED char *absolute = xasprintf("/%s\n", name);
    return fd >= 0 && fd_read_all(fd, SOCKET_LIST_MAX, &list) &&
           (strstr(buf_str(&list), relative) || strstr(buf_str(&list), absolute));
}

/* From ABI 9 Landlock refuses the host's sockets. Before that this check stands alone, and a race
 * can pass it. */
static void connect_unix(struct call *call, const struct sockaddr_un *address, socklen_t length)
{
    if (call->gate->kernel_guards_sockets) {
        call_continue_in_kernel(call);
        return;
    }
    size_t most = length - offsetof(struct sockaddr_un, sun_path);
    OWNED char *path = xstrndup(address->sun_path, most);
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = resolve_path(call, &(struct call_name){AT_FDCWD, path}, WALK_FOLLOW, 0, &file);
    bool shared = !error && resolved_is(&file, S_IFSOCK) &&
                  (file.keeper == KEEPER_GATE || file.keeper == KEEPER_KERNEL);
    /* A server may bind under one name and rename, which Landlock sees through and we cannot. */
    if (error == WALK_FOREIGN || (shared && !is_bound_inside(call, path_base(file.path))))
        error = EACCES;
    if (error)
        call_reply_errno(call, error);
    else
        call_continue_in_kernel(call);
}

/* The new row's ticket, or 0 if the call has its row already. */
static ticket_t log_allowed(struct call *call)
{
    OWNED struct subject *subject = TAKE(call->unlogged);
    struct approvals *approvals = call->gate->config.approvals;
    if (!subject)
        return 0;
    return approvals_log(approvals, subject, DECISION_ALLOW, call->unlogged_by, true);
}

void connect_log(struct call *call)
{
    log_allowed(call);
}

static void attempt_ended(void *arg)
{
    OWNED struct attempt *attempt = arg;
    struct call *call = attempt->call;
    if (attempt->result == NET_NEEDS_LOCAL && !call->local) {
        call->local = true;
        if (call->unlogged)
            subject_free(call->unlogged);
        free(TAKE(call->unlogged));
    } else {
        connection_set_row(attempt->connection, log_allowed(call));
        call_reply_errno(call, attempt->result < 0 ? EPERM : attempt->result);
    }
    connection_release(attempt->connection);
    call_resume(call);
}

static void relay_done(void *arg, int result)
{
    struct attempt *attempt = arg;
    attempt->result = result;
    mailbox_post(attempt->call->gate->mailbox, attempt_ended, attempt);
}

static void relay(struct call *call, int sock, const struct net_route *route, bool local_ok,
                  ticket_t row)
{
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    attempt->call = call;
    attempt->connection = connection_new(call, route);
    connection_set_row(attempt->connection, row);
    call_park(call);
    net_connect(call->gate->config.net, sock, route, local_ok,
                connection_observer(attempt->connection), relay_done, attempt);
}

static struct grant *find_grant(struct call *call, const struct request *request)
{
    struct grant *open = NULL;
    for (struct grant *grant = NULL; (grant = grant_next(call, grant));) {
        if (grant->request.kind != KIND_CONNECT || grant->request.port != request->port ||
            !streq(grant->request.host, request->host))
            continue;
        if (grant->state != GRANT_OPEN)
            return grant;
        open = grant;
    }
    return open;
}

static void ask(struct call *call, const struct request *request, const struct finding *finding,
                const struct net_route *route)
{
    struct question *question = judge_question(call, request, finding, &(struct strv){0});
    question->wording.summary = xasprintf("Connect to %s", question->subject.target);
    question->wording.at_risk =
        xstrdup(route->own_machine       ? "a service on your own machine"
                : call->local            ? "this name leads to your own machine or link"
                : route->private_address ? "a private address"
                                         : "");
    grant_ask(grant_new(call, &question->subject.request), call, question);
}

static bool allows_local(struct call *call, struct request request)
{
    struct fact_source source = judge_assessor(call);
    OWNED_FINDING finding = {0};
    request.facts |= FACT_LOCAL;
    assess_request(&source, &request, &finding);
    return finding.verdict == VERDICT_ALLOW;
}

static void connect_outside(struct call *call, int *sock, struct net_route *route)
{
    struct fact_source source = judge_assessor(call);
    struct request request = {KIND_CONNECT, .host = route->host, .port = route->port,
                              .facts = call->local ? FACT_LOCAL : 0};
    OWNED_FINDING finding = {0};
    assess_request(&source, &request, &finding);
    if (finding.verdict == VERDICT_ASK) {
        struct grant *grant = find_grant(call, &request);
        if (!grant)
            ask(call, &request, &finding, route);
        else if (grant_apply(grant, call))
            relay(call, fd_take(sock), route, true, grant->meter.ticket);
        return;
    }

    struct subject subject;
    subject_fill(&subject, call, &request, &finding);
    if (finding.verdict == VERDICT_DENY) {
        struct approvals *approvals = call->gate->config.approvals;
        approvals_log(approvals, &subject, DECISION_DENY, finding.by, true);
        judge_tell_rule(call, &request, &finding);
        call_reply_errno(call, EPERM);
        return;
    }
    call->unlogged = xcalloc(1, sizeof subject);
    *call->unlogged = subject;
    call->unlogged_by = finding.by;
    /* A literal address was judged as what it is. A name has yet to show where it leads. */
    bool local_ok = route->own_machine || route->private_address || allows_local(call, request);
    relay(call, fd_take(sock), route, local_ok, local_ok ? log_allowed(call) : 0);
}

void handle_connect(struct call *call)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_un local;
    } address = {0};
    int length = (int)call->notif.data.args[2], domain = 0;
    int number = (int)call->notif.data.args[0];
    OWNED_FD sock = number < 0 ? -1 : caller_fd(call->caller, number);
    int error = length < 0 || (size_t)length > sizeof address ? EINVAL : 0;
    if (sock < 0)
        error = number >= 0 && errno == EMFILE ? ENFILE : EBADF;
    if (!error)
        error = call_read(call, call->value, &address, (size_t)length);
    if (!error && getsockopt(sock, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) < 0)
        error = errno;
    if (error) {
        call_reply_errno(call, error);
        return;
    }

    struct net_route route = {.way = NET_INSIDE};
    if (domain == AF_INET || domain == AF_INET6)
        net_route(call->gate->config.net, sock, &address.any, (socklen_t)length, &route);
    if (route.way == NET_OUTSIDE && !call_is_live(call)) /* the address was read by pid */
        call_reply_errno(call, EPERM);
    else if (domain == AF_UNIX && address.local.sun_family == AF_UNIX && address.local.sun_path[0])
        connect_unix(call, &address.local, (socklen_t)length);
    else if (route.way == NET_OUTSIDE)
        connect_outside(call, &sock, &route);
    else if (route.way == NET_REFUSED)
        call_reply_errno(call, route.error);
    else
        call_continue_in_kernel(call);
}

/* Never refused: it is trapped only so that ports can be listed newest first. */
void handle_listen(struct call *call)
{
    OWNED_FD sock = (int)call->value < 0 ? -1 : caller_fd(call->caller, (int)call->value);
    if (sock >= 0)
        publish_note_listen(net_publisher(call->gate->config.net), sock);
    fd_drop(&sock);
    call_continue_in_kernel(call);
}
