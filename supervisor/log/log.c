/* supervisor/log/log.c - changes to the log, as jobs for the writer. */
#include "supervisor/approvals/internal.h"
#include "util/clock.h"

static bool write_row(struct writer_job *base, struct db *db, struct err *e)
{
    struct log_job *job = (struct log_job *)base;
    if (job->new_rule) {
        struct db_rule rule = {
            .session = job->row.session,
            .remember = job->row.verdict.remember,
            .text = job->new_rule,
        };
        if (!db_rule_add(db, &rule, e))
            return false;
        job->row.verdict.rule_id = rule.id;
    }
    return job->change(db, &job->row, e);
}

static void release_row(struct writer_job *base)
{
    struct log_job *job = (struct log_job *)base;
    db_decision_free(&job->row);
    free(job->new_rule);
    free(job);
}

struct log_job *log_job_new(struct approvals *approvals, ticket_t ticket,
                            bool (*change)(struct db *db, struct db_decision *row, struct err *e))
{
    struct log_job *job = xcalloc(1, sizeof *job);
    job->job = (struct writer_job){.write = write_row, .release = release_row};
    job->approvals = approvals;
    job->change = change;
    job->row = (struct db_decision){
        .session = approvals->session.id,
        .ticket = ticket,
        .time_ms = clock_wall_ms(),
        .count = 1,
    };
    return job;
}

struct log_job *log_job_for_question(struct approvals *approvals, ticket_t ticket,
                                     const struct question *question)
{
    struct log_job *job = log_job_new(approvals, ticket, db_decision_add);
    const struct subject *from = &question->subject;
    struct subject *to = &job->row.subject;
    to->kind = from->kind;
    to->target = xstrdup(from->target);
    to->cwd = xstrdup(from->cwd);
    to->rule = xstrdup(from->rule);
    strv_extend(&to->argv, &from->argv);
    strv_extend(&to->scope, &from->scope);
    request_copy(&to->request, &from->request);
    job->row.summary = xstrdup(question->wording.summary);
    job->row.at_risk = xstrdup(question->wording.at_risk);
    job->row.asked = job->row.open = true;
    return job;
}

static size_t text_size(const char *text)
{
    enum {
        ALLOCATION_OVERHEAD = 32
    };
    return text ? strlen(text) + ALLOCATION_OVERHEAD : 0;
}

static size_t list_size(const struct strv *list)
{
    size_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += text_size(list->items[i]);
    return size;
}

void log_job_submit_bounded(struct log_job *job)
{
    const struct subject *subject = &job->row.subject;
    job->job.bytes = sizeof *job + text_size(subject->target) + text_size(subject->cwd) +
                     text_size(subject->request.path) + text_size(job->row.summary) +
                     list_size(&subject->argv) + list_size(&subject->scope) +
                     list_size(&subject->request.argv) + list_size(&subject->request.chain);
    writer_submit(job->approvals->writer, &job->job);
}

ticket_t approvals_log(struct approvals *approvals, struct subject *subject,
                       enum decision_result result, enum decider by, bool flagged)
{
    ticket_t ticket = ++approvals->last_ticket;
    struct log_job *job = log_job_new(
        approvals, subject->kind == KIND_EXEC && !flagged ? 0 : ticket, db_decision_add);
    job->row.subject = *subject;
    *subject = (struct subject){0};
    job->row.flagged = flagged;
    job->row.verdict = (struct db_verdict){.result = result, .by = by};
    if (result == DECISION_DENY)
        approvals->blocked++;
    log_job_submit_bounded(job);
    return ticket;
}

void approvals_traffic(struct approvals *approvals, ticket_t ticket, uint64_t sent,
                       uint64_t received, int64_t duration_ms)
{
    struct log_job *job = log_job_new(approvals, ticket, db_decision_traffic);
    job->row.traffic = (struct db_traffic){true, (int64_t)sent, (int64_t)received, duration_ms};
    log_job_submit_bounded(job);
}

static void stop_merging_counts(struct log_job *job)
{
    pthread_mutex_lock(&job->approvals->lock);
    if (job->approvals->waiting_count == job)
        job->approvals->waiting_count = NULL;
    pthread_mutex_unlock(&job->approvals->lock);
}

static bool write_count(struct writer_job *job, struct db *db, struct err *e)
{
    stop_merging_counts((struct log_job *)job);
    return write_row(job, db, e);
}

static void release_count(struct writer_job *job)
{
    stop_merging_counts((struct log_job *)job);
    release_row(job);
}

/* A command that deletes a large tree counts up once a file, so a count that still waits is changed
 * in place. */
void approvals_count(struct approvals *approvals, ticket_t ticket, uint64_t count)
{
    struct log_job *fresh = NULL;
    pthread_mutex_lock(&approvals->lock);
    if (!approvals->waiting_count || approvals->waiting_count->row.ticket != ticket) {
        fresh = approvals->waiting_count = log_job_new(approvals, ticket, db_decision_count);
        fresh->job.write = write_count;
        fresh->job.release = release_count;
    }
    approvals->waiting_count->row.count = (int64_t)count;
    pthread_mutex_unlock(&approvals->lock);
    if (fresh)
        log_job_submit_bounded(fresh);
}
