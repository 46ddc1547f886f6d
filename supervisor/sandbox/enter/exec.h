/* supervisor/sandbox/enter/exec.h - find the command on PATH and execute it, as a shell would.
 * Runs in:  the command's process, once it is fully confined. */
#pragma once

#include "util/err.h"

/* The command gets `variables` and no others. Returns only on failure, with a shell's exit status
 * for that failure (126 or 127). */
int exec_command(char **argv, char **variables, struct err *e);
