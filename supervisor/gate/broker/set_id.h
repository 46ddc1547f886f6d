/* supervisor/gate/broker/set_id.h - let the agent leave no setuid or setgid file in a gated tree.
 * The sandbox's mounts ignore those bits, but the host's do not. They are dropped and not refused,
 * because tar, cp and editors copy them without meaning anything by it. */
#pragma once

#include "supervisor/gate/call/resolve.h"

/* What is left of `mode` for a file that is not a folder. */
mode_t set_id_drop(struct context *context, const struct resolved_path *file, mode_t mode);
/* Drops the bits before `fd` is issued for writing. Returns 0, or the errno for the open. */
MUST_USE int set_id_before_write(struct context *context, const struct resolved_path *file, int fd,
                                 int flags);
