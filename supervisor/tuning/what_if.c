#include "supervisor/tuning/what_if.h"

#include "policy/decide.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/tuning/past_requests.h"
#include "util/mask.h"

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
    if (row->subject.kind == KIND_GRANT || !past_requests_recorded(row) ||
        (!row->asked && row->verdict.by == BY_ERROR))
        return;
    what_if->rows++;
    for (size_t i = 0; i < row->subject.request.argv.count; i++)
        what_if->has_masked |= mask_shows(row->subject.request.argv.items[i]);
    struct what_if_row result = decide_again(what_if, row);
    if (result.after == 1U << result.before && !(what_if->has_file_rules && result.partial))
        return;
    what_if->changed += result.changed;
    what_if->unknown += !result.changed;
    what_if->on_row(what_if, &result);
}

static void report_unrecorded(const struct what_if *what_if)
{
    const struct policy_line *line;
    for (enum kind kind = 0; kind < KIND_EXEC; kind++)
        for (size_t i = what_if->first_line; (line = policy_line(what_if->with, i)); i++)
            if (line->rule && line->kind == kind && !starts_with(line->text, "allow "))
                what_if->on_unrecorded(what_if, line->text, rule_origin(line->rule),
                                       kind == KIND_DELETE ? "deletes of scratch files have no row"
                                                           : "allowed writes have no row");
    for (size_t i = what_if->first_line; (line = policy_line(what_if->with, i)); i++)
        if (!line->rule)
            what_if->on_unrecorded(what_if, line->text, line->origin, "only rules are replayed");
        else if (what_if->has_masked && line->kind == KIND_EXEC && strchr(line->text, '@'))
            what_if->on_unrecorded(what_if, line->text, rule_origin(line->rule),
                                   "the login in a URL is masked in the log");
}

static bool load_file(struct what_if *what_if, struct err *e)
{
    const struct strv *warnings = policy_warnings(what_if->with);
    size_t earlier = warnings->count;
    while (policy_line(what_if->with, what_if->first_line))
        what_if->first_line++;
    what_if->bad_file = !load_policy_file(what_if->with, LAYER_COMMAND_LINE, what_if->file, e);
    for (size_t i = earlier; i < warnings->count; i++)
        say("%s", warnings->items[i]);
    const struct policy_line *line;
    for (size_t i = what_if->first_line; (line = policy_line(what_if->with, i)); i++)
        what_if->has_file_rules |= line->rule && line->kind < KIND_EXEC;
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
