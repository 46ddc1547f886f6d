/* supervisor/gate/broker/connect.c - hand the connections that the judge allows to the relay.
 * The relay gets the caller's socket and the broker's copy of the address. A connect that is left
 * to the kernel stays inside the sandbox's network namespace, whatever its address has become. */
#include <fcntl.h>
#include <sys/un.h>

#include "supervisor/gate/broker/task.h"
#include "util/fd.h"
#include "util/os/landlock.h"
#include "util/path.h"

#define SOCKET_LIST_MAX (16U << 20)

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

/* A socket file in a tree that the host shares may lead to a server of the host's. From ABI 9
 * Landlock refuses those. Before that, only this comparison of names does, and it also refuses a
 * server inside that bound its socket under one name and renamed it. */
static reply_t connect_unix(const struct call *call, const struct sockaddr_un *address,
                            size_t length)
{
    if (landlock_abi() >= LANDLOCK_ABI_SOCKETS)
        return CONTINUE_GUARDED_BY_LANDLOCK;
    OWNED char *path = xstrndup(address->sun_path, length - offsetof(struct sockaddr_un, sun_path));
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = resolve_path(call, &(struct call_name){AT_FDCWD, path}, WALK_FOLLOW, 0, &file);
    if (error)
        return error == WALK_DECLINED ? EACCES : error;
    const struct entry *planned = plan_find(&call->context->sandbox->plan, file.path);
    bool shared = resolved_is(&file, S_IFSOCK) && !(planned && planned->kind == ENTRY_SOCKET) &&
                  (file.zone == ZONE_GATED || file.zone == ZONE_NONE);
    return shared && !is_bound_inside(call, path_base(file.path)) ? EACCES
                                                                  : CONTINUE_UNGUARDED_UNIX_SOCKET;
}

static void on_attempt_ended(void *arg)
{
    struct task *task = arg;
    task->has_reply = !judge_connect_ended(task->review, task->reply);
    if (task->reply < 0)
        task->reply = EPERM;
    task->call.run(&task->call);
}

/* On the relay's thread. The gate does not touch the task until the message arrives. */
static void on_relay_done(void *arg, int result)
{
    struct task *task = arg;
    task->reply = result;
    mailbox_post(task->call.context->loop.mailbox, on_attempt_ended, task);
}

static reply_t connect_outside(struct task *task, int *sock, const struct net_route *route)
{
    if (!call_is_live(&task->call)) /* the address was read by pid */
        return EPERM;
    struct connect_terms terms;
    reply_t reply = task_obey(task, judge_connect(task->review, route, &terms));
    if (reply)
        return reply;
    net_connect(task->call.context->net, fd_take(sock), route, terms.local_ok, terms.observer,
                on_relay_done, task);
    return REPLY_WAIT;
}

reply_t handle_connect(struct task *task)
{
    const struct call *call = &task->call;
    union {
        struct sockaddr_storage any;
        struct sockaddr_un local;
    } address = {0};
    int number = (int)call->notif.data.args[0], length = (int)call->notif.data.args[2], domain = 0;
    OWNED_FD sock = number < 0 ? -1 : caller_fd(call->caller, number);
    if (sock < 0)
        return number >= 0 && errno == EMFILE ? ENFILE : EBADF;
    if (length < 0 || (size_t)length > sizeof address)
        return EINVAL;
    int error = call_read(call, call->value, &address, (size_t)length);
    if (error || getsockopt(sock, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) < 0)
        return error ? error : errno;

    if (domain == AF_UNIX && address.local.sun_family == AF_UNIX && address.local.sun_path[0])
        return connect_unix(call, &address.local, (size_t)length);
    struct net_route route = {.way = NET_INSIDE};
    if (domain == AF_INET || domain == AF_INET6)
        net_route(call->context->net, sock, &address.any, (socklen_t)length, &route);
    if (route.way == NET_OUTSIDE)
        return connect_outside(task, &sock, &route);
    return route.way == NET_REFUSED ? route.error : CONTINUE_GUARDED_BY_NETWORK_NAMESPACE;
}
