/* supervisor/gate/broker/copy_job.h - make one call's copy of a file, for undo.
 * The job stays in the task while the call waits, so that the copy is not made twice. */
#pragma once

#include "supervisor/gate/broker/task.h"

struct copy_job {
    struct statx st; /* of the file when it was copied */
    enum copy_rank rank;
    uint64_t number; /* of the copy; 0 if there is none */
    int error;       /* why there is none */
    bool noted;      /* the journal refers to the copy. The caller sets this */

    /* The rest is private to copy_job.c. */
    struct task *task;
    int folder, from;  /* the folder of copies, which is borrowed, and the open file */
    uint64_t reserved; /* the number for which room is taken, or 0 */
    uint64_t similar;  /* an earlier copy that may have the same content, or 0 */
    unsigned attempts;
    bool linked; /* the copy is a hard link to the file */
    struct copy_job *prev, *next;
};

/* Returns 0 with the result in task->copy_job, or REPLY_WAIT. */
MUST_USE reply_t copy_job_run(struct task *task, const struct resolved_path *file, enum op op,
                              enum copy_rank rank, uint64_t similar);
/* Ends the task's job, if it has one. A copy that is not noted is dropped. So is a hard link to a
 * file that `stays`, or the agent could still change its copy. */
void copy_job_end(struct task *task, bool stays);
