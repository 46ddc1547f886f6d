/* supervisor/gate/call/late_close.h - have deleted files and folders freed on another core.
 * This is only a matter of speed. Half of a delete is the freeing of the file's pages and blocks,
 * which the kernel does when the last descriptor is closed. The name goes at once. */
#pragma once

#include "supervisor/gate/call/resolve.h"
#include "supervisor/gate/call/worker.h"

/* Start from {0}, with the worker's name. */
struct late_close {
    struct worker worker;
    struct held_files *filling; /* or NULL */
    unsigned posted;            /* batches that the worker has */
    uint64_t deletes;           /* in a row */
};

/* Call this just before a delete. It holds the file open if that is one of a long run. */
void late_close_hold(struct late_close *late, struct context *context,
                     const struct resolved_path *file);
/* Give the worker what it does not have yet. Call this every few milliseconds. */
void late_close_flush(struct late_close *late, struct loop *loop);
/* Close that at once instead, and end the run. Call this for any call that is no delete. */
void late_close_end(struct late_close *late);
