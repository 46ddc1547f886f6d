/* util/os/helper.h - find the programs that are installed with agentsup. */
#pragma once

#include "util/err.h"

/* Returns an O_PATH descriptor for execveat, or -1. Looks beside the running program (a build
 * tree), in ../libexec/agentsup (a moved installation), then in the configured libexec folder. No
 * environment variable is read, so none can put another program in a helper's place. */
int helper_open(const char *name, struct err *e);
