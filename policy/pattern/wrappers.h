/* policy/pattern/wrappers.h - find the command that a model wrote, in what its agent runs.
 * This is for showing only. The agent chooses the whole command line, so whoever shows the result
 * must also name the real program. */
#pragma once

#include "util/strv.h"

/* The script of a `sh -c`, less any wrapper that an agent is known to put around it; or else the
 * quoted words. It is not escaped. The caller frees it. */
char *wrappers_remove(const struct strv *argv);
/* The quoted words, with a known wrapper left out, as in "bash -c … 'make test'". It is escaped. */
char *wrappers_show(const struct strv *argv);
/* Whether a program of this name is a coding agent. */
bool wrappers_is_agent(const char *program);
bool wrappers_is_shell(const char *program);
