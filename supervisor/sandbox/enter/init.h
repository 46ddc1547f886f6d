/* supervisor/sandbox/enter/init.h - how pid 1 is started and spoken to.
 *     agentsup-init PID [report-stops]
 * PID is its child, the command, which leads a process group. */
#pragma once

#define INIT_PROGRAM "agentsup-init"
#define INIT_REPORT_STOPS "report-stops"

enum {
    /* A packet socket, one byte a packet. In: a signal to pass on. Out: one that stopped PID. */
    INIT_CONTROL_FD = 3,
    /* A pipe. The command waits for one byte, which says that pid 1 is sealed. */
    INIT_READY_FD = 4,
    INIT_FAILED = 125,
};
