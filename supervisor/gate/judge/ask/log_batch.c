#include "supervisor/gate/judge/ask/log_batch.h"

#include <utlist.h>

#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/shell.h"
#include "util/clock.h"

#define REPORT_MS 100
#define SHARED_MS 10000 /* after this long a pause, a process begins a new row */

struct log_batch {
    struct judge *judge;
    struct watch watch; /* on the process */
    pid_t pid;
    enum kind kind;
    char *denied_by; /* the rule's text; "" for allowed changes, which all share one row */
    int64_t used_ms;
    struct log_row row;
    struct log_batch *prev, *next;
};

void log_row_count(struct log_row *row, struct review *review)
{
    if (!review->status.ticket)
        review->status.ticket = row->ticket;
    if (row->count && row->last_call == review->call->notif.id)
        return;
    row->last_call = review->call->notif.id;
    if (++row->count > 1)
        loop_tick_within(&review->call->context->loop, REPORT_MS);
}

void log_row_report(const struct judge *judge, struct log_row *row)
{
    if (row->ticket && row->count > 1 && row->count > row->reported)
        approvals_count(judge->facts.context->approvals, row->ticket, row->count);
    row->reported = row->count;
}

struct subject log_describe(const struct call *call, const struct request *request,
                            const struct gate_match *match)
{
    const struct caller *caller = call->caller;
    struct request whole = *request;
    whole.chain = caller->chain;
    whole.known = match->known | FACT_CHAIN;
    whole.facts = match->facts | (call_is_from_shell(call) ? FACT_SHELL : 0);

    struct subject subject = {.kind = request->kind,
                              .target = request_target(request),
                              .cwd = caller_cwd(caller),
                              .rule = xstrdup(match->rule)};
    request_copy(&subject.request, &whole);
    /* A shell's leader is a fork of pid 1, and so runs that program. */
    char **top = &subject.request.chain.items[whole.chain.count - 1];
    if (call_is_from_shell(call) && streq(*top, INIT_PROGRAM)) {
        free(*top);
        *top = xstrdup(SHELL_LEADER);
    }
    strv_extend(&subject.argv, request->kind == KIND_EXEC ? &request->argv : &caller->argv);
    return subject;
}

ticket_t log_match(const struct call *call, const struct request *request,
                   const struct gate_match *match, bool flagged)
{
    struct subject subject = log_describe(call, request, match);
    return approvals_log(call->context->approvals, &subject,
                         match->verdict == VERDICT_ALLOW ? DECISION_ALLOW : DECISION_DENY,
                         match_decider(match), flagged);
}

static void end(void *arg)
{
    OWNED struct log_batch *batch = arg;
    log_row_report(batch->judge, &batch->row);
    watch_stop(&batch->judge->facts.context->loop, &batch->watch);
    DL_DELETE(batch->judge->batches, batch);
    free(batch->denied_by);
}

/* Counts the call in the caller's row for such changes. False if it has none. */
static bool count_in_batch(struct review *review, enum kind kind, const char *denied_by)
{
    struct log_batch *batch, *next;
    DL_FOREACH_SAFE (review->judge->batches, batch, next) {
        if (clock_steady_ms() - batch->used_ms > SHARED_MS) {
            end(batch);
        } else if (batch->pid == review->call->caller->tgid && batch->kind == kind &&
                   streq(batch->denied_by, denied_by)) {
            batch->used_ms = clock_steady_ms();
            log_row_count(&batch->row, review);
            return true;
        }
    }
    return false;
}

bool log_batch_add(struct review *review, enum kind kind, const struct gate_match *match)
{
    const char *denied_by = match->verdict == VERDICT_DENY && match->rule ? match->rule : "";
    if (count_in_batch(review, kind, denied_by))
        return false;
    struct log_batch *batch = xcalloc(1, sizeof *batch);
    *batch = (struct log_batch){review->judge, {end, batch, -1},   review->call->caller->tgid,
                                kind,          xstrdup(denied_by), .used_ms = clock_steady_ms()};
    batch->row.ticket =
        log_match(review->call, &(struct request){kind, .path = match->name}, match, true);
    log_row_count(&batch->row, review);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): end unlinks what it frees */
    DL_APPEND(review->judge->batches, batch);
    if (!watch_start(&review->call->context->loop, &batch->watch, batch->pid))
        end(batch);
    return true;
}

bool log_batch_continue(struct review *review)
{
    return count_in_batch(review, KIND_DELETE, "");
}

void log_batches_report(struct judge *judge)
{
    for (struct log_batch *batch = judge->batches; batch; batch = batch->next)
        log_row_report(judge, &batch->row);
}

void log_batches_free(struct judge *judge)
{
    struct log_batch *batch, *next;
    DL_FOREACH_SAFE (judge->batches, batch, next)
        end(batch);
}
