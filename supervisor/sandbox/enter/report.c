#include "supervisor/sandbox/enter/report.h"

#include <sys/socket.h>

#include "util/fd.h"

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(REPORT_FDS_MAX * sizeof(int))];
};

bool report_send(int socket, const struct report *report)
{
    union control control = {0};
    struct iovec body = {(void *)report, sizeof *report};
    size_t bytes = report->fd_count * sizeof(int); /* the kernel accepts an empty list */
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(bytes);
    memcpy(control.space + CMSG_LEN(0), report->fds, bytes);
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(bytes);
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

bool report_receive(int socket, int flags, struct report *report)
{
    union control control = {0};
    struct iovec body = {report, sizeof *report};
    struct msghdr message = {
        .msg_iov = &body,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    if (got != sizeof *report) {
        errno = got < 0 ? errno : 0;
        return false;
    }
    size_t count = 0;
    if (CMSG_FIRSTHDR(&message))
        count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(report->fds, control.space + CMSG_LEN(0), count * sizeof(int));
    if (count == report->fd_count)
        return true;
    /* The kernel drops the descriptors that do not fit under the receiver's limit. */
    while (count > 0)
        close(report->fds[--count]);
    errno = EMFILE;
    return false;
}
