/* supervisor/gate/judge/exec.c - judge a command before it starts. */
#include <fcntl.h>

#include "policy/decide.h"
#include "supervisor/gate/call/installed.h"
#include "supervisor/gate/judge/ask/denial.h"
#include "supervisor/gate/judge/ask/pending_question.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/facts/own_git.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/services/services.h"
#include "util/clock.h"
#include "util/text.h"

#define SEARCH_MS 2000

/* What is looked for among the earlier questions. */
struct wanted {
    const struct call *call;
    const struct request *request;
    const struct gate_match *match;
};

/* dash and Python go on along PATH after any error, and so try /bin/git after /usr/bin/git. */
static bool continues_search(const struct coverage *denied, const struct wanted *wanted)
{
    OWNED char *before = text_command(&denied->request.argv);
    OWNED char *now = text_command(&wanted->request->argv);
    return denied->holder.pid == wanted->call->caller->tgid &&
           clock_steady_ms() - denied->used_ms < SEARCH_MS && streq(before, now);
}

/* An approval covers further execs that the same rule asks about, because that is how a script
 * reaches its interpreter, or npx its tool. A denial covers only the one attempt. */
static bool covers(const struct coverage *earlier, const void *arg)
{
    const struct wanted *wanted = arg;
    return earlier->request.kind == KIND_EXEC && streq(earlier->exec.rule, wanted->match->rule) &&
           coverage_reaches(earlier, wanted->match->facts) &&
           (earlier->verdict == VERDICT_ALLOW || earlier->exec.call_id == wanted->call->notif.id ||
            (earlier->verdict == VERDICT_DENY && continues_search(earlier, wanted)));
}

static enum judgement ask(struct review *review, const struct request *request,
                          const struct gate_match *match)
{
    const struct call *call = review->call;
    struct earlier earlier = earlier_find(review, covers, &(struct wanted){call, request, match});
    if (earlier.coverage)
        return earlier_follow(review, earlier);

    struct question *question = question_new(call, request, match, &(struct strv){0});
    /* Masked first: once it is cut short, a login looks like a host. */
    OWNED char *masked = approvals_masked(call->context->approvals, question->subject.target);
    question->wording = word_exec(masked, match);
    struct coverage *coverage = coverage_new(call->caller, &question->subject.request);
    coverage->exec.rule = xstrdup(match->rule);
    coverage->exec.call_id = call->notif.id;
    bool counted = streq(coverage->program, "git") && !own_git_is_redirected(call);
    return question_ask(review, question, coverage, counted ? COUNT_GIT_LOSS : COUNT_NOTHING);
}

/* A command that a rule other than a built-in one allows is held as if it had been approved, so
 * that its expected effects need no question. is_expected_effect says which those are. */
static void hold_as_answer(struct review *review, const struct request *request,
                           const struct gate_match *match, ticket_t ticket)
{
    struct held_answer answer = {coverage_new(review->call->caller, request), .row.ticket = ticket};
    answer.coverage->verdict = VERDICT_ALLOW;
    answer.coverage->request.facts = match->facts;
    answer.coverage->exec.rule = xstrdup(match->rule);
    answer.coverage->exec.by_rule = match_decider(match) == BY_RULE;
    log_row_count(&answer.row, review);
    answers_add(review->judge, answer);
}

/* A folder's name may just as well be a branch's, unless it is written as a path. */
static bool is_path(void *call, const char *word)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    OWNED char *path = xstrdup(word);
    return resolve_path(call, &(struct call_name){AT_FDCWD, path}, 0, 0, &file) == 0 &&
           file.exists && (!resolved_is(&file, S_IFDIR) || file.slash);
}

/* Each fact is looked up only when a rule needs it. */
static enum judgement match_command(struct review *review, struct request request,
                                    struct gate_match *match)
{
    const struct call *call = review->call;
    struct facts *facts = &review->judge->facts;
    request.chain = call->caller->chain;
    for (unsigned unknown = FACTS_OF_COMMANDS, needs;
         (needs = match_request(call->context, &request, unknown, match)); unknown &= ~needs) {
        OWNED char *program = policy_program_name(request.path, &request.argv);
        bool git = streq(program, "git");
        unsigned found = needs & FACT_UNSAVED;
        enum judgement asked = JUDGE_ALLOW;
        if (needs == FACT_TOOL)
            found = installed_tool_is_caller(call) ? FACT_TOOL : 0;
        else if (git && needs == FACT_OWN)
            found = own_git_is_target(facts, call, &request.argv) ? FACT_OWN : 0;
        else if (git && !own_git_is_redirected(call))
            asked = git_lookup_command(facts, &review->lookups, &request.argv, &found);
        if (asked != JUDGE_ALLOW)
            return asked;
        request.facts |= found;
    }
    return JUDGE_ALLOW;
}

/* The person is told once in a run, and the model each time, but not again as a script starts the
 * program that it wraps. */
static void give_hint(struct review *review, const struct request *request)
{
    const struct call *call = review->call;
    struct judge *judge = review->judge;
    struct request whole = *request;
    whole.chain = call->caller->chain;
    whole.known = FACTS_ALL;
    const char *hint = policy_find_hint(call->context->policy, &whole);
    if (!hint || (hint == judge->last_hint && call->caller->tgid == judge->last_hinted))
        return;
    judge->last_hint = hint;
    judge->last_hinted = call->caller->tgid;
    OWNED char *program = policy_program_name(request->path, &request->argv);
    OWNED char *text = xasprintf("%.60s: %.600s", program, hint);
    OWNED char *escaped = text_escaped(text);
    OWNED char *line = xasprintf("agentsup: %s\n", escaped);
    denial_tell(call, line);
    if (strv_has(&judge->hints_given, hint))
        return;
    strv_add(&judge->hints_given, hint);
    approvals_notify(call->context->approvals, "the agent ran %s", text);
}

static bool service_will_ask(const struct call *call, const struct request *request,
                             const struct gate_match *match)
{
    OWNED_STRV variables = {0};
    OWNED char *cwd = caller_cwd(call->caller);
    return match_is_of(match, LAYER_BUILTIN) && own_git_read_variables(call, &variables) &&
           services_take_question(
               call->context->services,
               &(struct flagged_command){request, &variables, cwd, call->caller->tgid});
}

enum judgement judge_exec(struct review *review, struct request *request)
{
    policy_mark_path_operands(request, is_path, review->call);
    OWNED_MATCH match = {0};
    enum judgement matched = match_command(review, *request, &match);
    if (matched != JUDGE_ALLOW)
        return matched;
    if (match.verdict == VERDICT_ASK && !service_will_ask(review->call, request, &match))
        return ask(review, request, &match);
    if (match.verdict == VERDICT_ASK) {
        match_free(&match);
        match = (struct gate_match){.verdict = VERDICT_ALLOW};
    }

    bool allowed = match.verdict == VERDICT_ALLOW;
    bool by_name = match.rule && !match_is_of(&match, LAYER_BUILTIN);
    ticket_t ticket = log_match(review->call, request, &match, by_name || !allowed);
    if (!allowed)
        denial_tell_rule(review->call, request, &match);
    else if (by_name)
        hold_as_answer(review, request, &match, ticket);
    if (allowed)
        give_hint(review, request);
    return allowed ? JUDGE_ALLOW : JUDGE_DENY;
}
