/* supervisor/log/writer.h - the thread that does a run's SQLite work.
 * Promises: jobs run in the order submitted, many to a transaction, and within 100 ms while the
 *           store works. Submitting never waits for the store. An idle writer never wakes. */
#pragma once

#include "db/db.h"
#include "util/os/mailbox.h"

struct writer;

enum writer_urgency {
    WRITER_BATCHED, /* may wait a moment, to share a transaction with later jobs */
    WRITER_AT_ONCE,
    WRITER_SYNCED, /* at once, and synced to the disk before `read` and `done` run */
};

/* Work for the writer. It is allocated, alone or as the first member of a larger struct. */
struct writer_job {
    enum writer_urgency urgency;
    /* The memory that the job holds. A job that would overfill the backlog is dropped, unless this
     * is 0. */
    size_t bytes;

    /* These two run on the writer's thread, and either may be NULL. `write` runs in a transaction,
     * and runs again if the transaction is retried. `read` runs once, afterwards. */
    bool (*write)(struct writer_job *job, struct db *db, struct err *e);
    bool (*read)(struct writer_job *job, struct db *db, struct err *e);
    /* Runs on the mailbox's thread, after the commit or the failure. A job with `done` is tried
     * only once. A job without it is retried until it succeeds or the writer stops. */
    void (*done)(struct writer_job *job);
    /* Frees what the larger struct owns, on any thread. May be NULL. The writer frees the
     * struct. */
    void (*release)(struct writer_job *job);

    void *arg;     /* for the functions above */
    char *failure; /* for `done`: why the job failed, or NULL */
    struct writer_job *prev, *next;
};

struct writer_config {
    struct db *db; /* only the writer may use it until writer_stop */
    struct mailbox *mailbox;
    void (*report)(void *arg, const char *text); /* tells the person; any thread */
    void *arg;
};

struct writer *writer_start(const struct writer_config *config, struct err *e);
/* Takes the job over. Any thread may call this. */
void writer_submit(struct writer *writer, struct writer_job *job);
/* Start the batched jobs without further delay. */
void writer_hurry(struct writer *writer);
/* Tell the person of a problem with the store. Frees `text`. */
void writer_report(const struct writer *writer, char *text);
/* Make one last attempt at the waiting jobs, and end the thread. */
void writer_stop(struct writer *writer);
/* With `hold`, wait for the current transaction to end, and begin no other until the same thread
 * calls again without it. */
void writer_hold(struct writer *writer, bool hold);
