#include "supervisor/gate/broker/broker.h"

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/copy_job.h"
#include "util/fd.h"

static reply_t (*const handlers[])(struct task *task) = {
    [CALL_OPEN] = handle_open,         [CALL_OPENAT2] = handle_openat2,
    [CALL_TRUNCATE] = handle_truncate, [CALL_FTRUNCATE] = handle_ftruncate,
    [CALL_MKDIR] = handle_mkdir,       [CALL_MKNOD] = handle_mknod,
    [CALL_SYMLINK] = handle_symlink,   [CALL_LINK] = handle_link,
    [CALL_UNLINK] = handle_unlink,     [CALL_RENAME] = handle_rename,
    [CALL_CHMOD] = handle_chmod,       [CALL_FCHMOD] = handle_chmod,
    [CALL_EXEC] = handle_exec,         [CALL_CONNECT] = handle_connect,
    [CALL_LISTEN] = handle_listen,     [CALL_UMASK] = handle_umask,
    [CALL_LANDLOCK] = handle_landlock, [CALL_UTIMES] = handle_utimes,
};

/* A handler runs only with descriptors to spare, and for a caller that is known. The call is
 * checked to be live after the caller and the paths have been read by pid, so they are not a
 * stranger's. For a new call, a pidfd from before it that is still live shows the same. */
static reply_t handle(struct task *task)
{
    struct call *call = &task->call;
    if (!fd_reserve_has_room(&task->broker->fd_reserve, call->context,
                             review_status(task->review)->has_waited))
        return REPLY_OUT_OF_FDS;
    call->caller = callers_get(&call->context->callers, (pid_t)call->notif.pid);
    if (!call->caller)
        return fd_ran_out(errno) ? REPLY_OUT_OF_FDS : EPERM;
    bool live = (call->caller->was_cached && !task->has_run) || call_is_live(call);
    task->has_run = true;
    reply_t reply = live ? handlers[call->type](task) : EPERM;
    call->caller = NULL;
    return reply;
}

static reply_t reply_without_fds(struct task *task)
{
    struct context *context = task->call.context;
    /* No program expects these to fail. With the cache emptied, no stale umask can be used. */
    if (task->call.type == CALL_UMASK || task->call.type == CALL_LISTEN) {
        callers_forget(&context->callers, 0);
        return CONTINUE_GRANTS_NOTHING;
    }
    fd_reserve_explain(&task->broker->fd_reserve, context);
    return ENFILE;
}

/* Every call ends here, with one reply, unless its caller is dead. */
static void run(struct call *call)
{
    struct task *task = (struct task *)call;
    bool dead = call->gone || call->context->loop.stopping;
    reply_t reply = task->has_reply ? task->reply : dead ? ESRCH : handle(task);
    if (reply == REPLY_WAIT)
        return;
    if (reply == REPLY_OUT_OF_FDS)
        reply = reply_without_fds(task);
    copy_job_end(task, reply > 0);
    if (!dead)
        reply_send(call, reply, task->value);
    review_free(task->review);
    free(call->names[0].path);
    free(call->names[1].path);
    free(task);
}

void broker_begin(struct broker *broker, const struct call *call, int error)
{
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){*call, broker, .has_reply = error != 0, .reply = error};
    if (call->type != CALL_UNLINK)
        late_close_end(&broker->deleted);
    task->call.run = run;
    task->review = review_new(broker->judge, &task->call);
    run(&task->call);
}

void broker_set_burst(struct broker *broker, bool burst)
{
    broker->context->loop.burst = burst;
    journal_writer_set_burst(broker->journal, burst);
    if (burst)
        return;
    broker->fd_reserve.unchecked = 0;
    late_close_end(&broker->deleted);
    folder_cache_clear(&broker->context->folders);
    cpu_pin_free_gate(&broker->pin);
}

static void on_closed(void *broker, const struct file_state *file)
{
    backup_closed(broker, file);
}

static void on_written(void *broker)
{
    const struct observer *observer = ((struct broker *)broker)->context->observer;
    observer->changed(observer->arg);
}

void broker_init(struct broker *broker, struct context *context)
{
    *broker = (struct broker){context, judge_new(context), .deleted.worker.name = "close worker",
                              .copy_worker.name = "copy worker",
                              .session = xstrdup(approvals_session(context->approvals))};
    broker->journal = journal_writer_new(&(struct journal_writer_config){
        context->project->state_dir, broker->session, policy_settings(context->policy)->undo_bytes,
        on_closed, broker, context->project->workspace, on_written});
}

void broker_free(struct broker *broker)
{
    journal_writer_free(broker->journal);
    judge_free(broker->judge);
    free(broker->session);
    for (size_t i = 0; i < COUNT(broker->unseen); i++)
        free(broker->unseen[i].path);
}
