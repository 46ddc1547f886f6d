/* supervisor/net/dns/host_resolver.h - the host's getaddrinfo, off the loop.
 * Runs in: the network thread, as do the callbacks. Requests for one name share one lookup, so a
 *          slow name takes one of the HOST_RESOLVER_THREADS_MAX threads, however many wait for it.
 */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/mailbox.h"

#define HOST_RESOLVER_THREADS_MAX 64
#define HOST_RESOLVER_ADDRESSES_MAX 16

struct host_resolver;
struct host_resolver_request;

/* The addresses alternate between the families and have no port. None means failure, and then
 * `error` is an errno. */
typedef void host_resolver_fn(void *arg, const union addr *addresses, size_t count, int error);

/* Results arrive through `box`. */
struct host_resolver *host_resolver_new(struct mailbox *mailbox);
/* Every wait must have ended. Threads that are still busy are left to end alone, and post no more.
 * Run the mailbox afterwards. */
void host_resolver_free(struct host_resolver *resolver);

/* `done` is called later, once, unless the wait is cancelled first. */
struct host_resolver_request *host_resolver_start(struct host_resolver *resolver, const char *name,
                                                  host_resolver_fn *done, void *arg);
void host_resolver_cancel(struct host_resolver_request *request);
