#include "supervisor/git/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

bool wire_pack(const struct strv *words, struct buf *packet)
{
    for (size_t i = 0; i < words->count; i++)
        buf_add(packet, words->items[i], strlen(words->items[i]) + 1);
    return packet->len <= WIRE_BYTES_MAX;
}

bool wire_send(int socket, const struct buf *packet)
{
    return send(socket, packet->data, packet->len, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool wire_receive(int socket, struct strv *words)
{
    ssize_t size = TEMP_FAILURE_RETRY(recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC));
    if (size <= 0 || size > WIRE_BYTES_MAX)
        return false;
    OWNED char *packet = xcalloc((size_t)size, 1);
    if (recv(socket, packet, (size_t)size, 0) != size || packet[size - 1])
        return false;
    for (const char *at = packet; at < packet + size; at += strlen(at) + 1)
        strv_add(words, at);
    return true;
}
