/* supervisor/approvals/queue.c - the life of a question. It gets a row in the log and is shown.
 * When it is answered the answer is stored, and only then passed back to whoever asked.
 * Runs in:  the main thread. Other threads reach it through the mailbox.
 * Promises: conclude() is the only caller of `answered`. A person's answer reaches conclude() only
 *           from on_stored(), after the writer has synced it. */
#include <uthash.h>

#include "supervisor/approvals/internal.h"
#include "util/clock.h"
#include "util/os/loop.h"

/* An open question. */
struct entry {
    ticket_t ticket;
    struct approvals *approvals;
    struct question *question;
    answered_fn *answered;
    void *arg;
    size_t bytes;
    const char *limit_passed; /* which limit on open questions it is past, or NULL */

    bool shown;      /* it has its row, and the view has been told of it */
    bool has_answer; /* the first answer stands, even if it comes before the row is added */
    struct answer answer;
    struct control_client *client; /* the `agentsup approve` that waits for a reply, or NULL */
    struct event *timer;
    UT_hash_handle hh;
};

static const struct answer denial_by_error = {.result = DECISION_DENY, .by = BY_ERROR};
static const struct answer withdrawal = {.result = DECISION_WITHDRAWN, .by = BY_ERROR};

static struct entry *find(const struct approvals *approvals, ticket_t ticket)
{
    struct entry *entry = NULL;
    HASH_FIND(hh, approvals->queue.entries, &ticket, sizeof ticket, entry);
    return entry;
}

/* The last step for every question: close it in the view, and pass its answer to whoever asked. */
static void conclude(struct entry *entry)
{
    struct approvals *approvals = entry->approvals;
    const struct approvals_view *view = &approvals->config.view;
    const struct answer *answer = &entry->answer;
    HASH_DEL(approvals->queue.entries, entry);
    approvals->totals.allowed += answer->result == DECISION_ALLOW;
    approvals->totals.denied += answer->result == DECISION_DENY;
    if (!approvals->log.closing && entry->shown && view->closed)
        view->closed(view->arg, entry->question, answer);
    if (!approvals->log.closing && answer->result != DECISION_WITHDRAWN)
        entry->answered(entry->arg, entry->ticket, answer);
    approvals->queue.count--;
    approvals->queue.bytes -= entry->bytes;
    loop_drop(&entry->timer);
    question_free(entry->question);
    free(entry->answer.message);
    free(entry);
    if (!approvals->queue.entries)
        approvals->queue.limit_reported = false;
}

void queue_free(struct queue *queue)
{
    while (queue->entries)
        conclude(queue->entries);
}

static void set_answer(struct entry *entry, const struct answer *answer)
{
    free(entry->answer.message);
    entry->answer = *answer;
    entry->answer.message =
        xstrdup(answer->result == DECISION_WITHDRAWN ? entry->approvals->queue.withdrawal_cause
                                                     : answer->message);
    entry->has_answer = true;
}

/* A change to the question's row. The log masks a row's texts according to its kind. */
static struct log_job *job_for_row(const struct entry *entry, log_change_fn *change)
{
    struct log_job *job = log_job_new(&entry->approvals->log, entry->ticket, change);
    job->row.subject.kind = entry->question->subject.kind;
    return job;
}

static void copy_answer_to_row(struct log_job *job, const struct entry *entry)
{
    job->row.open = false;
    job->row.verdict = (struct db_verdict){
        .result = entry->answer.result,
        .by = entry->answer.by,
        .remember = entry->answer.remember,
        .message = xstrdup(entry->answer.message),
        .killed = entry->answer.kill,
        .waited_ms = clock_steady_ms() - entry->question->opened_ms,
    };
}

/* Deny a question whose row or answer could not be stored, or that is past a limit. The denial does
 * not wait for its own row, which is written when the store allows. */
static void deny_by_error(struct entry *entry, const char *cause)
{
    struct approvals *approvals = entry->approvals;
    OWNED char *reply = xasprintf("it was denied, as the answer could not be stored: %s", cause);
    control_reply(TAKE(entry->client), false, reply);
    bool kill = entry->answer.kill;
    set_answer(entry, &denial_by_error);
    entry->answer.kill = kill;
    entry->answer.message = xstrdup(entry->limit_passed);
    if (approvals->log.writer) {
        struct log_job *job =
            entry->question->id
                ? job_for_row(entry, db_decision_close)
                : log_job_for_question(&approvals->log, entry->ticket, entry->question);
        copy_answer_to_row(job, entry);
        log_submit_droppable(job);
    }
    conclude(entry);
}

/* On the writer's thread: put a newly remembered rule into force, here and in other runs. The
 * answer has been stored, so it stands even if this fails. */
static bool reload_rules(struct writer_job *base, struct db *db, struct err *e)
{
    const struct log_job *job = (struct log_job *)base;
    struct approvals *approvals = base->arg;
    if (!remembered_load(approvals, db, e))
        approvals_notify(approvals, "cannot read remembered rules: %s", e->text);
    if (job->row.verdict.remember != REMEMBER_SESSION)
        control_reload(approvals->config.project->state_dir, approvals->session.name, e);
    return true;
}

/* The writer has committed and synced a person's answer, or has failed to. */
static void on_stored(struct writer_job *base)
{
    const struct log_job *job = (struct log_job *)base;
    struct entry *entry = find(base->arg, job->row.ticket);
    if (base->failure) {
        approvals_notify(base->arg, "denied, as your answer could not be stored: %s",
                         base->failure);
        deny_by_error(entry, base->failure);
        return;
    }
    control_reply(TAKE(entry->client), true, job->new_rule);
    conclude(entry);
}

/* Write the answer to the question's row, which must exist. Only a person's answer waits for the
 * store. Any other is a denial, a withdrawal, or follows from a rule that is already stored. */
static void store_answer(struct entry *entry)
{
    struct approvals *approvals = entry->approvals;
    struct log_job *job = job_for_row(entry, db_decision_close);
    struct err e;
    if (entry->answer.remember != REMEMBER_NOT) {
        job->new_rule = remembered_compose(approvals, entry->question, &entry->answer, &e);
        job->job.read = job->new_rule ? reload_rules : NULL;
        if (!job->new_rule) {
            approvals_notify(approvals, "the answer holds for this command only: %s", e.text);
            entry->answer.remember = REMEMBER_NOT;
        }
    }
    if (entry->answer.by == BY_REMEMBERED) {
        struct match match = policy_match_kind(approvals_lock_remembered(approvals),
                                               &entry->question->subject.request);
        job->row.subject.rule = match.rule ? xstrdup(rule_text(match.rule)) : NULL;
        approvals_unlock_remembered(approvals);
    }
    copy_answer_to_row(job, entry);

    bool by_person = entry->answer.by == BY_PERSON && entry->answer.result != DECISION_WITHDRAWN;
    job->job.arg = approvals;
    job->job.urgency = by_person ? WRITER_SYNCED : WRITER_AT_ONCE;
    job->job.done = by_person ? on_stored : NULL;
    writer_submit(approvals->log.writer, &job->job);
    if (!by_person)
        conclude(entry);
}

static void give_answer(struct entry *entry, const struct answer *answer)
{
    if (!entry || entry->has_answer)
        return;
    set_answer(entry, answer);
    if (entry->shown)
        store_answer(entry);
}

void approvals_answer(struct approvals *approvals, int64_t id, const struct answer *answer)
{
    struct entry *entry = approvals->queue.entries;
    while (entry && !(entry->shown && entry->question->id == id))
        entry = entry->hh.next;
    give_answer(entry, answer);
}

void queue_on_answer(void *arg, struct control_client *client, uint64_t ticket,
                     const struct answer *answer)
{
    struct approvals *approvals = arg;
    /* The client read the ticket from the store, perhaps before this thread heard of the row. */
    mailbox_run(approvals->mailbox);
    struct entry *entry = find(approvals, ticket);
    if (!entry || entry->has_answer || approvals->config.nobody_to_ask) {
        control_reply(client, false, "it is no longer open");
        return;
    }
    struct answer offered = *answer;
    if (offered.suggestion == SIZE_MAX)
        offered.suggestion = entry->question->default_suggestion;
    entry->client = client;
    give_answer(entry, &offered);
}

static void on_timeout(evutil_socket_t fd, short what, void *entry)
{
    (void)fd, (void)what;
    give_answer(entry, &(struct answer){.result = DECISION_DENY, .by = BY_TIMEOUT});
}

static bool start_timer(struct entry *entry)
{
    const struct approvals_config *config = &entry->approvals->config;
    if (!config->timeout_ms)
        return true;
    entry->timer = loop_event(config->loop, -1, 0, on_timeout, entry);
    return loop_arm(entry->timer, config->timeout_ms);
}

static void show(struct entry *entry)
{
    struct approvals *approvals = entry->approvals;
    const struct approvals_view *view = &approvals->config.view;
    ticket_t ticket = entry->ticket;
    entry->shown = true;
    bool timed = start_timer(entry);
    view->opened(view->arg, entry->question);
    /* The view may have answered already, which can free the entry, so look it up again. */
    if (approvals->config.nobody_to_ask)
        give_answer(find(approvals, ticket),
                    &(struct answer){.result = DECISION_DENY, .by = BY_NO_TERMINAL});
    else if (!timed)
        give_answer(find(approvals, ticket), &denial_by_error);
}

static void on_row_added(struct writer_job *base)
{
    const struct log_job *job = (struct log_job *)base;
    struct entry *entry = find(base->arg, job->row.ticket);
    if (job->log->closing)
        return;
    if (base->failure) {
        deny_by_error(entry, base->failure);
        return;
    }
    entry->question->id = job->row.id;
    if (entry->has_answer)
        store_answer(entry);
    else
        show(entry);
}

static void add_entry(void *arg)
{
    struct entry *entry = arg;
    HASH_ADD(hh, entry->approvals->queue.entries, ticket, sizeof entry->ticket, entry);
}

static void deny_over_limit(void *arg)
{
    struct entry *entry = arg;
    struct approvals *approvals = entry->approvals;
    if (!approvals->queue.limit_reported)
        approvals_notify(approvals, "%s, so further ones are denied: answer them, or end what asks",
                         entry->limit_passed);
    approvals->queue.limit_reported = true;
    add_entry(entry);
    deny_by_error(entry, entry->limit_passed);
}

/* Count a question as open. Returns the text for the limit that it passes, or NULL. */
static const char *count_against_limits(struct entry *entry)
{
    _Static_assert(APPROVALS_OPEN_MAX == 1000 && APPROVALS_BYTES_MAX == 64 << 20,
                   "as in the texts");
    const struct subject *subject = &entry->question->subject;
    entry->bytes = (subject->target ? strlen(subject->target) : 0) + strv_size(&subject->argv) +
                   strv_size(&subject->request.argv) + strv_size(&subject->scope) +
                   strv_size(&entry->question->suggestions) +
                   (entry->question->diff ? strlen(entry->question->diff) : 0);
    uint64_t count = ++entry->approvals->queue.count;
    uint64_t bytes = atomic_fetch_add(&entry->approvals->queue.bytes, entry->bytes) + entry->bytes;
    if (count > APPROVALS_OPEN_MAX)
        return "1000 questions are open";
    return count > 1 && bytes > APPROVALS_BYTES_MAX ? "the open questions fill 64 MiB" : NULL;
}

ticket_t approvals_ask(struct approvals *approvals, struct question *question,
                       answered_fn *answered, void *arg)
{
    ticket_t ticket = ++approvals->last_ticket;
    struct entry *entry = xcalloc(1, sizeof *entry);
    *entry = (struct entry){
        .ticket = ticket,
        .approvals = approvals,
        .question = question,
        .answered = answered,
        .arg = arg,
    };
    question->id = 0;
    question->ticket = ticket;
    question->opened_ms = clock_steady_ms();
    approvals->totals.asked++;
    entry->limit_passed = count_against_limits(entry);
    if (entry->limit_passed) {
        mailbox_post(approvals->mailbox, deny_over_limit, entry);
        return ticket;
    }
    struct log_job *job = log_job_for_question(&approvals->log, ticket, question);
    job->job.urgency = WRITER_AT_ONCE;
    job->job.done = on_row_added;
    job->job.arg = approvals;
    /* The mailbox keeps its order, so the entry is in the table before on_row_added runs. */
    mailbox_post(approvals->mailbox, add_entry, entry);
    writer_submit(approvals->log.writer, &job->job);
    return ticket;
}

/* A change to a question, on its way from another thread to the main one. */
struct update {
    struct approvals *approvals;
    ticket_t ticket;
    struct answer answer;
    struct wording wording;
};

static void post_update(void (*run)(void *arg), const struct update *update)
{
    struct update *copy = xcalloc(1, sizeof *copy);
    *copy = *update;
    mailbox_post(update->approvals->mailbox, run, copy);
}

static void on_settled(void *arg)
{
    OWNED struct update *update = arg;
    if (update->approvals->log.writer)
        give_answer(find(update->approvals, update->ticket), &update->answer);
}

void approvals_withdraw(struct approvals *approvals, ticket_t ticket)
{
    post_update(on_settled,
                &(struct update){.approvals = approvals, .ticket = ticket, .answer = withdrawal});
}

void approvals_explain_withdrawals(struct approvals *approvals, const char *cause)
{
    approvals->queue.withdrawal_cause = cause;
}

void queue_withdraw_all(struct approvals *approvals)
{
    struct entry *entry, *next;
    HASH_ITER (hh, approvals->queue.entries, entry, next)
        give_answer(entry, &withdrawal);
}

void approvals_settle(struct approvals *approvals, ticket_t ticket, enum decision_result result)
{
    struct answer answer = {.result = result, .by = BY_REMEMBERED};
    post_update(on_settled,
                &(struct update){.approvals = approvals, .ticket = ticket, .answer = answer});
}

static void on_reworded(void *arg)
{
    OWNED struct update *update = arg;
    struct approvals *approvals = update->approvals;
    const struct approvals_view *view = &approvals->config.view;
    const struct entry *entry = find(approvals, update->ticket);
    if (!entry || entry->has_answer || approvals->log.closing) {
        wording_free(&update->wording);
        return;
    }
    wording_free(&entry->question->wording);
    entry->question->wording = update->wording;

    struct log_job *job = job_for_row(entry, db_decision_reword);
    job->row.summary = xstrdup(update->wording.summary);
    job->row.at_risk = xstrdup(update->wording.at_risk);
    log_submit_droppable(job);
    if (entry->shown && view->reworded)
        view->reworded(view->arg, entry->question);
}

void approvals_reword(struct approvals *approvals, ticket_t ticket, struct wording *wording)
{
    post_update(on_reworded,
                &(struct update){.approvals = approvals, .ticket = ticket, .wording = *wording});
    *wording = (struct wording){0};
}
