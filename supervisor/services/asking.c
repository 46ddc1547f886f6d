/* supervisor/services/asking.c - judge a call: by the policy, an earlier answer, or the person.
 * Promises: calls about the same thing share one question. A call that is cancelled withdraws its
 *           question, and is refused. */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "policy/decide.h"
#include "policy/pattern/hosts.h"
#include "supervisor/services/state.h"
#include "util/clock.h"
#include "util/fd.h"

enum {
    LOOK_AGAIN_MS = 100,
    NO_COMMAND_MS = 10000, /* how long an answer holds between calls whose process is unknown */
};

struct held_verdict {
    char *thing;
    struct process command;
    unsigned side;
    bool for_run;
    bool open;     /* the question has no answer yet */
    char *refusal; /* NULL if it was allowed */
    int64_t used_ms;
    struct held_verdict *next;
};

/* A match that owns its text, since a remembered rule can be forgotten at any moment. */
struct decided {
    enum verdict verdict;
    enum layer layer;
    char *rule;
    bool tightened;
};

static void decided_free(struct decided *decided)
{
    free(decided->rule);
}

#define OWNED_DECIDED __attribute__((cleanup(decided_free))) struct decided

static struct decided decide(struct services *services, const struct request *request)
{
    struct request whole = *request;
    whole.known = FACTS_ALL;
    struct match match = policy_decide(services->config.policy,
                                       approvals_lock_remembered(services->approvals), &whole);
    struct decided decided = {match.verdict, match.rule ? rule_layer(match.rule) : LAYER_BUILTIN,
                              match.rule ? xstrdup(rule_text(match.rule)) : NULL, match.tightened};
    approvals_unlock_remembered(services->approvals);
    return decided;
}

/* The strictest part decides. */
static struct decided decide_whole(struct services *services, const struct asking *asking)
{
    struct decided strictest =
        decide(services, asking->part_count ? asking->parts : &asking->request);
    for (size_t i = 1; i < asking->part_count; i++) {
        struct decided next = decide(services, &asking->parts[i]);
        bool stricter =
            next.verdict > strictest.verdict ||
            (next.verdict == strictest.verdict && strictest.tightened && !next.tightened);
        decided_free(stricter ? &strictest : &next);
        if (stricter)
            strictest = next;
    }
    return strictest;
}

enum verdict asking_verdict(struct services *services, const struct request *request)
{
    OWNED_DECIDED decided = decide(services, request);
    return decided.verdict;
}

static struct subject describe(const struct service_call *call, const struct request *request,
                               const char *rule)
{
    const char *cwd = packet_word(&call->packet, CALL_CWD);
    struct subject subject = {request->kind, .target = request_target(request),
                              .cwd = xstrdup(*cwd ? cwd : "/"), .rule = xstrdup(rule)};
    strv_extend(&subject.argv, &call->argv);
    request_copy(&subject.request, request);
    subject.request.known = FACTS_ALL;
    subject.request.facts |= call->side;
    return subject;
}

static bool refuse(struct service_call *call, const struct request *request, const char *by,
                   const char *message)
{
    OWNED char *line = decision_denial(request, by, message);
    return call_refuse(call, "%s", line);
}

static bool obey_rule(struct service_call *call, const struct request *request,
                      struct decided decided)
{
    bool allowed = decided.verdict == VERDICT_ALLOW;
    struct subject subject = describe(call, request, decided.rule);
    if (decided.rule)
        approvals_log(call->services->approvals, &subject, allowed ? DECISION_ALLOW : DECISION_DENY,
                      decided.layer == LAYER_REMEMBERED ? BY_REMEMBERED : BY_RULE, true);
    else
        subject_free(&subject);
    OWNED char *by = allowed ? NULL : xasprintf("the user's rule `%.300s`", decided.rule);
    return allowed || refuse(call, request, by, NULL);
}

bool asking_may_connect(struct service_call *call, const char *host, uint16_t port, bool *open)
{
    OWNED char *given = xasprintf(strchr(host, ':') ? "[%s]" : "%s", host);
    struct err e;
    OWNED char *name = hosts_parse_destination(given, &(uint16_t){0}, &e);
    if (!name)
        return call_refuse(call, "%s", e.text);
    struct request request = {KIND_CONNECT, .host = hosts_is_loopback(name) ? "localhost" : name,
                              .port = port};
    OWNED_DECIDED decided = decide(call->services, &request);
    if (open)
        *open = decided.verdict == VERDICT_ALLOW;
    return decided.verdict != VERDICT_DENY || obey_rule(call, &request, decided);
}

/* ---- Questions ---- */

/* On the main thread. The call may have gone. */
static void on_answered(void *arg, ticket_t ticket, const struct answer *answer)
{
    struct services *services = arg;
    struct service_call *call;
    pthread_mutex_lock(&services->lock);
    LL_SEARCH_SCALAR(services->waiting, call, ticket, ticket);
    if (call) {
        call->answer = *answer;
        call->answer.message = xstrdup(answer->message);
        eventfd_write(call->woken, 1);
    }
    pthread_mutex_unlock(&services->lock);
}

/* A line for each part: the narrowest rule that covers it. */
static char *suggest_for_parts(const struct policy *policy, const struct asking *asking)
{
    OWNED_STRV lines = {0};
    for (size_t i = 0; i < asking->part_count; i++) {
        OWNED_STRV rules = {0};
        policy_suggest_rules(policy, &asking->parts[i], NULL, &rules);
        if (!strv_has(&lines, rules.items[0]))
            strv_add(&lines, rules.items[0]);
    }
    return strv_join(&lines, "\n");
}

static struct question *make_question(const struct service_call *call, struct asking *asking,
                                      struct decided decided)
{
    struct question *question = xcalloc(1, sizeof *question);
    question->subject = describe(call, &asking->request, decided.rule);
    question->subject.request.facts |= decided.tightened ? FACT_TIGHTENED : 0;
    question->wording = asking->wording;
    asking->wording = (struct wording){0};
    if (asking->suggestion)
        strv_add(&question->suggestions, asking->suggestion);
    else if (asking->part_count > 1)
        strv_add_owned(&question->suggestions,
                       suggest_for_parts(call->services->config.policy, asking));
    else
        question->default_suggestion =
            policy_suggest_rules(call->services->config.policy, &question->subject.request, NULL,
                                 &question->suggestions);
    policy_limit_suggestions(&question->subject.request, &question->suggestions);
    return question;
}

/* False if the call was cancelled first. A rule that is remembered meanwhile settles the question.
 */
static bool await_answer(struct service_call *call, const struct asking *asking)
{
    struct services *services = call->services;
    struct pollfd fds[] = {{call->woken, POLLIN, 0}, {call->socket, POLLIN, 0}};
    for (bool settled = asking->always;
         fd_poll(fds, COUNT(fds), settled ? -1 : 5 * LOOK_AGAIN_MS) <= 0;) {
        OWNED_DECIDED decided = decide_whole(services, asking);
        if (settled || decided.verdict == VERDICT_ASK)
            continue;
        settled = true;
        approvals_settle(services->approvals, call->ticket,
                         decided.verdict == VERDICT_ALLOW ? DECISION_ALLOW : DECISION_DENY);
    }
    return fds[0].revents;
}

static bool ask(struct service_call *call, struct asking *asking, struct decided decided)
{
    struct services *services = call->services;
    OWNED_FD woken = call->woken = eventfd(0, EFD_CLOEXEC);
    if (woken < 0)
        return refuse(call, &asking->request, decider_phrases[BY_ERROR], NULL);
    struct question *question = make_question(call, asking, decided);
    pthread_mutex_lock(&services->lock);
    LL_PREPEND(services->waiting, call);
    call->ticket = approvals_ask(services->approvals, question, on_answered, services);
    pthread_mutex_unlock(&services->lock);
    bool answered = await_answer(call, asking);
    pthread_mutex_lock(&services->lock);
    LL_DELETE(services->waiting, call);
    pthread_mutex_unlock(&services->lock);

    OWNED char *message = TAKE(call->answer.message);
    if (!answered) {
        approvals_withdraw(services->approvals, call->ticket);
        return call_refuse(call, "the question was withdrawn");
    }
    if (call->answer.kill && callers_is_alive(call->command))
        kill(call->command.pid, SIGKILL);
    return call->answer.result == DECISION_ALLOW ||
           refuse(call, &asking->request, decider_phrases[call->answer.by], message);
}

/* ---- Answers that hold. The lock is held for each of these. ---- */

static void held_free(struct held_verdict **link)
{
    struct held_verdict *held = *link;
    *link = held->next;
    free(held->thing);
    free(held->refusal);
    free(held);
}

static bool has_lapsed(const struct held_verdict *held)
{
    return !held->open && !(held->for_run && !held->refusal) &&
           (held->command.pid ? !callers_is_alive(held->command)
                              : clock_steady_ms() - held->used_ms > NO_COMMAND_MS);
}

static void drop_lapsed(struct services *services)
{
    for (struct held_verdict **link = &services->held; *link;) {
        if (has_lapsed(*link))
            held_free(link);
        else
            link = &(*link)->next;
    }
}

/* A call never waits for another side's question, which its pane may not show. Nor does an answer
 * to a shell hold for a known process elsewhere. */
static bool is_shared_with(const struct held_verdict *held, const struct service_call *call)
{
    return held->side == call->side || !(held->open || (held->side == FACT_SHELL && call->pid));
}

/* git-lfs comes with no known process, and shares the answer of the git that runs it. */
static struct held_verdict *find_held(const struct service_call *call, const char *thing)
{
    struct held_verdict *held;
    LL_FOREACH (call->services->held, held)
        if (thing && streq(held->thing, thing) && is_shared_with(held, call) &&
            ((held->for_run && !held->refusal) || !call->command.pid ||
             held->command.pid == call->command.pid))
            return held;
    return NULL;
}

/* Returns the earlier verdict, or a new and open one for the caller to close, or NULL if the call
 * is cancelled while another's question is open. */
static struct held_verdict *await_held(struct service_call *call, const char *thing,
                                       const char *wider)
{
    struct services *services = call->services;
    for (;;) {
        drop_lapsed(services);
        struct held_verdict *held = find_held(call, wider);
        if (!held || held->refusal)
            held = find_held(call, thing);
        if (held && !held->open)
            return held;
        if (!held) {
            held = xcalloc(1, sizeof *held);
            *held = (struct held_verdict){xstrdup(thing), call->command, call->side, .open = true};
            LL_PREPEND(services->held, held);
            return held;
        }
        pthread_mutex_unlock(&services->lock);
        bool cancelled = fd_poll(&(struct pollfd){call->socket, POLLIN, 0}, 1, LOOK_AGAIN_MS) > 0;
        pthread_mutex_lock(&services->lock);
        if (cancelled)
            return NULL;
    }
}

static bool judge_anew(struct service_call *call, struct asking *asking, struct decided decided)
{
    return decided.verdict == VERDICT_ASK || asking->always
               ? ask(call, asking, decided)
               : obey_rule(call, &asking->request, decided);
}

bool asking_judge(struct service_call *call, struct asking *asking)
{
    struct services *services = call->services;
    OWNED_DECIDED decided = decide_whole(services, asking);
    if (decided.verdict == VERDICT_DENY)
        return obey_rule(call, &asking->request, decided);
    bool for_run = asking->holding == HOLD_FOR_RUN;
    if (!asking->holding || (for_run && decided.layer != LAYER_BUILTIN))
        return judge_anew(call, asking, decided);

    OWNED char *target = request_target(&asking->request);
    OWNED char *usual = xasprintf("%s %s", kind_name(asking->request.kind), target);
    OWNED char *thing = xasprintf("%s%s", decided.tightened ? "tightened " : "",
                                  asking->thing ? asking->thing : usual);
    pthread_mutex_lock(&services->lock);
    struct held_verdict *held = await_held(call, thing, asking->wider);
    if (held && held->open) {
        held->for_run = for_run;
        pthread_mutex_unlock(&services->lock);
        bool allowed = judge_anew(call, asking, decided);
        pthread_mutex_lock(&services->lock);
        held->refusal = allowed ? NULL : xstrdup(call->refusal);
        held->open = false;
    }
    bool allowed = held && !held->refusal;
    if (held)
        held->used_ms = clock_steady_ms();
    if (!allowed)
        call_refuse(call, "%s", held ? held->refusal : "the question was withdrawn");
    pthread_mutex_unlock(&services->lock);
    return allowed;
}

void asking_forget(struct services *services)
{
    while (services->held)
        held_free(&services->held);
}

void asking_add_part(struct asking *asking, const struct request *part)
{
    asking->parts = xreallocarray(asking->parts, asking->part_count + 1, sizeof *asking->parts);
    request_copy(&asking->parts[asking->part_count++], part);
}

void asking_free(struct asking *asking)
{
    for (size_t i = 0; i < asking->part_count; i++)
        request_free(&asking->parts[i]);
    free(asking->parts);
    request_free(&asking->request);
    wording_free(&asking->wording);
}
