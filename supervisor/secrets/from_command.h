/* supervisor/secrets/from_command.h - get a value from a command. No error holds any of its output.
 */
#pragma once

#include "supervisor/config/host_command.h"

#define MINT_BYTES_MOST ((size_t)64 << 10)
#define MINT_SECONDS_MOST 30

/* Blocks until the command ends, or is ended. */
MUST_USE bool mint_run(const struct hostcmd *command, struct buf *value, struct err *e);
/* Drop the white space around a value, and check that the rest can be a header's. */
MUST_USE bool mint_trim(struct buf *value, struct err *e);
