/* supervisor/sandbox/enter/report.h - what set-up tells the supervisor, over a packet socket.
 * One report brings the descriptors, and the next says that the command is ready to execute.
 * The inner end closes on exec, so the command never holds it and every report is our own. */
#pragma once

#include "supervisor/net/inside.h"

/* The order of a report's descriptors. The pty's master, if there is one, comes last. */
enum {
    REPORT_LISTENER,
    REPORT_ROOT,
    REPORT_NET,
    REPORT_FDS_MAX = REPORT_NET + NET_INSIDE_MAX + 1
};

struct report {
    int status; /* 0: all is well so far; otherwise the exit status that `error` explains */
    struct err error;
    size_t fd_count;
    int fds[REPORT_FDS_MAX];
};

/* Makes no trapped call. */
bool report_send(int socket, const struct report *report);
/* False with errno 0 when set-up ended without a word. */
MUST_USE bool report_receive(int socket, int flags, struct report *report);
