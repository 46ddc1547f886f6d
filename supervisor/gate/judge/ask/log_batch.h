/* supervisor/gate/judge/ask/log_batch.h - log decisions that needed no question.
 * What one process does to many files under one rule shares a row, which counts the calls. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/judge/facts/match.h"

/* The calls that a row has covered. The store hears of them in batches. */
struct meter {
    ticket_t ticket; /* 0: no row */
    uint64_t count, reported;
    uint64_t last_call; /* a call that is judged twice counts once */
};

void meter_count(struct meter *meter, struct call *call);
void meter_report(struct gate *gate, struct meter *meter);

/* Describe the call for the log. `request` is copied, and completed from the finding. */
void subject_fill(struct subject *subject, struct call *call, const struct request *request,
                  const struct finding *finding);

/* Returns whether it began a new row. */
bool log_batch_change(struct call *call, const struct change *change,
                      const struct finding *finding);
/* Count one more quiet delete, if the caller has a row for those already. */
bool log_batch_continue(struct call *call);
void log_batches_report(struct gate *gate);
void log_batches_free(struct gate *gate);
