/* supervisor/net/relay/dial.h - connect, on the host, to the first of several addresses that
 * answers. The attempts overlap, each with a head start on the next (RFC 8305).
 * Runs in:  the network thread. */
#pragma once

#include "supervisor/net/socket/addr.h"
#include "util/os/loop.h"

struct dial;

/* `sock` is connected and non-blocking, and the callee owns it. On failure it is -1, and `error` is
 * an errno. */
typedef void dial_fn(void *arg, int sock, int error);

/* Try each address with `port`. `done` is called later, once, unless the dial is cancelled
 * first. */
struct dial *dial_start(struct event_base *base, const union addr *addresses, size_t count,
                        uint16_t port, dial_fn *done, void *arg);
void dial_cancel(struct dial *dial);
