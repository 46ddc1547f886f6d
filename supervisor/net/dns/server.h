/* supervisor/net/dns/server.h - the sandbox's resolver, over UDP and TCP.
 * Runs in:  the network thread.
 * Promises: it answers from the table of names alone, and sends nothing to the host's network. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "util/os/loop.h"

struct dns_server;

/* Borrows the sockets. */
struct dns_server *dns_server_new(struct event_base *base, struct address_map *map, int udp,
                                  int tcp);
void dns_server_free(struct dns_server *server);
