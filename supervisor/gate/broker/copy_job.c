#include "supervisor/gate/broker/copy_job.h"

#include <fcntl.h>
#include <utlist.h>

#include "util/fd.h"

#define INLINE_COPY_MAX (256U << 10) /* a larger file is copied on a worker */
#define ATTEMPTS_MAX 3               /* at a file that keeps changing while it is copied */

static uint64_t room_for(const struct statx *st)
{
    return st->stx_blocks * 512 < st->stx_size ? st->stx_blocks * 512 : st->stx_size;
}

static struct copy_quota *quota_of(const struct copy_job *job)
{
    return journal_writer_quota(job->task->broker->journal);
}

void copy_job_end(struct task *task, bool stays)
{
    OWNED struct copy_job *job = TAKE(task->copy_job);
    if (!job)
        return;
    fd_drop(&job->from);
    if (job->reserved && (!job->noted || (job->linked && stays))) {
        copy_drop(job->folder, job->reserved);
        copy_quota_give_back(quota_of(job), room_for(&job->st));
    } else if (job->reserved && job->rank == COPY_VERSION) {
        copy_quota_add_version(quota_of(job), job->reserved, room_for(&job->st));
    }
}

/* Any thread. */
static void copy_now(void *arg)
{
    struct copy_job *job = arg;
    OWNED_FD similar = job->similar ? copy_open(job->folder, job->similar) : -1;
    if (similar >= 0 && copy_is_same(similar, job->from))
        job->number = job->similar;
    else if (copy_make(job->folder, job->reserved, job->from))
        job->number = job->reserved;
    else
        job->error = errno;
}

static void conclude(struct copy_job *job)
{
    fd_drop(&job->from);
    if (job->number == job->reserved)
        return;
    copy_quota_give_back(quota_of(job), room_for(&job->st));
    job->reserved = 0;
}

static void on_copied(void *arg)
{
    struct copy_job *job = arg;
    DL_DELETE(job->task->broker->copy_jobs, job);
    conclude(job);
    job->task->call.run(&job->task->call);
}

/* A hard link will do for a file that is losing its last name. With another name or an open
 * descriptor left, the content could still change, and its holder would see that it has not gone.
 * A file that cannot be read can be kept in no other way. */
static bool may_link(const struct copy_job *job)
{
    if (job->st.stx_nlink != 1 || job->error)
        return job->st.stx_nlink == 1 && job->error == EACCES;
    return fd_could_lease(job->from, F_WRLCK);
}

static reply_t start(struct copy_job *job, const struct resolved_path *file, enum op op)
{
    struct broker *broker = job->task->broker;
    job->reserved =
        journal_writer_reserve(broker->journal, job->rank, room_for(&job->st), &job->folder);
    if (!job->reserved) {
        job->error = errno;
        return 0;
    }
    struct file_id id = file_state_of(&file->st).id;
    job->from = resolved_open(file, O_RDONLY | O_NONBLOCK);
    job->error = job->from < 0 ? errno : 0;
    job->linked =
        op == OP_REMOVE && may_link(job) && copy_link(job->folder, job->reserved, file->path, &id);
    if (job->linked) {
        job->number = job->reserved;
        job->error = 0;
    } else if (!job->error && job->st.stx_size > INLINE_COPY_MAX &&
               worker_post(&job->task->call.context->loop, &broker->copy_worker, copy_now,
                           on_copied, job)) {
        DL_APPEND(broker->copy_jobs, job);
        return REPLY_WAIT;
    } else if (!job->error) {
        copy_now(job);
    }
    conclude(job);
    return 0;
}

static bool is_being_copied(const struct broker *broker, const struct statx *st)
{
    for (const struct copy_job *job = broker->copy_jobs; job; job = job->next)
        if (same_file(&job->st, st))
            return true;
    return false;
}

/* Whether another attempt would do better. On a full disk, versions give way to a first copy. */
static bool should_repeat(const struct copy_job *job, const struct statx *now)
{
    if (job->error)
        return job->error == ENOSPC && job->rank != COPY_VERSION &&
               copy_quota_evict_all(quota_of(job), job->folder);
    return !job->linked && !job->noted && job->attempts < ATTEMPTS_MAX &&
           (job->st.stx_ctime.tv_sec != now->stx_ctime.tv_sec ||
            job->st.stx_ctime.tv_nsec != now->stx_ctime.tv_nsec);
}

reply_t copy_job_run(struct task *task, const struct resolved_path *file, enum op op,
                     enum copy_rank rank, uint64_t similar)
{
    for (;;) {
        const struct copy_job *earlier = task->copy_job;
        bool applies = earlier && same_file(&earlier->st, &file->st);
        if (applies && !should_repeat(earlier, &file->st))
            return 0;
        /* That copy will do for this call too. */
        if (is_being_copied(task->broker, &file->st))
            return task_retry_soon(task);
        unsigned attempts = applies ? earlier->attempts + 1 : 1;
        copy_job_end(task, true);
        task->copy_job = xcalloc(1, sizeof *task->copy_job);
        *task->copy_job = (struct copy_job){file->st,
                                            rank,
                                            .task = task,
                                            .folder = -1,
                                            .from = -1,
                                            .similar = similar,
                                            .attempts = attempts};
        if (start(task->copy_job, file, op))
            return REPLY_WAIT;
    }
}
