#include "supervisor/gate/call/worker.h"

#include <poll.h>
#include <sched.h>

#include "util/fd.h"

struct job {
    struct loop *loop;
    void (*work)(void *arg);
    void (*done)(void *arg);
    void *arg;
};

static void *serve(void *arg)
{
    struct worker *worker = arg;
    cpu_set_t cores; /* the gate may have been pinned to one as it started this thread */
    if (sched_getaffinity(getpid(), sizeof cores, &cores) == 0)
        sched_setaffinity(0, sizeof cores, &cores);
    while (!worker->ending) {
        fd_poll(&(struct pollfd){.fd = mailbox_fd(worker->jobs), .events = POLLIN}, 1, -1);
        mailbox_run(worker->jobs);
    }
    return NULL;
}

static bool start(struct worker *worker)
{
    struct err e;
    worker->jobs = mailbox_new(&e);
    if (worker->jobs && !thread_start(&worker->thread, worker->name, serve, worker, &e))
        mailbox_free(TAKE(worker->jobs));
    return worker->jobs;
}

static void run_job(void *arg)
{
    OWNED struct job *job = arg;
    job->work(job->arg);
    mailbox_post(job->loop->mailbox, job->done, job->arg);
}

bool worker_post(struct loop *loop, struct worker *worker, void (*work)(void *arg),
                 void (*done)(void *arg), void *arg)
{
    if (loop->stopping || (!worker->jobs && !start(worker)))
        return false;
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){loop, work, done, arg};
    mailbox_post(worker->jobs, run_job, job);
    return true;
}

static void end(void *arg)
{
    ((struct worker *)arg)->ending = true;
}

void worker_stop(struct worker *worker)
{
    if (!worker->jobs)
        return;
    mailbox_post(worker->jobs, end, worker);
    pthread_join(worker->thread, NULL);
    mailbox_free(TAKE(worker->jobs));
}
