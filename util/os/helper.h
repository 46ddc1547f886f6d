/* util/os/helper.h - find the programs that are installed with agentsup. */
#pragma once

#include "util/err.h"

/* An O_PATH descriptor for execveat, or -1. Looks beside the running program (a build tree), in
 * ../libexec/agentsup (a moved installation), then in the configured libexec folder. The
 * environment has no say. */
int helper_open(const char *name, struct err *e);
