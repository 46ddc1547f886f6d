#include "supervisor/secrets/helper/calls.h"

#include <poll.h>
#include <sys/socket.h>

#include "supervisor/secrets/wire.h"
#include "util/fd.h"

pid_t calls_peer_of(int connection)
{
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

int calls_open(const struct asker *asker, const char *verb, const struct strv *words,
               struct packet *reply)
{
    int ends[2] = {-1, -1};
    bool made = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    OWNED_FD ours = ends[0];
    OWNED_STRV all = {0};
    strv_extend(&all, WORDS(verb, fd_name(asker->pid).text, asker->cwd ? asker->cwd : ""));
    strv_extend(&all, words);
    bool sent = made && packet_send(ours, &all, NULL, 0) &&
                packet_send(KEYS_CALLS_FD, WORDS("call"), &ends[1], 1);
    fd_drop(&ends[1]);
    struct pollfd fds[] = {{ours, POLLIN, 0}, {asker->connection, POLLRDHUP, 0}};
    if (!sent || fd_poll(fds, COUNT(fds), -1) <= 0 || !fds[0].revents ||
        !packet_receive(ours, reply)) {
        packet_free(reply);
        strv_extend(&reply->words,
                    WORDS("no", "the request is too large, or too many wait at once"));
    }
    return streq(packet_word(reply, 0), "ok") ? fd_take(&ours) : -1;
}

bool calls_make(const struct asker *asker, const char *verb, const struct strv *words,
                struct packet *reply)
{
    OWNED_FD call = calls_open(asker, verb, words, reply);
    return call >= 0;
}
