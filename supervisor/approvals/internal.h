/* supervisor/approvals/internal.h - the state behind approvals.h, whose functions are divided among
 * approvals.c, queue.c and remembered.c. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/approvals/control.h"
#include "supervisor/log/log.h"
#include "supervisor/log/store_watch.h"

/* The open questions. Only the main thread uses the members that are not atomic. */
struct queue {
    struct entry *entries; /* a hash table, by ticket */
    bool limit_reported;
    const char *withdrawal_cause;
    _Atomic uint64_t count, bytes; /* counted against the limits on open questions */
};

/* The remembered rules. The writer's thread replaces them, and any thread reads them. */
struct remembered {
    pthread_mutex_t lock;
    struct policy *policy; /* NULL until `loaded` is signalled */
    pthread_cond_t loaded;
};

struct approvals {
    /* These do not change once the session has started, but for its exit status. */
    struct approvals_config config;
    struct db_session session;
    char *first_branch;
    struct db *db;
    struct mailbox *mailbox; /* to the main thread */
    struct control *control;
    struct store_watch store_watch;

    _Atomic uint64_t last_ticket;
    struct approvals_totals totals;
    struct log log;
    struct queue queue;
    struct remembered remembered;
};

/* ---- remembered.c ---- */

/* Before the writer starts: load the remembered rules, unless there are many. */
MUST_USE bool remembered_load_if_few(struct approvals *approvals, struct err *e);
/* After the writer has started: have it load the rules, if they were too many. */
void remembered_load_if_many(struct approvals *approvals);
/* Replace the remembered rules with those in the store. Only the thread that owns `db` may. */
MUST_USE bool remembered_load(struct approvals *approvals, struct db *db, struct err *e);
/* The policy text that remembers an answer, or NULL and *e. */
char *remembered_compose(const struct approvals *approvals, const struct question *question,
                         const struct answer *answer, struct err *e);
/* The control socket's `reload` hook. */
void remembered_on_reload(void *approvals, struct control_client *client);

/* ---- queue.c ---- */

/* The control socket's `answer` hook. */
void queue_on_answer(void *arg, struct control_client *client, uint64_t ticket,
                     const struct answer *answer);
void queue_withdraw_all(struct approvals *approvals);
/* Call this once log.closing is set, so that nobody is told of the questions that are left. */
void queue_free(struct queue *queue);
