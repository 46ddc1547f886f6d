/* supervisor/secrets/from_command.h - get a value from a command. No error holds any of its output.
 */
#pragma once

#include "supervisor/config/host_command.h"

#define FROM_COMMAND_BYTES_MAX ((size_t)64 << 10)
#define FROM_COMMAND_SECONDS_MAX 30

/* Blocks until the command ends, or is ended. */
MUST_USE bool from_command_run(const struct host_command *command, struct buf *value,
                               struct err *e);
/* Drop the white space around a value, and check that the rest can be a header's. */
MUST_USE bool from_command_trim(struct buf *value, struct err *e);
