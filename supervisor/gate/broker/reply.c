#include "supervisor/gate/broker/reply.h"

#include <fcntl.h>
#include <unistd.h>

void reply_send(const struct call *call, reply_t reply, int value)
{
    struct seccomp_notif_resp response = {.id = call->notif.id};
    if (reply == 0)
        response.val = value;
    else if (reply >= CONTINUE_GUARDED_BY_LANDLOCK && reply <= CONTINUE_UNGUARDED_UNIX_SOCKET)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = reply > 0 ? -reply : -EPERM;
    /* Any other failure means that the caller has died, and needs no answer. */
    errno = 0;
    while (seccomp_notify_respond(call->listener, &response) < 0 && errno == EINTR)
        errno = 0;
}

/* libseccomp has no function for this ioctl. SECCOMP_ADDFD_FLAG_SEND would save the separate reply,
 * but if the supervisor is stopped or frozen while that waits, a kernel may count the call as
 * answered and drop the descriptor, so that the open returns 0. */
int reply_add_fd(const struct call *call, struct cpu_pin *pin, int fd, bool cloexec, int *number)
{
    struct seccomp_notif_addfd add = {
        .id = call->notif.id, .srcfd = (unsigned)fd, .newfd_flags = cloexec ? O_CLOEXEC : 0};
    cpu_pin_begin(pin, (pid_t)call->notif.pid);
    *number = (int)TEMP_FAILURE_RETRY(ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add));
    cpu_pin_free_caller(pin);
    if (!call->context->loop.burst)
        cpu_pin_free_gate(pin);
    return *number < 0 ? errno : 0;
}
