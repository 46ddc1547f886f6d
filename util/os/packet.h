/* util/os/packet.h - send a list of words, with descriptors, as one packet of a unix socket. */
#pragma once

#include "util/strv.h"

enum {
    PACKET_BYTES_MAX = 128 << 10,
    PACKET_FDS_MAX = 3,
};

/* The words of a packet, and its descriptors, or -1 for those that it lacks. */
struct packet {
    struct strv words;
    int fds[PACKET_FDS_MAX];
};

void packet_free(struct packet *packet);
#define OWNED_PACKET(name)                                                                         \
    __attribute__((cleanup(packet_free))) struct packet name = {.fds = {-1, -1, -1}}

/* A list that borrows the given strings, for sending. */
#define WORDS(...)                                                                                 \
    (&(struct strv){(char **)(const char *[]){__VA_ARGS__},                                        \
                    COUNT(((const char *[]){__VA_ARGS__})), 0})

/* The descriptors stay open. Words past PACKET_BYTES_MAX are EMSGSIZE. */
bool packet_send(int socket, const struct strv *words, const int *fds, size_t fd_count);
/* Replaces what `packet` held. False at the end of the stream, and for a packet that is too long or
 * does not end in NUL. */
MUST_USE bool packet_receive(int socket, struct packet *packet);
/* Word number `index`, or "" past the last. */
const char *packet_word(const struct packet *packet, size_t index);
