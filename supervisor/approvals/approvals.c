/* supervisor/approvals/approvals.c - start and end a session, show notices, and log the decisions
 * that need no question. */
#include <stdarg.h>
#include <stdio.h>

#include "supervisor/approvals/internal.h"

struct notice {
    const struct approvals_view *view;
    char text[2048];
};

static void show_notice(void *arg)
{
    OWNED struct notice *notice = arg;
    notice->view->notice(notice->view->arg, notice->text);
}

void approvals_notify(struct approvals *approvals, const char *format, ...)
{
    struct notice *notice = xcalloc(1, sizeof *notice);
    notice->view = &approvals->config.view;
    va_list args;
    va_start(args, format);
    vsnprintf(notice->text, sizeof notice->text, format, args);
    va_end(args);
    mailbox_post(approvals->mailbox, show_notice, notice);
}

static void on_writer_report(void *approvals, const char *text)
{
    approvals_notify(approvals, "%s", text);
}

static bool on_share(void *arg, const struct share_request *request, struct err *e)
{
    const struct approvals *approvals = arg;
    if (!approvals->config.run.share(approvals->config.run.arg, request, e))
        return false;
    approvals_notify(arg, "%s", e->text);
    return true;
}

static bool open_session(struct approvals *approvals, struct err *e)
{
    approvals->db = db_open(approvals->config.project->state_dir, DB_RUN, e);
    if (!approvals->db)
        return false;
    if (db_kept_aside(approvals->db))
        approvals_notify(approvals,
                         "the store was damaged and is kept as %s; the log and remembered "
                         "decisions start afresh",
                         db_kept_aside(approvals->db));
    if (!db_session_begin(approvals->db, &approvals->session, e))
        return false;
    approvals->log.session = approvals->session.id;
    /* Listen before reading the rules, so that no change falls between the two. */
    struct control_hooks hooks = {approvals, queue_on_answer, remembered_on_reload, on_share,
                                  &approvals->config.run};
    approvals->control = control_start(approvals->config.loop, approvals->config.project->state_dir,
                                       approvals->session.name, &hooks, e);
    return approvals->control && remembered_load_if_few(approvals, e);
}

/* If the first attempt finds the store damaged, the second one moves it aside and starts a new
 * one. */
static bool open_session_or_recover(struct approvals *approvals, struct err *e)
{
    if (open_session(approvals, e))
        return true;
    if (!approvals->db || !db_is_corrupt(approvals->db))
        return false;
    control_stop(TAKE(approvals->control));
    db_close(TAKE(approvals->db));
    return open_session(approvals, e);
}

static void approvals_free(struct approvals *approvals)
{
    approvals->log.closing = true;
    store_watch_stop(&approvals->store_watch);
    /* What is still in the mailbox may post notices, so the pointer stays set while it empties. */
    mailbox_free(approvals->mailbox);
    queue_free(&approvals->queue);
    control_stop(approvals->control);
    db_close(approvals->db);
    policy_free(approvals->remembered.policy);
    free(approvals->first_branch);
    strv_free(&approvals->session.argv);
    free(approvals);
}

struct approvals *approvals_start(const struct approvals_config *config, struct err *e)
{
    const struct project *project = config->project;
    struct approvals *approvals = xcalloc(1, sizeof *approvals);
    approvals->config = *config;
    approvals->session.project = project->key;
    approvals->session.workspace = project->workspace;
    approvals->session.cwd = project->cwd;
    approvals->session.branch = approvals->first_branch = project_read_branch(project);
    for (size_t i = 0; i < config->argv->count; i++)
        strv_add_owned(&approvals->session.argv,
                       mask_text(&config->secrets, config->argv->items[i]));
    approvals->log.secrets = config->secrets;
    pthread_mutex_init(&approvals->log.lock, NULL);
    pthread_mutex_init(&approvals->remembered.lock, NULL);
    pthread_cond_init(&approvals->remembered.loaded, NULL);

    approvals->mailbox = mailbox_new(e);
    if (approvals->mailbox && mailbox_watch(approvals->mailbox, config->loop, e) &&
        open_session_or_recover(approvals, e)) {
        struct writer_config writer = {approvals->db, approvals->mailbox, on_writer_report,
                                       approvals};
        approvals->log.writer = writer_start(&writer, e);
    }
    if (approvals->log.writer) {
        remembered_load_if_many(approvals);
        approvals->store_watch =
            (struct store_watch){project->state_dir, on_writer_report, .arg = approvals};
        store_watch_start(&approvals->store_watch, config->loop);
        return approvals;
    }
    approvals_free(approvals);
    return NULL;
}

const char *approvals_session(const struct approvals *approvals)
{
    return approvals->session.name;
}

char *approvals_masked(const struct approvals *approvals, const char *text)
{
    return mask_cut_text(&approvals->log.secrets, text);
}

struct approvals_totals approvals_totals(struct approvals *approvals)
{
    return approvals->totals;
}

ticket_t approvals_log(struct approvals *approvals, struct subject *subject,
                       enum decision_result result, enum decider by, bool flagged)
{
    ticket_t ticket = ++approvals->last_ticket;
    bool changes_later = subject->kind != KIND_EXEC || flagged;
    struct log_job *job = log_job_new(&approvals->log, changes_later ? ticket : 0, db_decision_add);
    job->row.subject = *subject;
    *subject = (struct subject){0};
    job->row.flagged = flagged;
    job->row.verdict = (struct db_verdict){.result = result, .by = by};
    if (result == DECISION_DENY)
        approvals->totals.blocked++;
    log_submit_droppable(job);
    return ticket;
}

void approvals_count(struct approvals *approvals, ticket_t ticket, uint64_t count)
{
    log_count(&approvals->log, ticket, count);
}

void approvals_count_quiet_delete(struct approvals *approvals)
{
    approvals->totals.deleted++;
}

void approvals_traffic(struct approvals *approvals, ticket_t ticket, uint64_t sent,
                       uint64_t received, int64_t duration_ms)
{
    struct log_job *job = log_job_new(&approvals->log, ticket, db_decision_traffic);
    job->row.traffic = (struct db_traffic){true, (int64_t)sent, (int64_t)received, duration_ms};
    log_submit_droppable(job);
}

void approvals_list(struct approvals *approvals, recent_fn *listed, void *arg)
{
    recent_list(&approvals->log, listed, arg);
}

static bool write_end(struct writer_job *job, struct db *db, struct err *e)
{
    const struct approvals *approvals = job->arg;
    const struct db_session *session = &approvals->session;
    OWNED char *branch = project_read_branch(approvals->config.project);
    bool same =
        branch && session->branch ? streq(branch, session->branch) : branch == session->branch;
    return (same || db_session_set_branch(db, session->id, branch, e)) &&
           db_session_end(db, session->id, session->status, e);
}

void approvals_stop(struct approvals *approvals, int exit_status)
{
    approvals->log.closing = true;
    mailbox_run(approvals->mailbox);
    queue_withdraw_all(approvals);

    approvals->session.status = exit_status;
    struct writer_job *job = xcalloc(1, sizeof *job);
    *job = (struct writer_job){.write = write_end, .arg = approvals};
    writer_submit(approvals->log.writer, job);
    writer_stop(TAKE(approvals->log.writer));
    approvals_free(approvals);
}

void approvals_hold_store(struct approvals *approvals, bool hold)
{
    writer_hold(approvals->log.writer, hold);
}
