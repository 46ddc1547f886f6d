/* supervisor/secrets/keys_launch.h - start agentsup-keys. It runs on the host, but its
 * listening socket is on the sandbox's loopback. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* What wire.h calls KEYS_LISTENER_FD and those after it; -1 for one that is not needed. */
struct keys_sockets {
    int listener, calls, clients, gh;
};

/* Returns the socket on which the helper reports, or -1. It does not wait for the helper, since
 * connections queue until that is ready. `config` holds the keys, and is passed in a memfd so that
 * they appear in no argument or file. */
int keys_launch(const struct keys_sockets *sockets, const char *config, pid_t *pid, struct err *e);
