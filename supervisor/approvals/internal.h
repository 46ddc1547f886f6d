/* supervisor/approvals/internal.h - what the parts of the queue share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/approvals/approvals.h"
#include "supervisor/approvals/control.h"
#include "supervisor/log/writer.h"

struct entry;

struct approvals {
    /* Fixed once started. */
    struct approvals_config config;
    char *state_dir, *workspace, *home;
    struct db_session session;
    struct db *db;
    struct writer *writer;
    struct mailbox *mailbox; /* to the main thread */

    /* The main thread's. */
    struct event *mail;
    struct control *control;
    struct entry *entries; /* by ticket */
    bool limit_reported;
    atomic_bool stopping; /* the writer reads it too */
    const char *withdrawal_cause;

    _Atomic uint64_t last_ticket, open_count, open_bytes, asked, allowed, denied, blocked;

    pthread_mutex_t lock;
    struct policy *remembered; /* NULL until `loaded` is signalled */
    pthread_cond_t loaded;
    struct log_job *waiting_count; /* the newest change of count, until the writer takes it */
};

/* ---- rows.c ---- */

/* A job that makes one change to one row of the log. */
struct log_job {
    struct writer_job job;
    struct approvals *approvals;
    bool (*change)(struct db *db, struct db_decision *row, struct err *e);
    struct db_decision row;
    char *new_rule; /* to remember in the same transaction */
};

struct log_job *log_job_new(struct approvals *approvals, ticket_t ticket,
                            bool (*change)(struct db *db, struct db_decision *row, struct err *e));
/* A job that adds the question's row, open. */
struct log_job *log_job_for_question(struct approvals *approvals, ticket_t ticket,
                                     const struct question *question);
/* Submit it as one that may be dropped when the store is too far behind. */
void log_job_submit_bounded(struct log_job *job);

/* ---- memory.c ---- */

/* Before the writer starts: load the remembered rules, unless there are many. */
MUST_USE bool remembered_load_few(struct approvals *approvals, struct err *e);
/* Once it has: leave the many to it. */
void remembered_load_rest(struct approvals *approvals);
/* Replace the remembered rules with those in the store. By whoever has the store. */
MUST_USE bool remembered_load(struct approvals *approvals, struct db *db, struct err *e);
/* The policy text for an answer that is to be remembered, or NULL. */
char *remembered_compose(const struct approvals *approvals, const struct question *question,
                         const struct answer *answer, struct err *e);
void remembered_on_reload(void *approvals, struct control_client *client);

/* ---- queue.c ---- */

void queue_on_answer(void *arg, struct control_client *client, uint64_t ticket,
                     const struct answer *answer);
void queue_withdraw_all(struct approvals *approvals);
void queue_free(struct approvals *approvals);
