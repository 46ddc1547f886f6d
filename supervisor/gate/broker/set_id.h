/* supervisor/gate/broker/set_id.h - broker changes of mode.
 * Promises: the agent leaves no setuid or setgid file in a gated tree. The sandbox ignores those
 *           bits, but the host would not. */
#pragma once

#include "supervisor/gate/call/resolve.h"

/* What a file that is no folder may have of `mode`. */
mode_t chmod_permitted(struct call *call, const struct resolved_path *file, mode_t mode);
/* `fd` is about to be issued for writing. False when the call has been refused. */
MUST_USE bool chmod_before_write(struct call *call, const struct resolved_path *file, int fd,
                                 int flags);
