#include "supervisor/gate/call/worker.h"

#include <poll.h>

#include "util/fd.h"
#include "util/os/thread.h"

struct worker {
    pthread_t thread;
    struct mailbox *jobs;
    bool ending;
};

struct job {
    struct gate *gate;
    void (*work)(void *arg);
    void (*done)(void *arg);
    void *arg;
};

static void *serve(void *arg)
{
    struct worker *worker = arg;
    while (!worker->ending) {
        fd_poll(&(struct pollfd){.fd = mailbox_fd(worker->jobs), .events = POLLIN}, 1, -1);
        mailbox_run(worker->jobs);
    }
    return NULL;
}

static struct worker *start(void)
{
    struct err e;
    OWNED struct worker *worker = xcalloc(1, sizeof *worker);
    worker->jobs = mailbox_new(&e);
    if (worker->jobs && thread_start(&worker->thread, "worker", serve, worker, &e))
        return TAKE(worker);
    mailbox_free(worker->jobs);
    return NULL;
}

static void run_job(void *arg)
{
    OWNED struct job *job = arg;
    job->work(job->arg);
    mailbox_post(job->gate->mailbox, job->done, job->arg);
}

bool worker_post(struct gate *gate, struct worker **slot, void (*work)(void *arg),
                 void (*done)(void *arg), void *arg)
{
    if (gate->stopping || (!*slot && !(*slot = start())))
        return false;
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){gate, work, done, arg};
    mailbox_post((*slot)->jobs, run_job, job);
    return true;
}

static void end(void *arg)
{
    ((struct worker *)arg)->ending = true;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    mailbox_post(worker->jobs, end, worker);
    pthread_join(worker->thread, NULL);
    mailbox_free(worker->jobs);
    free(worker);
}
