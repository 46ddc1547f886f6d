/* supervisor/net/dns/host_resolver.h - look names up on the host with getaddrinfo, in threads, so
 * that the event loop never waits. Requests for one name share a lookup, so a slow name takes one
 * thread however many wait for it.
 * Runs in:  the network thread, as do the callbacks. */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/mailbox.h"

#define HOST_RESOLVER_THREADS_MAX 64
#define HOST_RESOLVER_ADDRESSES_MAX 16

struct host_resolver;
struct host_resolver_request;

/* The addresses alternate between IPv6 and IPv4, and have no port. A `count` of 0 means failure,
 * and then `error` is an errno. */
typedef void host_resolver_fn(void *arg, const union addr *addresses, size_t count, int error);

/* Results arrive through `mailbox`, which the network thread must run. */
struct host_resolver *host_resolver_new(struct mailbox *mailbox);
/* Every request must have ended. getaddrinfo cannot be interrupted, so a busy thread is left to end
 * by itself, and posts nothing. Run the mailbox afterwards, to free the results in it. */
void host_resolver_free(struct host_resolver *resolver);

/* `done` is called later, once, unless the request is cancelled first. */
struct host_resolver_request *host_resolver_start(struct host_resolver *resolver, const char *name,
                                                  host_resolver_fn *done, void *arg);
void host_resolver_cancel(struct host_resolver_request *request);
