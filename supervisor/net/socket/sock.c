#include "supervisor/net/socket/sock.h"

#include "util/fd.h"

int sock_open(int family, int type, int protocol)
{
    return socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
}

int sock_listen(int type, union addr address, bool reuse)
{
    OWNED_FD sock = sock_open(address.any.sa_family, type, 0);
    if (sock >= 0 && reuse)
        sock_set(sock, SOL_SOCKET, SO_REUSEADDR, 1);
    if (sock < 0 || bind(sock, &address.any, addr_length(&address)) < 0 ||
        (type == SOCK_STREAM && listen(sock, SOMAXCONN) < 0))
        return -1;
    return fd_take(&sock);
}

bool sock_name(int sock, union addr *out)
{
    union addr raw = {.v6 = {0}};
    socklen_t length = sizeof raw;
    if (getsockname(sock, &raw.any, &length) < 0)
        return false;
    *out = addr_from(&raw);
    return true;
}

int sock_get(int sock, int level, int option)
{
    int value = 0;
    socklen_t length = sizeof value;
    return getsockopt(sock, level, option, &value, &length) < 0 ? -1 : value;
}

void sock_set(int sock, int level, int option, int value)
{
    setsockopt(sock, level, option, &value, sizeof value);
}

void sock_reset(int *sock)
{
    struct linger at_once = {.l_onoff = 1};
    if (*sock >= 0)
        setsockopt(*sock, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    fd_drop(sock);
}
