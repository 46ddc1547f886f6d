#include "supervisor/gate/judge/ask/pending_question.h"

#include <utlist.h>

#include "policy/decide.h"
#include "supervisor/gate/judge/ask/denial.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "util/clock.h"
#include "util/fd.h"

#define LIVENESS_MS 1000
/* A denial by error, such as a full queue, is no reason to refuse what comes much later. */
#define ERROR_HOLDS_MS 1000

struct pending_question {
    struct judge *judge;
    ticket_t ticket;
    struct coverage *coverage;
    struct statx *shown; /* each entry of the scope as it was shown; NULL once that is outdated */
    struct question_count *count;
    struct review *waiters; /* never empty */
    int64_t checked_ms;     /* when its calls were last seen to be live */
    struct pending_question *prev, *next;
};

/* An answer on its way from the main thread. */
struct delivery {
    struct judge *judge;
    ticket_t ticket;
    struct answer answer;
};

struct question *question_new(const struct call *call, const struct request *request,
                              const struct gate_match *match, const struct strv *scope)
{
    struct question *question = xcalloc(1, sizeof *question);
    question->subject = log_describe(call, request, match);
    const struct agent_command *command =
        agent_commands_find(&call->context->commands, call->caller);
    question->command = command && command->executed ? xstrdup(command->text) : NULL;
    question->default_suggestion = policy_suggest_rules(
        call->context->policy, &question->subject.request, scope, &question->suggestions);
    return question;
}

static struct call *remove_waiter(struct review *review)
{
    DL_DELETE(review->question->waiters, review);
    watch_stop(&review->call->context->loop, &review->watch);
    return review->call;
}

/* Frees the question, and appends the calls that waited for it to a list. */
static void close_question(struct pending_question *question, struct call **calls)
{
    while (question->waiters) {
        struct call *call = remove_waiter(question->waiters);
        DL_APPEND(*calls, call);
    }
    question_count_cancel(&question->count);
    DL_DELETE(question->judge->questions, question);
    coverage_free(question->coverage);
    free(question->shown);
    free(question);
}

static void on_waiter_gone(void *arg)
{
    struct pending_question *question = ((struct review *)arg)->question;
    struct call *call = remove_waiter(arg), *none = NULL;
    if (!question->waiters) {
        approvals_withdraw(call->context->approvals, question->ticket);
        close_question(question, &none);
    }
    call->gone = true;
    call->run(call);
}

static enum judgement add_waiter(struct pending_question *question, struct review *review)
{
    struct call *call = review->call;
    struct loop *loop = &call->context->loop;
    review->watch = (struct watch){on_waiter_gone, review, -1};
    bool watched = watch_start(loop, &review->watch, call->caller->tgid);
    review->status.out_of_fds = !watched && fd_ran_out(errno);
    if (!watched || !call_is_live(call)) { /* a dead caller's pid could be a stranger's by now */
        watch_stop(loop, &review->watch);
        return JUDGE_DENY;
    }
    review->status.has_waited = true;
    review->question = question;
    DL_APPEND(question->waiters, review);
    loop_tick_within(loop, LIVENESS_MS);
    return JUDGE_WAIT;
}

/* A name that is missing reads as inode 0, and one that cannot be examined as no real file. */
static struct statx look_at(const struct pending_question *question, size_t entry)
{
    struct statx st;
    OWNED char *path = scope_path(question->coverage->files.scope.items[entry]);
    if (sandbox_stat_path(question->judge->facts.context->sandbox, path, &st))
        return st;
    return (struct statx){.stx_ino = errno == ENOENT ? 0 : UINT64_MAX};
}

/* An approval applies only to the files that were shown. That one of them has gone does no harm. */
static bool is_as_shown(const struct pending_question *question)
{
    for (size_t i = 0; i < question->coverage->files.scope.count; i++) {
        struct statx now = look_at(question, i);
        if (!question->shown || (now.stx_ino && !same_file(&now, &question->shown[i])))
            return false;
    }
    return true;
}

/* Each process that waited on a question about a connection gets the answer for itself. */
static void share_answer(struct judge *judge, const struct held_answer *answer,
                         const struct call *call)
{
    const struct caller *caller = callers_get(&call->context->callers, (pid_t)call->notif.pid);
    if (!caller || caller_is_under(caller, answer->coverage->holder))
        return;
    struct coverage *coverage = coverage_new(caller, &answer->coverage->request);
    coverage->verdict = answer->coverage->verdict;
    answers_add(judge, (struct held_answer){coverage, .denial = xstrdup(answer->denial),
                                            .unattended = answer->unattended});
}

static void take_answer(struct pending_question *question, const struct answer *answer)
{
    struct judge *judge = question->judge;
    struct coverage *coverage = question->coverage;
    bool allowed = answer->result == DECISION_ALLOW;
    struct call *calls = NULL, *call;
    if (allowed && !is_as_shown(question)) { /* the calls will ask again */
        close_question(question, &calls);
        calls_run(calls);
        return;
    }
    coverage->verdict = allowed ? VERDICT_ALLOW : VERDICT_DENY;
    if (answer->by == BY_ERROR)
        coverage->idle_ms = ERROR_HOLDS_MS;
    struct held_answer held = {
        TAKE(question->coverage), .row.ticket = question->ticket,
        .denial = denial_line(&coverage->request, decider_phrases[answer->by], answer->message),
        .unattended = !allowed && answer->by != BY_PERSON};
    close_question(question, &calls);
    DL_FOREACH (calls, call) {
        if (answer->kill)
            denial_kill(call);
        else if (coverage->request.kind == KIND_CONNECT)
            share_answer(judge, &held, call);
    }
    answers_add(judge, held);
    calls_run(calls);
}

void questions_close_settled(struct judge *judge)
{
    struct approvals *approvals = judge->facts.context->approvals;
    struct call *calls = NULL;
    struct pending_question *question, *next;
    DL_FOREACH_SAFE (judge->questions, question, next) {
        struct match match =
            policy_decide(judge->facts.context->policy, approvals_lock_remembered(approvals),
                          &question->coverage->request);
        bool settled = match.rule && rule_layer(match.rule) == LAYER_REMEMBERED;
        approvals_unlock_remembered(approvals);
        if (!settled)
            continue;
        approvals_settle(approvals, question->ticket,
                         match.verdict == VERDICT_ALLOW ? DECISION_ALLOW : DECISION_DENY);
        close_question(question, &calls);
    }
    calls_run(calls);
}

static void on_delivered(void *arg)
{
    OWNED struct delivery *delivery = arg;
    struct pending_question *question;
    DL_SEARCH_SCALAR(delivery->judge->questions, question, ticket, delivery->ticket);
    if (question)
        take_answer(question, &delivery->answer);
    if (delivery->judge->questions && delivery->answer.remember != REMEMBER_NOT)
        questions_close_settled(delivery->judge);
    answers_trim(delivery->judge);
    free(delivery->answer.message);
}

/* On the main thread. */
static void on_answered(void *judge, ticket_t ticket, const struct answer *answer)
{
    struct delivery *delivery = xcalloc(1, sizeof *delivery);
    *delivery = (struct delivery){judge, ticket, *answer};
    delivery->answer.message = xstrdup(answer->message);
    mailbox_post(delivery->judge->facts.context->loop.mailbox, on_delivered, delivery);
}

enum judgement question_ask(struct review *review, struct question *question,
                            struct coverage *coverage, enum count_kind count)
{
    struct pending_question *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending_question){review->judge, .coverage = coverage};
    DL_PREPEND(review->judge->questions, pending);
    if (add_waiter(pending, review) == JUDGE_DENY) {
        struct call *none = NULL;
        question_free(question);

        close_question(pending, &none);
        return JUDGE_DENY;
    }
    pending->shown = xcalloc(coverage->files.scope.count, sizeof *pending->shown);
    for (size_t i = 0; i < coverage->files.scope.count; i++)
        pending->shown[i] = look_at(pending, i);
    policy_limit_suggestions(&question->subject.request, &question->suggestions);
    OWNED char *summary = xstrdup(question->wording.summary);
    pending->ticket =
        approvals_ask(review->call->context->approvals, question, on_answered, review->judge);
    if (count != COUNT_NOTHING)
        question_count_start(review, count, coverage, summary, pending->ticket, &pending->count);
    return JUDGE_WAIT;
}

struct earlier earlier_find(const struct review *review, covers_fn *covers, const void *arg)
{
    const struct caller *caller = review->call->caller;
    struct held_answer *answer = answers_find(review, covers, arg);
    bool from_shell = call_is_from_shell(review->call);
    for (struct pending_question *open = review->judge->questions; open; open = open->next) {
        const struct coverage *asked = open->coverage;
        bool applies = asked->request.kind == KIND_CONNECT
                           ? !answer && from_shell == !!(asked->request.facts & FACT_SHELL)
                           : (!answer || asked->serial > answer->coverage->serial) &&
                                 coverage_is_held_by(asked, caller);
        if (applies && covers(asked, arg))
            return (struct earlier){asked, .question = open};
    }
    return (struct earlier){answer ? answer->coverage : NULL, .answer = answer};
}

enum judgement earlier_follow(struct review *review, struct earlier earlier)
{
    return earlier.answer ? answer_apply(earlier.answer, review)
                          : add_waiter(earlier.question, review);
}

void questions_note_move(struct judge *judge, const char *from, const char *to)
{
    for (struct pending_question *open = judge->questions; open; open = open->next)
        if (coverage_is_outdated_by(open->coverage, from, to))
            free(TAKE(open->shown));
}

/* One thread's exec ends the other threads, though their process lives on, so no watch fires. For
 * each call that is checked the kernel searches all paused calls, so this stops at the first that
 * is live and keeps the question open. */
static void drop_dead_calls(struct pending_question *question)
{
    for (bool more = true; more && !call_is_live(question->waiters->call);) {
        more = question->waiters->next != NULL; /* the last one frees the question */
        on_waiter_gone(question->waiters);
    }
}

void questions_tick(struct judge *judge)
{
    int64_t now = clock_steady_ms();
    struct pending_question *question, *next;
    DL_FOREACH_SAFE (judge->questions, question, next) {
        loop_tick_within(&judge->facts.context->loop, LIVENESS_MS);
        if (now - question->checked_ms >= LIVENESS_MS) {
            question->checked_ms = now;
            drop_dead_calls(question);
        }
    }
}

void questions_free(struct judge *judge)
{
    struct call *calls = NULL;
    struct pending_question *question, *next;
    DL_FOREACH_SAFE (judge->questions, question, next)
        close_question(question, &calls);
    calls_run(calls);
}
