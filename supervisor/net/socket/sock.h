/* supervisor/net/socket/sock.h - short forms of socket system calls. */
#pragma once

#include "supervisor/net/socket/addr.h"

/* A non-blocking, close-on-exec socket, or -1 and errno. */
int sock_open(int family, int type, int protocol);
/* The same, bound to `address`, and listening if it is a stream. `reuse` sets SO_REUSEADDR. */
int sock_listen(int type, union addr address, bool reuse);
/* The socket's own address, as addr_from gives it. */
MUST_USE bool sock_name(int sock, union addr *out);
/* An option whose value is an int. sock_get returns -1 on failure, and sock_set ignores it. */
int sock_get(int sock, int level, int option);
void sock_set(int sock, int level, int option, int value);
/* Close the socket, if it is open, so that the peer sees a reset instead of an orderly end. */
void sock_reset(int *sock);
