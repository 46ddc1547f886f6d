/* supervisor/secrets/keys_launch.h - start agentsup-keys on the host, serving the sandbox's
 * loopback. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* Does not wait for it: connections queue until it is ready. Returns the channel, or -1. */
int keys_launch(const struct sandbox *sandbox, const char *config, pid_t *pid, struct err *e);
