#include "supervisor/gate/judge/log_batch.h"

#include <utlist.h>

#include "supervisor/gate/call/caller.h"
#include "util/clock.h"

#define REPORT_MS 100
#define SHARED_MS 10000 /* a long-lived process begins a new row after this much quiet */

struct tally {
    struct gate *gate;
    struct watch watch;
    pid_t pid;
    enum kind kind;
    char *denied_by; /* the rule; NULL for quiet deletes, which all share one row */
    int64_t used_ms;
    struct meter meter;
    struct tally *prev, *next;
};

void meter_count(struct meter *meter, struct call *call)
{
    if (!call->ticket)
        call->ticket = meter->ticket;
    if (meter->count && meter->last_call == call->notif.id)
        return;
    meter->last_call = call->notif.id;
    if (++meter->count > 1)
        gate_tick_within(call->gate, REPORT_MS);
}

void meter_report(struct gate *gate, struct meter *meter)
{
    if (meter->ticket && meter->count > 1 && meter->count > meter->reported)
        approvals_count(gate->config.approvals, meter->ticket, meter->count);
    meter->reported = meter->count;
}

void subject_fill(struct subject *subject, struct call *call, const struct request *request,
                  const struct finding *finding)
{
    const struct caller *caller = call->caller;
    struct request whole = *request;
    whole.chain = caller->chain;
    whole.known = finding->known | FACT_CHAIN;
    whole.facts = finding->facts;

    *subject = (struct subject){
        .kind = request->kind,
        .target = request_target(request),
        .cwd = caller_cwd(caller),
        .rule = xstrdup(finding->rule),
    };
    request_copy(&subject->request, &whole);
    strv_extend(&subject->argv, request->kind == KIND_EXEC ? &request->argv : &caller->argv);
}

static void tally_end(struct tally *tally)
{
    meter_report(tally->gate, &tally->meter);
    watch_stop(tally->gate, &tally->watch);
    DL_DELETE(tally->gate->tallies, tally);
    free(tally->denied_by);
    free(tally);
}

static void process_ended(struct watch *watch)
{
    tally_end(watch->owner);
}

static struct tally *find(struct call *call, enum kind kind, const char *denied_by)
{
    struct tally *tally, *next;
    DL_FOREACH_SAFE (call->gate->tallies, tally, next) {
        if (clock_steady_ms() - tally->used_ms > SHARED_MS)
            tally_end(tally);
        else if (tally->pid == call->caller->tgid && tally->kind == kind &&
                 streq(tally->denied_by ? tally->denied_by : "", denied_by ? denied_by : ""))
            return tally;
    }
    return NULL;
}

bool tally_change(struct call *call, const struct change *change, const struct finding *finding)
{
    struct gate *gate = call->gate;
    bool denied = finding->verdict == VERDICT_DENY;
    struct tally *tally = find(call, change->kind, denied ? finding->rule : NULL);
    bool begun = !tally;
    if (begun) {
        struct subject subject;
        subject_fill(&subject, call, &(struct request){change->kind, .path = finding->name},
                     finding);
        tally = xcalloc(1, sizeof *tally);
        *tally = (struct tally){gate,
                                {process_ended, tally, -1},
                                call->caller->tgid,
                                change->kind,
                                .denied_by = denied ? xstrdup(finding->rule) : NULL};
        tally->meter.ticket =
            approvals_log(gate->config.approvals, &subject, denied ? OUTCOME_DENY : OUTCOME_ALLOW,
                          finding->by, true);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): tally_end unlinks what it frees */
        DL_APPEND(gate->tallies, tally);
    }
    tally->used_ms = clock_steady_ms();
    meter_count(&tally->meter, call);
    if (begun && !watch_start(gate, &tally->watch, tally->pid))
        tally_end(tally);
    return begun;
}

bool tally_continue(struct call *call)
{
    struct tally *tally = find(call, KIND_DELETE, NULL);
    if (tally) {
        tally->used_ms = clock_steady_ms();
        meter_count(&tally->meter, call);
    }
    return tally;
}

void tallies_report(struct gate *gate)
{
    struct tally *tally;
    DL_FOREACH (gate->tallies, tally)
        meter_report(gate, &tally->meter);
}

void tallies_free(struct gate *gate)
{
    struct tally *tally, *next;
    DL_FOREACH_SAFE (gate->tallies, tally, next)
        tally_end(tally);
}
