#include "supervisor/gate/judge/ask/log_batch.h"

#include <utlist.h>

#include "supervisor/gate/call/caller.h"
#include "util/clock.h"

#define REPORT_MS 100
#define SHARED_MS 10000 /* a long-lived process begins a new row after this much quiet */

struct log_batch {
    struct gate *gate;
    struct watch watch;
    pid_t pid;
    enum kind kind;
    char *denied_by; /* the rule; NULL for quiet deletes, which all share one row */
    int64_t used_ms;
    struct meter meter;
    struct log_batch *prev, *next;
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

static void log_batch_end(struct log_batch *log_batch)
{
    meter_report(log_batch->gate, &log_batch->meter);
    watch_stop(log_batch->gate, &log_batch->watch);
    DL_DELETE(log_batch->gate->log_batches, log_batch);
    free(log_batch->denied_by);
    free(log_batch);
}

static void process_ended(struct watch *watch)
{
    log_batch_end(watch->owner);
}

static struct log_batch *find(struct call *call, enum kind kind, const char *denied_by)
{
    struct log_batch *log_batch, *next;
    DL_FOREACH_SAFE (call->gate->log_batches, log_batch, next) {
        if (clock_steady_ms() - log_batch->used_ms > SHARED_MS)
            log_batch_end(log_batch);
        else if (log_batch->pid == call->caller->tgid && log_batch->kind == kind &&
                 streq(log_batch->denied_by ? log_batch->denied_by : "",
                       denied_by ? denied_by : ""))
            return log_batch;
    }
    return NULL;
}

bool log_batch_change(struct call *call, const struct change *change, const struct finding *finding)
{
    struct gate *gate = call->gate;
    bool denied = finding->verdict == VERDICT_DENY;
    struct log_batch *log_batch = find(call, change->kind, denied ? finding->rule : NULL);
    bool begun = !log_batch;
    if (begun) {
        struct subject subject;
        subject_fill(&subject, call, &(struct request){change->kind, .path = finding->name},
                     finding);
        log_batch = xcalloc(1, sizeof *log_batch);
        *log_batch = (struct log_batch){gate,
                                        {process_ended, log_batch, -1},
                                        call->caller->tgid,
                                        change->kind,
                                        .denied_by = denied ? xstrdup(finding->rule) : NULL};
        log_batch->meter.ticket =
            approvals_log(gate->config.approvals, &subject, denied ? DECISION_DENY : DECISION_ALLOW,
                          finding->by, true);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): log_batch_end unlinks what it frees */
        DL_APPEND(gate->log_batches, log_batch);
    }
    log_batch->used_ms = clock_steady_ms();
    meter_count(&log_batch->meter, call);
    if (begun && !watch_start(gate, &log_batch->watch, log_batch->pid))
        log_batch_end(log_batch);
    return begun;
}

bool log_batch_continue(struct call *call)
{
    struct log_batch *log_batch = find(call, KIND_DELETE, NULL);
    if (log_batch) {
        log_batch->used_ms = clock_steady_ms();
        meter_count(&log_batch->meter, call);
    }
    return log_batch;
}

void log_batches_report(struct gate *gate)
{
    struct log_batch *log_batch;
    DL_FOREACH (gate->log_batches, log_batch)
        meter_report(gate, &log_batch->meter);
}

void log_batches_free(struct gate *gate)
{
    struct log_batch *log_batch, *next;
    DL_FOREACH_SAFE (gate->log_batches, log_batch, next)
        log_batch_end(log_batch);
}
