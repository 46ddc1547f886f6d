/* supervisor/net/dns/host_resolver.h - the host's getaddrinfo, off the loop.
 * Runs in: the network thread, as do the callbacks. Requests for one name share one lookup, so a
 *          slow name takes one of the LOOKUP_THREADS_MAX threads, however many wait for it. */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/mailbox.h"

#define LOOKUP_THREADS_MAX 64
#define LOOKUP_ADDRESSES_MAX 16

struct lookups;
struct lookup_wait;

/* The addresses alternate between the families and have no port. None means failure, and then
 * `error` is an errno. */
typedef void lookup_fn(void *arg, const union addr *addresses, size_t count, int error);

/* Results arrive through `box`. */
struct lookups *lookups_new(struct mailbox *box);
/* Every wait must have ended. Threads that are still busy are left to end alone, and post no more.
 * Run the mailbox afterwards. */
void lookups_free(struct lookups *lookups);

/* `done` is called later, once, unless the wait is cancelled first. */
struct lookup_wait *lookup_start(struct lookups *lookups, const char *name, lookup_fn *done,
                                 void *arg);
void lookup_cancel(struct lookup_wait *wait);
