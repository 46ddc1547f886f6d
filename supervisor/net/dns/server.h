/* supervisor/net/dns/server.h - the sandbox's resolver, over UDP and TCP.
 * Runs in:  the network thread.
 * Promises: it answers from the table of names alone, and sends nothing to the host's network. */
#pragma once

#include "supervisor/net/dns/address_map.h"
#include "supervisor/net/socket/loop.h"

struct stub;

/* Borrows the sockets. */
struct stub *stub_new(struct event_base *base, struct names *names, int udp, int tcp);
void stub_free(struct stub *stub);
