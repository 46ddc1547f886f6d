/* supervisor/sandbox/enter/stages.h - from a new process in empty namespaces to the command.
 * Promises: the command is executed only after every stage has succeeded. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

struct launch {
    const struct plan *plan;
    uid_t host_uid;
    gid_t host_gid;
    int init_program;
    int reports, control; /* the inner ends */
};

/* Becomes pid 1, whose child becomes the command. A failure is reported, and ends both. */
_Noreturn void stages_run(const struct launch *launch);
