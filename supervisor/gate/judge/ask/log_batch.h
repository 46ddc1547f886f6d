/* supervisor/gate/judge/ask/log_batch.h - write the judge's decisions to the log.
 * One process's allowed changes of one kind share a row, which counts the calls. So do its changes
 * that one rule denies. */
#pragma once

#include "supervisor/gate/judge/ask/review.h"
#include "supervisor/gate/judge/facts/match.h"

/* A row of the log, and the calls that it has covered. The store gets the count now and then. */
struct log_row {
    ticket_t ticket; /* 0 if there is no row */
    uint64_t count, reported;
    uint64_t last_call; /* so that a call that is judged twice counts once */
};

void log_row_count(struct log_row *row, struct review *review);
void log_row_report(const struct judge *judge, struct log_row *row);

/* Describes a request for the log or a question, adding its caller, its rule and its facts. */
struct subject log_describe(const struct call *call, const struct request *request,
                            const struct gate_match *match);
/* Writes a row for a request that a rule allowed or denied. Returns its ticket. */
ticket_t log_match(const struct call *call, const struct request *request,
                   const struct gate_match *match, bool flagged);

/* Logs a change that a rule allowed or denied. Returns whether that began a new row. */
bool log_batch_add(struct review *review, enum kind kind, const struct gate_match *match);
/* Counts one more allowed delete, if the caller has a row for those already. */
bool log_batch_continue(struct review *review);
void log_batches_report(struct judge *judge);
void log_batches_free(struct judge *judge);
