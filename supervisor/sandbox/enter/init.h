/* supervisor/sandbox/enter/init.h - how pid 1 is started and spoken to.
 *     agentsup-init PID
 * PID is its child, the command, which leads a process group. */
#pragma once

#include "util/status.h"

#define INIT_PROGRAM "agentsup-init"

enum {
    /* A packet socket to the supervisor, with one byte in each packet. Pid 1 receives signals to
     * forward. It sends each signal that stopped PID, and echoes SIGCONT. A 0 comes with the
     * channel of a new shell: see shell.h. */
    INIT_CONTROL_FD = 3,
    /* A pipe. The command waits for one byte, which pid 1 writes once it is no longer dumpable. */
    INIT_READY_FD = 4,
};
