/* supervisor/sandbox/enter/report.h - what set-up tells the supervisor, over a packet socket.
 * The first report brings the descriptors, and the second says that set-up is complete. A failure
 * can take the place of either, or follow both if the command cannot be executed. The sandbox's end
 * closes on exec, so the command never holds it and cannot forge a report. */
#pragma once

#include "supervisor/net/inside.h"

/* The order of a report's descriptors. The pty's master, if there is one, comes last. */
enum {
    REPORT_LISTENER,
    REPORT_ROOT,
    REPORT_NET,
    REPORT_FDS_MAX = REPORT_NET + INSIDE_COUNT + 1
};

struct report {
    int status; /* 0: all is well so far; otherwise the exit status that `error` explains */
    struct err error;
    size_t fd_count;
    int fds[REPORT_FDS_MAX];
};

/* Makes no call that the seccomp filter traps, so it works before the gate has started. */
bool report_send(int socket, const struct report *report);
/* False with errno 0 when set-up ended without sending a report. */
MUST_USE bool report_receive(int socket, int flags, struct report *report);
