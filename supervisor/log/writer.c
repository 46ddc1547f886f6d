#include "supervisor/log/writer.h"

#include <utlist.h>

#include "util/clock.h"
#include "util/os/thread.h"

enum {
    BATCH_MS = 80,
    RETRY_MS = 1000,
    BATCH_BYTES = 1 << 20,
    BACKLOG_BYTES = 64 << 20,
};

struct writer {
    struct writer_config config;
    pthread_t thread;
    bool failing; /* the last transaction failed; only the writer's thread uses this */

    pthread_mutex_t working; /* held while the store is in use */

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t wake;
    struct writer_job *jobs;
    size_t bytes;   /* of the jobs that wait or run */
    size_t dropped; /* jobs, since a loss was last reported */
    bool hurry, stopping;
};

static void release(struct writer_job *job)
{
    free(job->failure);
    if (job->release)
        job->release(job);
    free(job);
}

static void deliver(void *arg)
{
    struct writer_job *job = arg;
    job->done(job);
    release(job);
}

void writer_report(const struct writer *writer, char *text)
{
    writer->config.report(writer->config.arg, text);
    free(text);
}

void writer_submit(struct writer *writer, struct writer_job *job)
{
    pthread_mutex_lock(&writer->lock);
    bool fits = !job->bytes || writer->bytes + job->bytes <= BACKLOG_BYTES;
    if (fits) {
        bool filled = writer->bytes < BATCH_BYTES && writer->bytes + job->bytes >= BATCH_BYTES;
        writer->bytes += job->bytes;
        writer->hurry |= job->urgency != WRITER_BATCHED || filled;
        if (!writer->jobs || writer->hurry)
            pthread_cond_signal(&writer->wake);
        DL_APPEND(writer->jobs, job);
    }
    bool first_loss = !fits && writer->dropped++ == 0;
    pthread_mutex_unlock(&writer->lock);
    if (!fits)
        release(job);
    if (first_loss)
        writer_report(writer,
                      xasprintf("log entries are being dropped: %d MiB of them wait for the store",
                                BACKLOG_BYTES >> 20));
}

void writer_hurry(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->hurry = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
}

static bool write_batch(struct db *db, struct writer_job *batch, struct err *e)
{
    bool durable = false, ok = true;
    for (const struct writer_job *job = batch; job; job = job->next)
        durable |= job->urgency == WRITER_SYNCED;
    if (!db_begin(db, durable, e))
        return false;
    for (struct writer_job *job = batch; job && ok; job = job->next)
        ok = !job->write || job->write(job, db, e);
    return db_finish(db, ok, e);
}

static void finish(struct writer *writer, struct writer_job *job, const char *failure)
{
    struct err e;
    if (job->write && failure)
        job->failure = xstrdup(failure);
    else if (job->read && !job->read(job, writer->config.db, &e))
        job->failure = xstrdup(e.text);
    if (job->done)
        mailbox_post(writer->config.mailbox, deliver, job);
    else
        release(job);
}

/* Write the batch, and tell the person when writing starts to fail or works again. `last` means
 * that there will be no retry. */
static bool write_and_report(struct writer *writer, struct writer_job *batch, bool last,
                             struct err *e)
{
    bool ok = write_batch(writer->config.db, batch, e);
    if (!ok && last)
        writer_report(writer, xasprintf("the end of this session's log is lost: %s", e->text));
    else if (!ok && !writer->failing)
        writer_report(writer,
                      xasprintf("questions are denied until the log can be written: %s", e->text));
    else if (ok && writer->failing)
        writer_report(writer, xstrdup("the log can be written again"));
    writer->failing = !ok;
    return ok;
}

/* Returns the jobs to try again, and adds the size of the others to *freed. */
static struct writer_job *run_batch(struct writer *writer, struct writer_job *batch, bool last,
                                    size_t *freed)
{
    struct err e;
    bool writes = false;
    for (const struct writer_job *job = batch; job; job = job->next)
        writes |= job->write != NULL;
    bool ok = !writes || write_and_report(writer, batch, last, &e);

    struct writer_job *again = NULL;
    for (struct writer_job *job = batch, *next = NULL; job; job = next) {
        next = job->next;
        if (!ok && !last && !job->done) {
            DL_APPEND(again, job);
            continue;
        }
        *freed += job->bytes;
        finish(writer, job, ok ? NULL : e.text);
    }
    return again;
}

/* Wait for a job, and then a little longer for others to join it. Call this with the lock held. */
static void wait_for_batch(struct writer *writer)
{
    while (!writer->jobs && !writer->stopping)
        pthread_cond_wait(&writer->wake, &writer->lock);
    int64_t due = clock_ms(CLOCK_MONOTONIC) + (writer->failing ? RETRY_MS : BATCH_MS);
    struct timespec until = {.tv_sec = due / 1000, .tv_nsec = due % 1000 * 1000000};
    while (!writer->hurry && !writer->stopping &&
           pthread_cond_clockwait(&writer->wake, &writer->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    writer->hurry = false;
}

void writer_hold(struct writer *writer, bool hold)
{
    if (hold)
        pthread_mutex_lock(&writer->working);
    else
        pthread_mutex_unlock(&writer->working);
}

static void *writer_main(void *arg)
{
    struct writer *writer = arg;
    for (bool last = false; !last;) {
        pthread_mutex_lock(&writer->lock);
        wait_for_batch(writer);
        struct writer_job *batch = TAKE(writer->jobs);
        last = writer->stopping;
        pthread_mutex_unlock(&writer->lock);

        size_t freed = 0, dropped = 0;
        writer_hold(writer, true);
        struct writer_job *again = run_batch(writer, batch, last, &freed);
        writer_hold(writer, false);

        pthread_mutex_lock(&writer->lock);
        DL_CONCAT(again, writer->jobs);
        writer->jobs = again;
        writer->bytes -= freed;
        if (!writer->failing || last) {
            dropped = writer->dropped;
            writer->dropped = 0;
        }
        pthread_mutex_unlock(&writer->lock);
        if (dropped)
            writer_report(writer,
                          xasprintf("%zu log entries are lost: the store fell %d MiB behind",
                                    dropped, BACKLOG_BYTES >> 20));
    }
    return NULL;
}

struct writer *writer_start(const struct writer_config *config, struct err *e)
{
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->config = *config;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_mutex_init(&writer->working, NULL);
    pthread_cond_init(&writer->wake, NULL);
    if (thread_start(&writer->thread, "log", writer_main, writer, e))
        return writer;
    free(writer);
    return NULL;
}

void writer_stop(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    free(writer);
}
