#include "util/os/packet.h"

#include <sys/socket.h>

#include "util/fd.h"

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PACKET_FDS_MAX * sizeof(int))];
};

void packet_free(struct packet *packet)
{
    strv_free(&packet->words);
    for (size_t i = 0; i < PACKET_FDS_MAX; i++)
        fd_drop(&packet->fds[i]);
}

bool packet_send(int socket, const struct strv *words, const int *fds, size_t fd_count)
{
    OWNED_BUF bytes = {0};
    union control control = {.bytes = ""};
    for (size_t i = 0; i < words->count; i++)
        buf_add(&bytes, words->items[i], strlen(words->items[i]) + 1);
    struct msghdr message = {.msg_iov = &(struct iovec){bytes.data, bytes.len}, .msg_iovlen = 1};
    if (fd_count) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(fd_count * sizeof *fds),
                                          .cmsg_level = SOL_SOCKET,
                                          .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof *fds);
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
    }
    errno = EMSGSIZE;
    return bytes.len <= PACKET_BYTES_MAX &&
           TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

bool packet_receive(int socket, struct packet *packet)
{
    packet_free(packet);
    OWNED char *bytes = xcalloc(PACKET_BYTES_MAX, 1);
    union control control = {.bytes = ""};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, PACKET_BYTES_MAX},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = CMSG_LEN(sizeof packet->fds)};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (length >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(packet->fds, control.bytes + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
    if (length <= 0 || (message.msg_flags & MSG_TRUNC) || bytes[length - 1])
        return false;
    for (const char *word = bytes; word < bytes + length; word += strlen(word) + 1)
        strv_add(&packet->words, word);
    return true;
}

const char *packet_word(const struct packet *packet, size_t index)
{
    return index < packet->words.count ? packet->words.items[index] : "";
}
