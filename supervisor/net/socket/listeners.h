/* supervisor/net/socket/listeners.h - would a TCP connect find a listener? Any thread.
 * It asks the kernel's tables, by sock_diag or else /proc, and so never touches the service. */
#pragma once

#include "supervisor/net/socket/addr.h"

struct listeners;

/* Borrows the sandbox's descriptors, which are indexed by enum inside_fd. */
struct listeners *listeners_new(const int *inside_fds);
void listeners_free(struct listeners *listeners);

bool listeners_inside(struct listeners *listeners, const union addr *address);
bool listeners_on_host(struct listeners *listeners, const union addr *address);
