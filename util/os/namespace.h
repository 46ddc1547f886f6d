/* util/os/namespace.h - do a little work in the namespaces of another process. */
#pragma once

#include "util/base.h"

/* Calls `work` in the `namespaces` (CLONE_NEW flags) of the process `pidfd`, and waits for it.
 * A process with threads cannot join a user namespace, so `work` runs in a short-lived child. The
 * child shares the caller's descriptors but not its memory, and sends no SIGCHLD. It may only make
 * system calls, since another thread may have held a lock of libc's when it was cloned.
 * False with errno set: that of `work`, or ESRCH when the process has ended. */
MUST_USE bool namespace_run(int pidfd, int namespaces, bool (*work)(const void *arg),
                            const void *arg);
