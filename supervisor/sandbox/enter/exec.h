/* supervisor/sandbox/enter/exec.h - the last steps to a running command, which the agent and the
 * person's shell share: its pty, its seccomp filter, and the search of PATH.
 * Runs in:  the sandbox, with no capabilities. */
#pragma once

#include <linux/filter.h>
#include <sys/ioctl.h>

#include "util/err.h"

/* Open a pty of the sandbox's, as the controlling terminal of the caller's new session. */
MUST_USE bool exec_open_pty(const struct winsize *size, int *master, int *terminal, struct err *e);
/* Start a process group, in the foreground of `terminal` unless that is -1. Sets errno. */
MUST_USE bool exec_become_foreground(int terminal);
/* Returns the filter's listener, or -1 and errno. */
int exec_load_filter(const struct sock_fprog *filter);
/* Execute the command as a shell would. It gets `variables` and no others. Returns only on failure,
 * with a shell's exit status for that failure (126 or 127). */
int exec_command(char **argv, char **variables, struct err *e);
