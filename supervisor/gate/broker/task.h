/* supervisor/gate/broker/task.h - a call in the broker's hands, and the handler for each kind.
 * A handler has four steps: resolve the paths, ask the judge, keep a backup, and act. It may be run
 * again after a wait, so it changes nothing until the last step that can wait has passed. */
#pragma once

#include "supervisor/gate/broker/reply.h"
#include "supervisor/gate/call/fd_reserve.h"
#include "supervisor/gate/call/late_close.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/undo/journal_writer.h"

struct broker {
    struct context *context;
    struct judge *judge;
    struct fd_reserve fd_reserve;
    struct cpu_pin pin;
    struct late_close deleted;
    char *session; /* a copy of its name, because the journal outlives the approvals */
    struct journal_writer *journal;
    struct worker copy_worker;  /* makes the large copies for undo */
    struct copy_job *copy_jobs; /* those that the worker has */
    struct {
        uint64_t count, by_person;  /* how many have begun, and the last that was the person's */
        uint64_t own_changes;       /* calls in the agent's present burst of edits */
        uint64_t own_call;          /* the last of them, */
        int64_t own_ms;             /* and when it came */
        struct process_id in_shell; /* the command of the last step in `agentsup shell` */
    } steps;                        /* private to steps.c */
    struct unseen_write {
        struct file_id id;
        char *path; /* NULL if this one is free */
        ticket_t ticket;
    } unseen[16]; /* private to backup.c */
};

struct task {
    struct call call; /* first, so that a pointer to it is a pointer to the task */
    struct broker *broker;
    struct review *review;
    struct copy_job *copy_job; /* or NULL */
    struct file_id moved[2];   /* private to backup.c: the sides of a rename that it has kept */
    uint64_t signals;          /* for signals_interruption */

    bool has_run;
    int value;      /* what the call returns if it succeeds */
    bool has_reply; /* `reply` is to be sent without running the handler */
    reply_t reply;
};

reply_t handle_open(struct task *task);
reply_t handle_openat2(struct task *task);
reply_t handle_truncate(struct task *task);
reply_t handle_ftruncate(struct task *task);
reply_t handle_mkdir(struct task *task);
reply_t handle_mknod(struct task *task);
reply_t handle_symlink(struct task *task);
reply_t handle_link(struct task *task);
reply_t handle_unlink(struct task *task);
reply_t handle_rename(struct task *task);
reply_t handle_chmod(struct task *task);
reply_t handle_utimes(struct task *task);
reply_t handle_exec(struct task *task);
reply_t handle_connect(struct task *task);
reply_t handle_listen(struct task *task);
reply_t handle_umask(struct task *task);
reply_t handle_landlock(struct task *task);

/* A denial is EPERM, because after EACCES execvp would go on along PATH. */
static inline reply_t task_obey(const struct task *task, enum judgement judgement)
{
    if (judgement == JUDGE_ALLOW || judgement == JUDGE_WAIT)
        return judgement == JUDGE_ALLOW ? 0 : REPLY_WAIT;
    return review_status(task->review)->out_of_fds ? REPLY_OUT_OF_FDS : EPERM;
}

/* Resolves one of the call's two names. A path that the gate declines is left to the kernel. */
static inline reply_t task_resolve(struct task *task, size_t which, unsigned how,
                                   struct resolved_path *file)
{
    int error = resolve_path(&task->call, &task->call.names[which], how, 0, file);
    return error == WALK_DECLINED ? CONTINUE_GUARDED_BY_LANDLOCK : error;
}

/* Resolves a name that is to be added or removed. Only in a brokered zone is the result 0. */
static inline reply_t task_resolve_name(struct task *task, size_t which, struct resolved_path *file)
{
    reply_t reply = task_resolve(task, which,
                                 WALK_NAME | (task->call.type == CALL_LINK ? 0 : WALK_ALONE), file);
    return reply || resolved_is_brokered(file) ? reply : CONTINUE_GUARDED_BY_LANDLOCK;
}

static inline reply_t task_retry_soon(struct task *task)
{
    call_retry_soon(&task->call);
    return REPLY_WAIT;
}

/* Call this before creating anything. */
static inline reply_t task_adopt_umask(struct task *task)
{
    return callers_adopt_umask(&task->call.context->callers, task->call.caller) ? 0 : EPERM;
}
