/* supervisor/sandbox/enter/stages.h - the ordered stages from a new process in empty namespaces
 * to the confined command. The order is at the end of stages.c.
 * Runs in:  the new namespaces, at first with all their capabilities and the host's files in view.
 * Trusts:   the plan. No code of the agent's runs before the last stage has succeeded.
 * Promises: the command is not root, has no capabilities and cannot gain any, inherits no
 *           descriptor but its three streams, and is under Landlock and seccomp from its first
 *           instruction. If any stage fails, the command is not executed. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

struct launch {
    const struct plan *plan;
    uid_t host_uid;
    gid_t host_gid;
    int init_program;     /* an O_PATH descriptor of agentsup-init */
    int reports, control; /* the sandbox's ends of the sockets of report.h and init.h */
};

/* The caller becomes pid 1, and its child becomes the command. A failure is reported to the
 * supervisor, and ends both. */
_Noreturn void stages_run(const struct launch *launch);
