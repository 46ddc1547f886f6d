/* supervisor/gate/call/fd_reserve.h - handle no call without descriptors to spare.
 * Handling a call opens the file, its folders, git's ignore files and the copy for undo. If one of
 * those failed halfway, a rule could miss a name, or a file could change with no copy kept. */
#pragma once

#include "supervisor/gate/call/context.h"

/* Start from {0}. */
struct fd_reserve {
    uint64_t limit; /* RLIMIT_NOFILE when it was last read */
    bool tight;     /* few are left, so they have to be counted for each call */
    int unchecked;  /* this many calls of a burst need no look */
    int64_t told_ms;
};

/* Whether there is room to handle a call. One that has waited for an answer needs only half as
 * much: waiting calls may be what fills the table, and their answers must still take effect. */
bool fd_reserve_has_room(struct fd_reserve *reserve, struct context *context, bool has_waited);
/* Tells the person why calls fail and how to mend it, at most once a minute. */
void fd_reserve_explain(struct fd_reserve *reserve, struct context *context);
