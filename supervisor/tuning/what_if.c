/* supervisor/tuning/what_if.c - `agentsup replay --policy FILE`: match a session's requests again.
 */
#include <stdio.h>

#include "policy/decide.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/tuning/past_policy.h"

struct whatif {
    const char *session, *file;
    bool json, bad_file;
    struct past_policy past;
    struct policy *without, *with;
    bool about_files; /* the file has a rule about them */
    size_t rows, changed, unknown, drifted;
};

/* What the file makes of one row. */
struct effect {
    enum verdict before;
    unsigned verdicts;       /* a bit for each that is possible */
    const struct rule *rule; /* behind one that is not `before` */
};

static bool same_ruling(struct match a, struct match b)
{
    if (!a.rule || !b.rule)
        return a.rule == b.rule;
    return streq(rule_origin(a.rule), rule_origin(b.rule)) &&
           streq(rule_text(a.rule), rule_text(b.rule));
}

static enum verdict recorded_verdict(const struct db_decision *row)
{
    if (row->asked)
        return VERDICT_ASK;
    return row->verdict.result == DECISION_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
}

/* Where the file has no say the record stands, even if today's layers disagree with it. */
static struct effect find_effect(struct whatif *whatif, const struct db_decision *row)
{
    struct effect effect = {.before = recorded_verdict(row)};
    bool answered_earlier = !row->asked && row->verdict.by != BY_RULE, explained = false;
    const struct policy *memory = row->asked || answered_earlier ? NULL : whatif->past.remembered;
    struct request guess;
    unsigned consulted = 0;
    for (size_t i = 0; policy_guess_facts(&row->subject.request, i, &guess); i++) {
        struct match old = policy_decide_assuming(whatif->without, memory, &guess, &consulted);
        struct match new = policy_decide_assuming(whatif->with, memory, &guess, &consulted);
        explained |= old.verdict == effect.before || answered_earlier;
        if (same_ruling(old, new) || (answered_earlier && new.verdict == VERDICT_ASK))
            new.verdict = effect.before;
        effect.verdicts |= 1U << new.verdict;
        if (new.verdict != effect.before)
            effect.rule = new.rule;
    }
    whatif->drifted += !explained;
    return effect;
}

static char *verdict_names(unsigned verdicts)
{
    OWNED_BUF names = {0};
    for (enum verdict verdict = 0; verdict <= VERDICT_DENY; verdict++)
        if (verdicts & (1U << verdict))
            buf_printf(&names, "%s%s", names.len ? "|" : "", verdict_name(verdict));
    return buf_take(&names);
}

static bool covered_others(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    return subject->kind < KIND_EXEC &&
           (row->count > 1 || subject->scope.count > 1 ||
            (subject->scope.count && ends_with(subject->scope.items[0], "/")));
}

static void print_row(const struct whatif *whatif, const struct db_decision *row,
                      const char *result, const struct effect *effect)
{
    OWNED char *target = request_target(&row->subject.request);
    OWNED char *after = verdict_names(effect->verdicts);
    const char *kind = kind_name(row->subject.kind), *before = verdict_name(effect->before);
    const struct rule *rule = effect->rule;
    if (whatif->json) {
        output_json(json_pack(
            "{ss sI ss so ss ss so so sb}", "result", result, "id", (json_int_t)row->id, "kind",
            kind, "target", output_json_string(target), "before", before, "after", after, "rule",
            output_json_string(rule ? rule_text(rule) : NULL), "origin",
            output_json_string(rule ? rule_origin(rule) : NULL), "partial", covered_others(row)));
        return;
    }
    printf("%5lld  %-7s  %s -> %s  %s", (long long)row->id, result, before, after, kind);
    output_escaped(" ", target, "\n");
    if (rule) {
        output_escaped("       rule: ", rule_text(rule), "");
        output_escaped("  (", rule_origin(rule), ")\n");
    }
    if (strchr(after, '|'))
        puts("       cannot tell which: git was not asked about this file at the time");
    if (covered_others(row))
        puts("       cannot tell for the other files that this row covered");
}

static void compare_row(void *arg, const struct db_decision *row)
{
    struct whatif *whatif = arg;
    if (!past_policy_has_request(row) || (!row->asked && row->verdict.by == BY_ERROR))
        return;
    whatif->rows++;
    struct effect effect = find_effect(whatif, row);
    unsigned same = 1U << effect.before;
    if (!(effect.verdicts & same)) {
        whatif->changed++;
        print_row(whatif, row, "changed", &effect);
    } else if (effect.verdicts != same || (whatif->about_files && covered_others(row))) {
        whatif->unknown++;
        print_row(whatif, row, "unknown", &effect);
    }
}

/* The file's rules follow those that were recovered from the record. */
static const struct rule *file_rule(const struct whatif *whatif, enum kind kind, size_t index)
{
    size_t first = 0;
    while (policy_rule(whatif->without, kind, LAYER_COMMAND_LINE, first))
        first++;
    return policy_rule(whatif->with, kind, LAYER_COMMAND_LINE, first + index);
}

static void print_unrecorded(const struct whatif *whatif, const char *text, const char *origin,
                             const char *why)
{
    if (whatif->json) {
        output_json(json_pack("{ss so so ss}", "result", "unrecorded", "rule",
                              output_json_string(text), "origin", output_json_string(origin), "why",
                              why));
        return;
    }
    output_escaped("cannot tell all that `", text, "`");
    output_escaped(" (", origin, ") would do: ");
    puts(why);
}

static bool is_rule_line(const char *text)
{
    return starts_with(text, "allow ") || starts_with(text, "ask ") || starts_with(text, "deny ") ||
           starts_with(text, "scratch ");
}

static void print_blind_spots(const struct whatif *whatif)
{
    const struct rule *rule;
    for (enum kind kind = 0; kind < KIND_EXEC; kind++)
        for (size_t i = 0; (rule = file_rule(whatif, kind, i)); i++)
            if (starts_with(rule_text(rule), "ask ") || starts_with(rule_text(rule), "deny "))
                print_unrecorded(whatif, rule_text(rule), rule_origin(rule),
                                 kind == KIND_DELETE ? "deletes of scratch files have no row"
                                                     : "allowed writes have no row");
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(whatif->with, i)); i++)
        if (line->layer == LAYER_COMMAND_LINE && !is_rule_line(line->text))
            print_unrecorded(whatif, line->text, line->origin, "only rules are replayed");
}

static void print_summary(const struct whatif *whatif)
{
    if (whatif->drifted)
        say("today's policy does not explain %zu of the rows: it has changed, or the session had "
            "options that the record does not hold",
            whatif->drifted);
    if (whatif->json)
        return;
    printf("%zu of %zu recorded requests would change", whatif->changed, whatif->rows);
    if (whatif->unknown)
        printf(", and %zu more might", whatif->unknown);
    output_escaped(" (session ", whatif->past.name, ")\n");
}

static bool load_file(struct whatif *whatif, struct err *e)
{
    const struct strv *warnings = policy_warnings(whatif->with);
    size_t known = warnings->count;
    whatif->bad_file = !load_policy_file(whatif->with, LAYER_COMMAND_LINE, whatif->file, e);
    for (size_t i = known; i < warnings->count; i++)
        say("%s", warnings->items[i]);
    for (enum kind kind = 0; kind < KIND_EXEC; kind++)
        whatif->about_files |= file_rule(whatif, kind, 0) != NULL;
    return !whatif->bad_file;
}

static bool compare(struct db *db, const struct project *here, void *arg, struct err *e)
{
    (void)here;
    struct whatif *whatif = arg;
    if (!past_policy_open(&whatif->past, db, whatif->session, e))
        return false;
    whatif->without = past_policy_policy(&whatif->past, db, e);
    whatif->with = whatif->without ? past_policy_policy(&whatif->past, db, e) : NULL;
    if (!whatif->with || !load_file(whatif, e) ||
        !db_decisions(db, &(struct db_filter){.session = whatif->past.id}, compare_row, whatif, e))
        return false;
    print_blind_spots(whatif);
    print_summary(whatif);
    return true;
}

int cli_whatif(const char *session, const char *policy_file, bool json)
{
    struct whatif whatif = {.session = session, .file = policy_file, .json = json};
    int status = cli_with_store(compare, &whatif);
    policy_free(whatif.with);
    policy_free(whatif.without);
    past_policy_free(&whatif.past);
    if (whatif.bad_file)
        return STATUS_USAGE;
    return whatif.changed ? STATUS_NEGATIVE : status;
}
