#include "supervisor/tuning/what_if.h"

#include "policy/decide.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/tuning/past_requests.h"

/* The two matches come from two copies of the policy, so their rules are compared by text. */
static bool same_rule(struct match a, struct match b)
{
    if (!a.rule || !b.rule)
        return a.rule == b.rule;
    return streq(rule_origin(a.rule), rule_origin(b.rule)) &&
           streq(rule_text(a.rule), rule_text(b.rule));
}

static enum verdict logged_verdict(const struct db_decision *row)
{
    if (row->asked)
        return VERDICT_ASK;
    return row->verdict.result == DECISION_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
}

static bool covered_other_files(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    return subject->kind < KIND_EXEC &&
           (row->count > 1 || subject->scope.count > 1 ||
            (subject->scope.count && ends_with(subject->scope.items[0], "/")));
}

/* Where the file has no say, the logged verdict stands, even if today's layers disagree with it. */
static struct what_if_row decide_again(struct what_if *what_if, const struct db_decision *row)
{
    struct what_if_row result = {row, logged_verdict(row), .partial = covered_other_files(row)};
    /* An earlier answer settled this row, and would settle it again if the file made it ask. */
    bool answered_earlier = !row->asked && row->verdict.by != BY_RULE;
    const struct policy *remembered =
        row->asked || answered_earlier ? NULL : what_if->past.remembered;
    bool asked_regardless = past_requests_asked_regardless(row);
    bool explained = answered_earlier || asked_regardless;
    struct request request = past_requests_marked(row), guess;
    for (size_t i = 0; policy_guess_facts(&request, i, &guess); i++) {
        struct match without = policy_decide(what_if->without, remembered, &guess);
        struct match with = policy_decide(what_if->with, remembered, &guess);
        explained |= without.verdict == result.before;
        if (same_rule(without, with) || (answered_earlier && with.verdict == VERDICT_ASK) ||
            (asked_regardless && with.verdict == VERDICT_ALLOW))
            with.verdict = result.before;
        result.after |= 1U << with.verdict;
        if (with.verdict != result.before)
            result.rule = with.rule;
    }
    what_if->unexplained += !explained;
    result.changed = !(result.after & 1U << result.before);
    return result;
}

static void compare_row(void *arg, const struct db_decision *row)
{
    struct what_if *what_if = arg;
    if (!past_requests_recorded(row) || (!row->asked && row->verdict.by == BY_ERROR))
        return;
    what_if->rows++;
    struct what_if_row result = decide_again(what_if, row);
    if (result.after == 1U << result.before && !(what_if->has_file_rules && result.partial))
        return;
    what_if->changed += result.changed;
    what_if->unknown += !result.changed;
    what_if->on_row(what_if, &result);
}

/* The file's rules of one kind, in order. In their layer they follow the rules from the log. */
static const struct rule *file_rule(const struct what_if *what_if, enum kind kind, size_t index)
{
    size_t first = 0;
    while (policy_rule(what_if->without, kind, LAYER_COMMAND_LINE, first))
        first++;
    return policy_rule(what_if->with, kind, LAYER_COMMAND_LINE, first + index);
}

static bool is_ask_or_deny(const char *line)
{
    return starts_with(line, "ask ") || starts_with(line, "deny ");
}

static void report_unrecorded(const struct what_if *what_if)
{
    const struct rule *rule;
    for (enum kind kind = 0; kind < KIND_EXEC; kind++)
        for (size_t i = 0; (rule = file_rule(what_if, kind, i)); i++)
            if (is_ask_or_deny(rule_text(rule)))
                what_if->on_unrecorded(what_if, rule_text(rule), rule_origin(rule),
                                       kind == KIND_DELETE ? "deletes of scratch files have no row"
                                                           : "allowed writes have no row");
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(what_if->with, i)); i++)
        if (line->layer == LAYER_COMMAND_LINE && !is_ask_or_deny(line->text) &&
            !starts_with(line->text, "allow "))
            what_if->on_unrecorded(what_if, line->text, line->origin, "only rules are replayed");
}

static bool load_file(struct what_if *what_if, struct err *e)
{
    const struct strv *warnings = policy_warnings(what_if->with);
    size_t earlier = warnings->count;
    what_if->bad_file = !load_policy_file(what_if->with, LAYER_COMMAND_LINE, what_if->file, e);
    for (size_t i = earlier; i < warnings->count; i++)
        say("%s", warnings->items[i]);
    for (enum kind kind = 0; kind < KIND_EXEC; kind++)
        what_if->has_file_rules |= file_rule(what_if, kind, 0) != NULL;
    return !what_if->bad_file;
}

bool what_if_run(struct what_if *what_if, struct db *db, struct err *e)
{
    struct past_policy *past = &what_if->past;
    if (!past_policy_open(past, db, what_if->session, e))
        return false;
    what_if->without = past_policy_load(past, db, e);
    what_if->with = what_if->without ? past_policy_load(past, db, e) : NULL;
    if (!what_if->with || !load_file(what_if, e) ||
        !db_decisions(db, &(struct db_filter){.session = past->id}, compare_row, what_if, e))
        return false;
    report_unrecorded(what_if);
    return true;
}

void what_if_free(struct what_if *what_if)
{
    policy_free(what_if->with);
    policy_free(what_if->without);
    past_policy_free(&what_if->past);
}
