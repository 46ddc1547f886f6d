/* supervisor/live/sharing.h - share a path with the running sandbox, at the person's request.
 * Runs in:  the main thread, which waits while the gate's thread checks and mounts. So the agent
 *           can move no folder above the mount point between the two.
 * Promises: what a start would refuse is refused, `hide` applies, and each share is logged. A
 *           gated tree never comes to lie where Landlock lets the agent write. */
#pragma once

#include "supervisor/gate/gate.h"

/* The caller fills in the first group, which outlives it. */
struct sharing {
    const struct project *project;
    const struct settings *settings;
    const struct sandbox_secrets *secrets;
    const struct sandbox *sandbox;
    struct approvals *approvals;
    struct gate *gate;
    /* Keep these paths hidden from now on. */
    void (*hidden)(void *arg, const struct strv *paths);
    void *arg;

    struct sandbox_spec spec;
    struct plan now; /* the sandbox as it is, from the first request on */
    size_t count;
    struct strv copies; /* in the store */
};

/* A share_fn, whose `arg` is the struct sharing. */
bool sharing_share(void *arg, const struct share_request *request, struct err *e);
/* Whether the path is that of one regular file that is not seen inside, lies in no dot folder and
 * does not look secret. */
bool sharing_may_copy(struct sharing *sharing, const char *path);
void sharing_free(struct sharing *sharing);
