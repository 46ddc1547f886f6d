#include "supervisor/log/log.h"

#include "util/clock.h"

/* Once the writer has taken a job of log_count, log_count must leave it alone. */
static void stop_merging_counts(struct log_job *job)
{
    if (job->change != db_decision_count)
        return;
    pthread_mutex_lock(&job->log->lock);
    if (job->log->waiting_count == job)
        job->log->waiting_count = NULL;
    pthread_mutex_unlock(&job->log->lock);
}

static void mask_in_place(const struct mask *secrets, char **text)
{
    OWNED char *raw = *text;
    *text = raw ? mask_text(secrets, raw) : NULL;
}

static void mask_row(const struct mask *secrets, struct db_decision *row)
{
    struct subject *subject = &row->subject;
    struct request *request = &subject->request;
    char **texts[] = {&subject->target,  &subject->rule, &request->path,
                      &request->invoked, &request->host, &row->at_risk};
    struct strv *lists[] = {&subject->argv, &request->argv};
    bool of_file =
        subject->kind < KIND_EXEC; /* the person must see which file a question is about */
    mask_in_place(secrets, &row->verdict.message);
    for (size_t i = 0; i < COUNT(texts) && !of_file; i++)
        mask_in_place(secrets, texts[i]);
    for (size_t i = 0; i < COUNT(lists); i++)
        for (size_t item = 0; item < lists[i]->count; item++)
            mask_in_place(secrets, &lists[i]->items[item]);
    OWNED char *summary = of_file ? NULL : row->summary;
    if (summary)
        row->summary = mask_cut_text(secrets, summary);
}

static bool write_row(struct writer_job *base, struct db *db, struct err *e)
{
    struct log_job *job = (struct log_job *)base;
    stop_merging_counts(job);
    mask_row(&job->log->secrets, &job->row);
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
    stop_merging_counts(job);
    db_decision_free(&job->row);
    free(job->new_rule);
}

struct log_job *log_job_new(struct log *log, uint64_t ticket, log_change_fn *change)
{
    struct log_job *job = xcalloc(1, sizeof *job);
    job->job = (struct writer_job){.write = write_row, .release = release_row};
    job->log = log;
    job->change = change;
    job->row = (struct db_decision){
        .session = log->session,
        .ticket = ticket,
        .time_ms = clock_wall_ms(),
        .count = 1,
    };
    return job;
}

struct log_job *log_job_for_question(struct log *log, uint64_t ticket,
                                     const struct question *question)
{
    struct log_job *job = log_job_new(log, ticket, db_decision_add);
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

void log_submit_droppable(struct log_job *job)
{
    const struct subject *subject = &job->row.subject;
    job->job.bytes = sizeof *job + text_size(subject->target) + text_size(subject->cwd) +
                     text_size(subject->request.path) + text_size(job->row.summary) +
                     strv_size(&subject->argv) + strv_size(&subject->scope) +
                     strv_size(&subject->request.argv) + strv_size(&subject->request.chain);
    writer_submit(job->log->writer, &job->job);
}

/* A command that deletes a large tree counts up once for each file. So a job that still waits is
 * updated in place, instead of another being added. */
void log_count(struct log *log, uint64_t ticket, uint64_t count)
{
    struct log_job *fresh = NULL;
    pthread_mutex_lock(&log->lock);
    if (!log->waiting_count || log->waiting_count->row.ticket != ticket)
        fresh = log->waiting_count = log_job_new(log, ticket, db_decision_count);
    log->waiting_count->row.count = (int64_t)count;
    pthread_mutex_unlock(&log->lock);
    if (fresh)
        log_submit_droppable(fresh);
}
