/* supervisor/secrets/from_command.h - get a secret's value by running a command on the host.
 * Promises: no error holds any of the command's output. */
#pragma once

#include "supervisor/config/host_command.h"

#define FROM_COMMAND_BYTES_MAX ((size_t)64 << 10)
#define FROM_COMMAND_SECONDS_MAX 30

/* Blocks until the command ends. It is killed if it passes either limit above. */
MUST_USE bool from_command_run(const struct host_command *command, struct buf *value,
                               struct err *e);
/* Drop the white space around a key, and check that the rest can be sent in an HTTP header. */
MUST_USE bool from_command_trim(struct buf *value, struct err *e);
