#include "supervisor/log/recent.h"

#include "supervisor/log/log.h"

enum {
    RECENT_MAX = 500,
    TARGET_MAX = 4096, /* a command line can be megabytes long */
};

struct list_job {
    struct writer_job job;
    struct log *log;
    recent_fn *listed;
    size_t count;
    struct recent_decision list[RECENT_MAX];
    /* What ties each decision to a remembered rule: the id of the rule that it made, or the policy
     * line that decided it. */
    int64_t made[RECENT_MAX];
    char *decided_by[RECENT_MAX];
};

static void add_decision(void *arg, const struct db_decision *row)
{
    struct list_job *job = arg;
    job->made[job->count] = row->verdict.rule_id;
    if (row->verdict.by == BY_REMEMBERED)
        job->decided_by[job->count] = xstrdup(row->subject.rule);
    job->list[job->count++] = (struct recent_decision){
        .time_ms = row->time_ms,
        .kind = row->subject.kind,
        .result = row->verdict.result,
        .by = row->verdict.by,
        .target = xstrndup(row->subject.target ? row->subject.target : "", TARGET_MAX),
    };
}

static bool has_line(const char *text, const char *line)
{
    size_t length = strlen(line);
    for (const char *at = text; length && (at = strstr(at, line)); at++)
        if ((at == text || at[-1] == '\n') && (at[length] == '\n' || !at[length]))
            return true;
    return false;
}

static void attach_rule(void *arg, const struct db_rule *rule)
{
    struct list_job *job = arg;
    for (size_t i = 0; i < job->count; i++) {
        if (job->made[i] != rule->id &&
            !(job->decided_by[i] && has_line(rule->text, job->decided_by[i])))
            continue;
        free(job->list[i].rule);
        job->list[i].rule = xstrdup(rule->text);
        job->list[i].rule_id = rule->id;
    }
}

static bool read_list(struct writer_job *base, struct db *db, struct err *e)
{
    struct list_job *job = (struct list_job *)base;
    int64_t session = job->log->session;
    struct db_filter filter = {.session = session, .flagged = true, .last = RECENT_MAX};
    return db_decisions(db, &filter, add_decision, job, e) &&
           db_rules(db, session, attach_rule, job, e);
}

static void on_listed(struct writer_job *base)
{
    const struct list_job *job = (struct list_job *)base;
    if (job->log->closing)
        return;
    if (base->failure)
        writer_report(job->log->writer, xasprintf("cannot list the decisions: %s", base->failure));
    job->listed(base->arg, job->list, job->count);
}

static void release_list(struct writer_job *base)
{
    struct list_job *job = (struct list_job *)base;
    for (size_t i = 0; i < job->count; i++) {
        free(job->list[i].target);
        free(job->list[i].rule);
        free(job->decided_by[i]);
    }
}

void recent_list(struct log *log, recent_fn *listed, void *arg)
{
    struct list_job *job = xcalloc(1, sizeof *job);
    job->job = (struct writer_job){
        .urgency = WRITER_AT_ONCE,
        .read = read_list,
        .done = on_listed,
        .release = release_list,
        .arg = arg,
    };
    job->log = log;
    job->listed = listed;
    writer_submit(log->writer, &job->job);
}
