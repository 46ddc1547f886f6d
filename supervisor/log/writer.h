/* supervisor/log/writer.h - the thread that does a run's SQLite work.
 * Promises: jobs run in the order submitted, many to a transaction, within 100 ms while the store
 *           works. Submitting never waits for the store. An idle writer never wakes. */
#pragma once

#include "db/db.h"
#include "util/os/mailbox.h"

struct writer;

enum writer_urgency {
    WRITER_BATCHED, /* may wait for company */
    WRITER_AT_ONCE,
    WRITER_SYNCED, /* prompt, and synced to the disk */
};

/* The first member of a larger, allocated struct. */
struct writer_job {
    enum writer_urgency urgency;
    size_t bytes; /* counted against the backlog; a job with 0 is never dropped */

    /* On the writer's thread. Either may be NULL. `write` runs in a transaction, and again if that
     * fails and is retried. `read` runs once after it. */
    bool (*write)(struct writer_job *job, struct db *db, struct err *e);
    bool (*read)(struct writer_job *job, struct db *db, struct err *e);
    /* On the mailbox's thread. A job with `done` is tried once; others until they succeed. */
    void (*done)(struct writer_job *job);
    void (*release)(struct writer_job *job);

    char *failure; /* for `done`: why it failed, or NULL */
    struct writer_job *prev, *next;
};

struct writer_config {
    struct db *db; /* the writer's alone until writer_stop */
    struct mailbox *mailbox;
    void (*report)(void *arg, const char *text); /* on any thread */
    void *arg;
};

struct writer *writer_start(const struct writer_config *config, struct err *e);
/* Takes the job over. Any thread. */
void writer_submit(struct writer *writer, struct writer_job *job);
/* Let the routine jobs wait no longer. */
void writer_hurry(struct writer *writer);
/* Makes one last attempt at what is waiting. */
void writer_stop(struct writer *writer);
/* Wait for the transaction in progress and begin no other, until called with false. */
void writer_hold(struct writer *writer, bool hold);
