#include "supervisor/git/wire.h"

#include <errno.h>
#include <sys/param.h>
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

bool wire_send_raw(int socket, const struct buf *bytes)
{
    for (size_t at = 0; at < bytes->len; at += WIRE_BYTES_MAX) {
        size_t count = MIN(bytes->len - at, WIRE_BYTES_MAX);
        if (TEMP_FAILURE_RETRY(send(socket, bytes->data + at, count, MSG_NOSIGNAL)) < 0)
            return false;
    }
    return true;
}

bool wire_receive_raw(int socket, size_t count, struct buf *bytes)
{
    if (count > WIRE_RAW_MAX)
        return false;
    buf_free(bytes);
    *bytes = (struct buf){xcalloc(count + 1, 1), count, count + 1};
    for (size_t at = 0; at < count; at += WIRE_BYTES_MAX) {
        size_t wanted = MIN(count - at, WIRE_BYTES_MAX);
        if (TEMP_FAILURE_RETRY(recv(socket, bytes->data + at, wanted, 0)) != (ssize_t)wanted)
            return false;
    }
    return true;
}
