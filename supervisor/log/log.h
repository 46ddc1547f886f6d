/* supervisor/log/log.h - add and change the rows of a session's log, as jobs for the writer.
 * Runs in: any thread. Nothing here waits for the store.
 * A ticket is the session's own name for a row, which it can use before the store has given the
 * row an id. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/log/writer.h"
#include "util/mask.h"

struct log {
    struct writer *writer; /* NULL once it has stopped */
    int64_t session;
    struct mask secrets; /* no row is stored with one of these; fixed before the writer starts */
    atomic_bool closing; /* the session is ending, so the results of jobs are not passed on */

    pthread_mutex_t lock;          /* guards waiting_count */
    struct log_job *waiting_count; /* the latest job of log_count, until the writer takes it */
};

/* One of the db_decision_ functions of db.h. */
typedef bool log_change_fn(struct db *db, struct db_decision *row, struct err *e);

/* A job that makes one change to one row. Fill in `row`, and then submit the job. */
struct log_job {
    struct writer_job job;
    struct log *log;
    log_change_fn *change;
    struct db_decision row;
    char *new_rule; /* a rule to remember in the same transaction, or NULL */
};

struct log_job *log_job_new(struct log *log, uint64_t ticket, log_change_fn *change);
/* A job that adds the row of an open question. */
struct log_job *log_job_for_question(struct log *log, uint64_t ticket,
                                     const struct question *question);
/* Submit a job that may be dropped if the store is too far behind. A job that must not be lost goes
 * straight to writer_submit. */
void log_submit_droppable(struct log_job *job);

/* Set the number of calls that a row has covered. */
void log_count(struct log *log, uint64_t ticket, uint64_t count);
