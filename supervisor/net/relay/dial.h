/* supervisor/net/relay/dial.h - connect on the host to the first of several addresses that answers.
 * Runs in: the network thread. Attempts overlap, each with a head start on the next (RFC 8305). */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/loop.h"

struct dial;

/* A connected, non-blocking socket that is now the callee's, or -1 and an errno. */
typedef void dial_fn(void *arg, int sock, int error);

/* `done` is called later, once, unless the dial is cancelled first. */
struct dial *dial_start(struct event_base *base, const union addr *addresses, size_t count,
                        dial_fn *done, void *arg);
void dial_cancel(struct dial *dial);
