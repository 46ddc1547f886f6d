/* supervisor/net/door.h - connect a caller's socket to the relay, inside the namespace.
 * Runs in:  the network thread.
 * Promises: the only connection ever handed out is the one from the given socket. Whoever else
 *           finds a listener of ours is reset. */
#pragma once

#include "supervisor/net/addr.h"
#include "supervisor/net/loop.h"

struct door;

/* Borrows the sandbox's descriptors, which are indexed by enum slot. */
struct door *door_new(struct event_base *base, const int *slots);
void door_free(struct door *door);

/* Returns the relay's end, non-blocking, or -1 and errno. `sock` gets the address of `target` as
 * its peer, if that exists inside. With `settle`, it is left as after a blocking connect, else as
 * after EINPROGRESS. */
int door_join(struct door *door, int sock, const union addr *target, bool settle);
