/* supervisor/net/dns/server.h - carry DNS queries and their replies over UDP and TCP. answer.h
 * makes the replies.
 * Runs in:  the network thread.
 * Promises: it opens no socket of its own, and so speaks only inside the sandbox's namespace. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "util/os/loop.h"

struct dns_server;

/* Borrows the sockets. */
struct dns_server *dns_server_new(struct event_base *base, struct address_map *map, int udp,
                                  int tcp);
void dns_server_free(struct dns_server *server);
