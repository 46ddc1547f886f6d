/* supervisor/gate/call/fd_reserve.h - judge no call without descriptors to spare.
 * Judging opens the file, its folders, git's ignore files and the undo copy. Were any of that to
 * fail half way, a rule could miss a name or a file could change with no copy kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct call;

struct fd_reserve {
    uint64_t limit; /* RLIMIT_NOFILE at the last look */
    bool tight;
    int64_t told_ms;
};

/* False when there is no room: then the call has been refused. */
bool fd_reserve_admit(struct call *call);
/* Fail the call with ENFILE, and say why. */
void fd_reserve_refuse(struct call *call);
