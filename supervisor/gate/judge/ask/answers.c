#include "supervisor/gate/judge/ask/answers.h"

#include <signal.h>
#include <utlist.h>

#include "policy/decide.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/text.h"

#define LIVENESS_MS 1000
#define UNATTENDED_MAX 256
#define UNATTENDED_BYTES_MAX (16U << 20)
#define DENIAL_TARGET_MAX 300 /* keeps the line within one atomic write to a pipe */
#define DENIAL_MESSAGE_MAX 600

/* An answer on its way from the main thread. */
struct reply {
    struct gate *gate;
    ticket_t ticket;
    struct answer answer;
};

static void grant_free(struct grant *grant)
{
    if (!grant)
        return;
    request_free(&grant->request);
    strv_free(&grant->scope);
    free(grant->shown);
    free(grant->program);
    free(grant->at_risk);
    free(grant->rule);
    free(grant->denial);
    free(grant);
}

static void grant_end(struct grant *grant)
{
    struct gate *gate = grant->gate;
    census_cancel(&grant->census);
    if (grant->state != GRANT_OPEN)
        meter_report(gate, &grant->meter);
    watch_stop(gate, &grant->watch);
    DL_DELETE(gate->grants, grant);

    bool answered = grant->state == GRANT_ALLOWED || grant->state == GRANT_DENIED;
    if (answered && grant->scope.count) {
        grant_free(gate->last_answered);
        gate->last_answered = grant;
    } else {
        grant_free(grant);
    }
}

static void holder_ended(struct watch *watch)
{
    grant_end(watch->owner);
}

struct grant *grant_new(struct call *call, const struct request *request)
{
    const struct caller *caller = call->caller;
    struct grant *grant = xcalloc(1, sizeof *grant);
    *grant = (struct grant){
        .gate = call->gate,
        .holder = caller->lineage[0],
        .parent = caller->depth > 1 ? caller->lineage[1] : (struct process_id){0},
        .program = request->kind == KIND_EXEC ? policy_program_name(request->path, &request->argv)
                                              : xstrdup(caller->chain.items[0]),
        .watch = {holder_ended, grant, -1},
    };
    request_copy(&grant->request, request);
    DL_PREPEND(call->gate->grants, grant);
    return grant;
}

void grant_settle(struct grant *grant, enum grant_state state)
{
    grant->state = state;
    grant->used_ms = clock_steady_ms();
    if (!watch_start(grant->gate, &grant->watch, grant->holder.pid))
        grant_end(grant);
}

char *denial_line(const struct request *request, const char *by, const char *message)
{
    OWNED char *target = request_target(request);
    OWNED char *text =
        xasprintf("agentsup: %s %.*s was denied by %s%s%.*s. Do not try another way.",
                  kind_name(request->kind), DENIAL_TARGET_MAX, target, by, message ? ": " : "",
                  DENIAL_MESSAGE_MAX, message ? message : "");
    struct buf line = {0};
    text_add_escaped(&line, text);
    buf_putc(&line, '\n');
    return buf_take(&line);
}

static void unpark(struct call *call)
{
    DL_DELETE(call->question->parked, call);
    call->question = NULL;
    watch_stop(call->gate, &call->watch);
}

static void asker_ended(struct watch *watch)
{
    struct call *call = watch->owner;
    struct grant *grant = call->question;
    unpark(call);
    call_free(call);
    if (!grant->parked) {
        approvals_withdraw(grant->gate->config.approvals, grant->meter.ticket);
        grant_end(grant);
    }
}

static bool park(struct grant *grant, struct call *call)
{
    call->watch = (struct watch){asker_ended, call, -1};
    bool watched = watch_start(call->gate, &call->watch, call->caller->tgid);
    if (!watched && fd_ran_out(errno))
        fd_reserve_refuse(call);
    else if (!watched || !call_is_live(call))
        call_reply_errno(call, EPERM);
    if (call->answered)
        return false;
    call->question = grant;
    call->has_waited = true;
    DL_APPEND(grant->parked, call);
    gate_tick_within(call->gate, LIVENESS_MS);
    return true;
}

/* A name that is missing reads as all zero, and one that cannot be examined as no real file. */
static struct statx look_at(const struct grant *grant, size_t entry)
{
    struct statx st;
    OWNED char *path = scope_path(grant->scope.items[entry]);
    if (sandbox_stat_path(grant->gate->config.sandbox, path, &st))
        return st;
    return (struct statx){.stx_ino = errno == ENOENT ? 0 : UINT64_MAX};
}

/* An answer applies to the objects that were shown. One that has gone does no harm. */
static bool is_as_shown(const struct grant *grant)
{
    for (size_t i = 0; i < grant->scope.count; i++) {
        struct statx now = look_at(grant, i);
        if (!grant->shown || (now.stx_ino && !same_file(&now, &grant->shown[i])))
            return false;
    }
    return true;
}

/* Everybody who waited for a connection gets the answer for themselves. */
static void share(const struct grant *grant, struct call *call)
{
    call->caller = caller_get(call->gate, (pid_t)call->notif.pid);
    if (call->caller && !caller_is_under(call->caller, grant->holder)) {
        struct grant *copy = grant_new(call, &grant->request);
        copy->denial = xstrdup(grant->denial);
        copy->unattended = grant->unattended;
        grant_settle(copy, grant->state);
    }
    call->caller = NULL;
}

static void kill_asker(struct call *call)
{
    const struct caller *caller = caller_get(call->gate, (pid_t)call->notif.pid);
    if (caller && call_is_live(call))
        caller_kill(caller);
    if (call_is_live(call)) /* all that can be done without a descriptor */
        kill((pid_t)call->notif.pid, SIGKILL);
}

static struct call *take_parked(struct grant *grant)
{
    struct call *calls = NULL;
    while (grant->parked) {
        struct call *call = grant->parked;
        unpark(call);
        DL_APPEND(calls, call);
    }
    return calls;
}

/* Close the questions that a rule remembered just now decides. Returns their calls. */
static struct call *settle_moot(struct gate *gate)
{
    struct call *calls = NULL;
    struct grant *grant, *next;
    DL_FOREACH_SAFE (gate->grants, grant, next) {
        if (grant->state != GRANT_OPEN)
            continue;
        struct match match =
            policy_match_kind(approvals_lock_remembered(gate->config.approvals), &grant->request);
        approvals_unlock_remembered(gate->config.approvals);
        enum verdict verdict = match.verdict;
        if (!match.rule || verdict == VERDICT_ASK)
            continue;
        approvals_settle(gate->config.approvals, grant->meter.ticket,
                         verdict == VERDICT_ALLOW ? DECISION_ALLOW : DECISION_DENY);
        struct call *parked = take_parked(grant);
        DL_CONCAT(calls, parked);
        grant_end(grant);
    }
    return calls;
}

static void take_answer(struct grant *grant, const struct answer *answer)
{
    static const char *const deciders[] = {
        [BY_PERSON] = "the user",
        [BY_REMEMBERED] = "a remembered rule",
        [BY_RULE] = "a rule",
        [BY_NO_TERMINAL] = "agentsup, as there is no terminal to ask the user on",
        [BY_TIMEOUT] = "agentsup, as the user did not answer in time",
        [BY_ERROR] = "agentsup, as it could not ask the user",
    };
    struct call *calls = take_parked(grant), *call;
    census_cancel(&grant->census);
    grant->state = answer->result == DECISION_ALLOW ? GRANT_ALLOWED : GRANT_DENIED;
    grant->unattended = grant->state == GRANT_DENIED && answer->by != BY_PERSON;
    grant->denial = denial_line(&grant->request, deciders[answer->by], answer->message);
    DL_FOREACH (calls, call) {
        if (answer->kill)
            kill_asker(call);
        else if (grant->request.kind == KIND_CONNECT)
            share(grant, call);
    }
    /* A denial by error, such as a full queue, is no reason to refuse what comes later. */
    if (answer->by == BY_ERROR)
        grant->idle_ms = 1000;
    if (grant->state == GRANT_ALLOWED && !is_as_shown(grant))
        grant_end(grant);
    else
        grant_settle(grant, grant->state);
    calls_run(calls);
}

/* Nobody limits how fast these come, and each holds a descriptor. The newest stay. */
static void trim_unattended(struct gate *gate)
{
    size_t count = 0, bytes = 0;
    struct grant *grant, *next;
    DL_FOREACH_SAFE (gate->grants, grant, next) {
        if (!grant->unattended)
            continue;
        if (count++ >= UNATTENDED_MAX || bytes > UNATTENDED_BYTES_MAX)
            grant_end(grant);
        else
            bytes += strv_size(&grant->request.argv) + strv_size(&grant->scope);
    }
}

static void reply_arrived(void *arg)
{
    OWNED struct reply *reply = arg;
    struct grant *grant;
    DL_FOREACH (reply->gate->grants, grant)
        if (grant->state == GRANT_OPEN && grant->meter.ticket == reply->ticket)
            break;
    if (grant)
        take_answer(grant, &reply->answer);
    if (reply->answer.remember != REMEMBER_NOT)
        calls_run(settle_moot(reply->gate));
    trim_unattended(reply->gate);
    free(reply->answer.message);
}

static void answered(void *arg, ticket_t ticket, const struct answer *answer)
{
    struct reply *reply = xcalloc(1, sizeof *reply);
    *reply = (struct reply){arg, ticket, *answer};
    reply->answer.message = xstrdup(answer->message);
    mailbox_post(reply->gate->mailbox, reply_arrived, reply);
}

void grant_ask(struct grant *grant, struct call *call, struct question *question)
{
    if (!park(grant, call)) {
        question_free(question);
        grant_end(grant);
        return;
    }
    grant->shown = xcalloc(grant->scope.count, sizeof *grant->shown);
    for (size_t i = 0; i < grant->scope.count; i++)
        grant->shown[i] = look_at(grant, i);
    grant->meter.ticket =
        approvals_ask(grant->gate->config.approvals, question, answered, grant->gate);
}

struct grant *grant_next(struct call *call, struct grant *after)
{
    int64_t now = call->gate->grants ? clock_steady_ms() : 0;
    for (struct grant *grant = after ? after->next : call->gate->grants, *next; grant;
         grant = next) {
        next = grant->next;
        bool open = grant->state == GRANT_OPEN;
        if (!open && grant->idle_ms && now - grant->used_ms > grant->idle_ms)
            grant_end(grant);
        else if ((open && grant->request.kind == KIND_CONNECT) ||
                 (caller_is_under(call->caller, grant->holder) &&
                  (!grant->program_only || caller_runs(call->caller, grant->program))))
            return grant;
    }
    return NULL;
}

bool grant_apply(struct grant *grant, struct call *call)
{
    if (grant->state == GRANT_OPEN) {
        park(grant, call);
        return false;
    }
    grant->used_ms = clock_steady_ms();
    meter_count(&grant->meter, call);
    call->granted = grant->state == GRANT_ALLOWED;
    if (call->granted)
        return true;
    if (grant->told != call->caller->tgid)
        caller_tell(call->caller, grant->denial);
    grant->told = call->caller->tgid;
    call_reply_errno(call, EPERM);
    return false;
}

void grants_revoke(struct gate *gate, const char *from, const char *to)
{
    struct grant *grant, *next;
    DL_FOREACH_SAFE (gate->grants, grant, next) {
        if (grant->request.kind != KIND_DELETE || grant->state == GRANT_DENIED ||
            !scope_overlaps(&grant->scope, to) || scope_covers(&grant->scope, from))
            continue;
        if (grant->state == GRANT_OPEN)
            free(TAKE(grant->shown));
        else
            grant_end(grant);
    }
}

/* One thread's exec ends the others, though their process lives on. The kernel searches all paused
 * calls for each that we ask about, so we stop at the first that keeps the question open. */
static void drop_dead_calls(struct grant *grant)
{
    for (bool more = true; more && !call_is_live(grant->parked);) {
        more = grant->parked->next != NULL; /* with the last one the grant ends */
        asker_ended(&grant->parked->watch);
    }
}

void grants_tick(struct gate *gate)
{
    int64_t now = clock_steady_ms();
    struct grant *grant, *next;
    DL_FOREACH_SAFE (gate->grants, grant, next) {
        meter_report(gate, &grant->meter);
        if (!grant->parked)
            continue;
        gate_tick_within(gate, LIVENESS_MS);
        if (now - grant->used_ms >= LIVENESS_MS) {
            grant->used_ms = now;
            drop_dead_calls(grant);
        }
    }
}

void grants_free(struct gate *gate)
{
    struct grant *grant, *next;
    DL_FOREACH_SAFE (gate->grants, grant, next) {
        calls_run(take_parked(grant)); /* stopping: they are dropped */
        grant_end(grant);
    }
    grant_free(TAKE(gate->last_answered));
}
