/* supervisor/approvals/approvals.c - the beginning and end of a session. */
#include <errno.h>
#include <event2/event.h>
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
    if (notice->view->notice)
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

static void on_mail(evutil_socket_t fd, short what, void *mailbox)
{
    (void)fd, (void)what;
    mailbox_run(mailbox);
}

static bool open_mailbox(struct approvals *approvals, struct err *e)
{
    approvals->mailbox = mailbox_new(e);
    if (!approvals->mailbox)
        return false;
    approvals->mail = event_new(approvals->config.loop, mailbox_fd(approvals->mailbox),
                                EV_READ | EV_PERSIST, on_mail, approvals->mailbox);
    if (!approvals->mail || event_add(approvals->mail, NULL) < 0)
        return err_set(e, errno, "watch the queue of questions");
    return true;
}

static bool open_session(struct approvals *approvals, struct err *e)
{
    approvals->db = db_open(approvals->state_dir, DB_RUN, e);
    if (!approvals->db)
        return false;
    if (db_kept_aside(approvals->db))
        approvals_notify(approvals,
                         "the store was damaged and is kept as %s; the log and remembered "
                         "decisions start afresh",
                         db_kept_aside(approvals->db));
    if (!db_session_begin(approvals->db, &approvals->session, e))
        return false;
    /* Listen before reading the rules, so that no change falls between the two. */
    struct control_hooks hooks = {approvals, queue_on_answer, remembered_on_reload};
    approvals->control = control_start(approvals->config.loop, approvals->state_dir,
                                       approvals->session.name, &hooks, e);
    return approvals->control && remembered_load_few(approvals, e);
}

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
    approvals->stopping = true;
    if (approvals->mail)
        event_free(approvals->mail);
    /* Letters post notices, so the mailbox must stay in place while it empties. */
    mailbox_free(approvals->mailbox);
    queue_free(approvals);
    control_stop(approvals->control);
    db_close(approvals->db);
    if (approvals->remembered)
        policy_free(approvals->remembered);
    pthread_cond_destroy(&approvals->loaded);
    pthread_mutex_destroy(&approvals->lock);
    strv_free(&approvals->session.argv);
    free(approvals->state_dir);
    free(approvals->workspace);
    free(approvals->home);
    free(approvals);
}

struct approvals *approvals_start(const struct approvals_config *config, struct err *e)
{
    const struct project *project = config->project;
    struct approvals *approvals = xcalloc(1, sizeof *approvals);
    approvals->config = *config;
    approvals->state_dir = xstrdup(project->state_dir);
    approvals->workspace = xstrdup(project->workspace);
    approvals->home = xstrdup(project->home);
    approvals->session.project = project->key;
    approvals->session.workspace = project->workspace;
    approvals->session.cwd = project->cwd;
    strv_extend(&approvals->session.argv, config->argv);
    pthread_mutex_init(&approvals->lock, NULL);
    pthread_cond_init(&approvals->loaded, NULL);

    if (open_mailbox(approvals, e) && open_session_or_recover(approvals, e)) {
        struct writer_config writer = {approvals->db, approvals->mailbox, on_writer_report,
                                       approvals};
        approvals->writer = writer_start(&writer, e);
    }
    if (approvals->writer) {
        remembered_load_rest(approvals);
        return approvals;
    }
    approvals_free(approvals);
    return NULL;
}

const char *approvals_session(const struct approvals *approvals)
{
    return approvals->session.name;
}

struct approvals_totals approvals_totals(struct approvals *approvals)
{
    return (struct approvals_totals){
        .asked = approvals->asked,
        .allowed = approvals->allowed,
        .denied = approvals->denied,
        .blocked = approvals->blocked,
    };
}

struct end_job {
    struct writer_job job;
    int64_t session;
    int status;
};

static bool write_end(struct writer_job *base, struct db *db, struct err *e)
{
    const struct end_job *job = (struct end_job *)base;
    return db_session_end(db, job->session, job->status, e);
}

static void release_end(struct writer_job *job)
{
    free(job);
}

void approvals_stop(struct approvals *approvals, int exit_status)
{
    if (!approvals)
        return;
    approvals->stopping = true;
    mailbox_run(approvals->mailbox);
    queue_withdraw_all(approvals);

    struct end_job *job = xcalloc(1, sizeof *job);
    job->job = (struct writer_job){.write = write_end, .release = release_end};
    job->session = approvals->session.id;
    job->status = exit_status;
    writer_submit(approvals->writer, &job->job);
    writer_stop(TAKE(approvals->writer));
    approvals_free(approvals);
}

void approvals_hold_store(struct approvals *approvals, bool hold)
{
    writer_hold(approvals->writer, hold);
}
