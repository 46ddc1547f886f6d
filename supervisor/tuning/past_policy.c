#include "supervisor/tuning/past_policy.h"

#include "supervisor/config/load_policy.h"
#include "supervisor/undo/changes/selection.h"

static void take_session(void *arg, const struct db_session *session)
{
    struct past_policy *past = arg;
    past->started_ms = session->started_ms;
    past->name = xstrdup(session->name);
    past->command = session->argv.count ? xstrdup(session->argv.items[0]) : NULL;
    if (!streq(session->workspace, past->project.workspace))
        project_move(&past->project, session->workspace);
    /* The stored key is used, since the workspace may be gone, and with it the way to its
     * repository. */
    free(past->project.key);
    past->project.key = xstrdup(session->project);
}

static void take_remembered(void *arg, const struct db_rule *rule)
{
    struct past_policy *past = arg;
    struct err e;
    if (rule->time_ms > past->started_ms)
        return;
    OWNED char *origin = xasprintf("remembered rule %lld", (long long)rule->id);
    if (!policy_add_text(past->remembered, LAYER_REMEMBERED, origin, rule->text, strlen(rule->text),
                         &e))
        say("%s", e.text);
}

bool past_policy_open(struct past_policy *past, struct db *db, const char *word, struct err *e)
{
    if (!project_find(&past->project, NULL, e) ||
        !selection_find_run(db, &past->project, word, &past->id, e) ||
        !db_sessions(db, past->id, take_session, past, e))
        return false;
    past->remembered = policy_new(past->project.workspace, past->project.home);
    return db_rules(db, past->id, take_remembered, past, e);
}

static bool has_rule(const struct policy *policy, const char *text)
{
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++)
        if (streq(line->text, text))
            return true;
    return false;
}

/* Add the rule that a row names, if the policy lacks it. The column may instead hold a reason in
 * words, such as why a connection was reset. That does not parse, and is left out. */
static void recover_rule(void *policy, const struct db_decision *row)
{
    const char *text = row->subject.rule;
    struct err ignored;
    if (!text || row->verdict.by == BY_REMEMBERED || has_rule(policy, text))
        return;
    if (!policy_add_text(policy, LAYER_COMMAND_LINE, "the record", text, strlen(text), &ignored))
        return;
}

struct policy *past_policy_load(const struct past_policy *past, struct db *db, struct err *e)
{
    struct options options = {.workspace = past->project.workspace, .command = past->command};
    struct policy *policy = load_policy(&options, &past->project, e);
    if (!policy ||
        db_decisions(db, &(struct db_filter){.session = past->id}, recover_rule, policy, e))
        return policy;
    policy_free(policy);
    return NULL;
}

void past_policy_free(struct past_policy *past)
{
    free(past->name);
    free(past->command);
    project_free(&past->project);
    policy_free(past->remembered);
}
