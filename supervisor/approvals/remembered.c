/* supervisor/approvals/remembered.c - the answers that the person asked to remember, as a policy
 * that any thread can consult.
 * Promises: the policy is only ever replaced whole, with what the store holds. So a rule is in
 *           force only once it is stored. */
#include "supervisor/approvals/internal.h"
#include "util/buf.h"

#define FEW_RULES 64 /* this many load in the time that the sandbox takes to start */

struct loading {
    struct approvals *approvals;
    struct policy *policy;
};

static struct policy *empty_policy(const struct approvals *approvals)
{
    return policy_new(approvals->config.project->workspace, approvals->config.project->home);
}

static void load_rule(void *arg, const struct db_rule *rule)
{
    const struct loading *loading = arg;
    struct err e;
    if (loading->approvals->log.closing) {
        db_rules_abandon(loading->approvals->db);
        return;
    }
    OWNED char *origin = xasprintf("remembered rule %lld", (long long)rule->id);
    if (!policy_add_text(loading->policy, LAYER_REMEMBERED, origin, rule->text, strlen(rule->text),
                         &e))
        approvals_notify(loading->approvals, "%s; `agentsup rules forget %lld` removes it", e.text,
                         (long long)rule->id);
}

bool remembered_load(struct approvals *approvals, struct db *db, struct err *e)
{
    struct loading loading = {approvals, empty_policy(approvals)};
    bool ok = db_rules(db, approvals->session.id, load_rule, &loading, e);
    if (!ok) {
        /* The old rules may include one that has been forgotten. With no rules, the person is
         * asked. */
        policy_free(loading.policy);
        loading.policy = empty_policy(approvals);
    }
    pthread_mutex_lock(&approvals->remembered.lock);
    struct policy *old = approvals->remembered.policy;
    approvals->remembered.policy = loading.policy;
    pthread_cond_broadcast(&approvals->remembered.loaded);
    pthread_mutex_unlock(&approvals->remembered.lock);
    policy_free(old);
    return ok || approvals->log.closing;
}

bool remembered_load_if_few(struct approvals *approvals, struct err *e)
{
    bool many = false;
    return db_rules_exceed(approvals->db, FEW_RULES, &many, e) &&
           (many || remembered_load(approvals, approvals->db, e));
}

const struct policy *approvals_lock_remembered(struct approvals *approvals)
{
    pthread_mutex_lock(&approvals->remembered.lock);
    while (!approvals->remembered.policy) {
        writer_hurry(approvals->log.writer);
        pthread_cond_wait(&approvals->remembered.loaded, &approvals->remembered.lock);
    }
    return approvals->remembered.policy;
}

void approvals_unlock_remembered(struct approvals *approvals)
{
    pthread_mutex_unlock(&approvals->remembered.lock);
}

char *remembered_compose(const struct approvals *approvals, const struct question *question,
                         const struct answer *answer, struct err *e)
{
    if (answer->suggestion >= question->suggestions.count) {
        err_format(e, 0, "the question offers no such rule");
        return NULL;
    }
    const char *word = answer->result == DECISION_ALLOW ? "allow" : "deny";
    OWNED_BUF text = {0};
    for (const char *line = question->suggestions.items[answer->suggestion]; *line;) {
        size_t length = strcspn(line, "\n");
        buf_printf(&text, "%s%s %.*s", text.len ? "\n" : "", word, (int)length, line);
        line += length + (line[length] == '\n');
    }
    /* Store no rule that would fail to load. */
    struct policy *trial = empty_policy(approvals);
    bool ok = policy_add_text(trial, LAYER_REMEMBERED, "the rule", buf_str(&text), text.len, e);
    policy_free(trial);
    return ok ? buf_take(&text) : NULL;
}

/* A job in which the writer reads the remembered rules again. Its `arg` is the approvals. */
struct reload_job {
    struct writer_job job;
    struct control_client *client; /* waits for a reply, or NULL */
    int64_t forget;                /* the id of a rule to remove first, or 0 */
};

static bool write_forget(struct writer_job *base, struct db *db, struct err *e)
{
    bool found = false;
    return db_rule_forget(db, ((struct reload_job *)base)->forget, &found, e);
}

static bool read_rules(struct writer_job *base, struct db *db, struct err *e)
{
    struct approvals *approvals = base->arg;
    if (((struct reload_job *)base)->forget)
        control_reload(approvals->config.project->state_dir, approvals->session.name, e);
    return remembered_load(approvals, db, e);
}

static void on_reloaded(struct writer_job *base)
{
    const struct reload_job *job = (struct reload_job *)base;
    if (base->failure)
        approvals_notify(base->arg, "cannot %s: %s",
                         job->forget ? "forget the rule" : "read remembered rules", base->failure);
    const struct approvals *approvals = base->arg;
    const struct control_run *run = &approvals->config.run;
    if (job->client && run->rules_changed && !approvals->log.closing)
        run->rules_changed(run->arg);
    control_reply(job->client, !base->failure, base->failure);
}

static void reload(struct approvals *approvals, struct control_client *client, int64_t forget,
                   enum writer_urgency urgency)
{
    struct reload_job *job = xcalloc(1, sizeof *job);
    job->job = (struct writer_job){
        .urgency = urgency,
        .write = forget ? write_forget : NULL,
        .read = read_rules,
        .done = on_reloaded,
        .arg = approvals,
    };
    job->client = client;
    job->forget = forget;
    writer_submit(approvals->log.writer, &job->job);
}

/* Batched, so as not to compete with the start. Whoever needs the rules sooner hurries the
 * writer. */
void remembered_load_if_many(struct approvals *approvals)
{
    if (!approvals->remembered.policy)
        reload(approvals, NULL, 0, WRITER_BATCHED);
}

void remembered_on_reload(void *approvals, struct control_client *client)
{
    reload(approvals, client, 0, WRITER_AT_ONCE);
}

void approvals_forget(struct approvals *approvals, int64_t rule_id)
{
    reload(approvals, NULL, rule_id, WRITER_SYNCED);
}
