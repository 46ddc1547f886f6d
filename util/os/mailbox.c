#include "util/os/mailbox.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "util/fd.h"
#include "util/os/loop.h"

struct job {
    void (*run)(void *arg);
    void *arg;
    struct job *prev, *next;
};

struct mailbox {
    pthread_mutex_t lock;
    struct job *jobs;
    int fd;
    struct event *event; /* NULL without mailbox_watch */
};

struct mailbox *mailbox_new(struct err *e)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0) {
        err_format(e, errno, "create an eventfd");
        return NULL;
    }
    struct mailbox *box = xcalloc(1, sizeof *box);
    pthread_mutex_init(&box->lock, NULL);
    box->fd = fd;
    return box;
}

int mailbox_fd(const struct mailbox *box)
{
    return box->fd;
}

void mailbox_post(struct mailbox *box, void (*run)(void *arg), void *arg)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->run = run;
    job->arg = arg;

    pthread_mutex_lock(&box->lock);
    bool was_empty = !box->jobs;
    DL_APPEND(box->jobs, job);
    pthread_mutex_unlock(&box->lock);
    if (was_empty)
        eventfd_write(box->fd, 1);
}

void mailbox_run(struct mailbox *box)
{
    eventfd_t ignored;
    eventfd_read(box->fd, &ignored);

    pthread_mutex_lock(&box->lock);
    struct job *jobs = TAKE(box->jobs), *job, *next;
    pthread_mutex_unlock(&box->lock);
    DL_FOREACH_SAFE (jobs, job, next) {
        job->run(job->arg);
        free(job);
    }
}

LOOP_CALLBACK(mailbox_run)

bool mailbox_watch(struct mailbox *box, struct event_base *base, struct err *e)
{
    box->event = loop_event(base, box->fd, EV_READ | EV_PERSIST, on_mailbox_run, box);
    return event_add(box->event, NULL) == 0 || err_set(e, errno, "watch an eventfd");
}

void mailbox_free(struct mailbox *box)
{
    if (!box)
        return;
    loop_drop(&box->event);
    while (box->jobs)
        mailbox_run(box);
    fd_drop(&box->fd);
    free(box);
}

static void say_done(void *done)
{
    sem_post(done);
}

void mailbox_call(struct mailbox *box, void (*run)(void *arg), void *arg)
{
    sem_t done;
    sem_init(&done, 0, 0);
    mailbox_post(box, run, arg);
    mailbox_post(box, say_done, &done);
    (void)TEMP_FAILURE_RETRY(sem_wait(&done));
    sem_destroy(&done);
}
