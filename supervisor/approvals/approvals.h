/* supervisor/approvals/approvals.h - the queue of open questions, the log and what is remembered.
 * Promises: a person's decision is in the store before its `answered` is called; if it cannot be
 *           stored, the answer becomes a denial by error. Neither the gate nor the screen ever
 *           waits for SQLite. */
#pragma once

#include "policy/policy.h"
#include "policy/types/decision.h"
#include "supervisor/config/project.h"

struct approvals;
struct event_base;

enum {
    APPROVALS_OPEN_MAX = 1000,     /* questions at once */
    APPROVALS_BYTES_MAX = 64 << 20 /* in their command lines and scopes; one alone may be larger */
};

/* ---- On the main thread ---- */

/* Who shows questions. A question stays valid until `closed` returns. */
struct approvals_view {
    void *arg;
    void (*opened)(void *arg, const struct question *question);
    void (*reworded)(void *arg, const struct question *question);
    void (*closed)(void *arg, const struct question *question, const struct answer *answer);
    void (*notice)(void *arg, const char *text);
};

struct approvals_config {
    struct event_base *loop;
    const struct project *project;
    const struct strv *argv;
    bool nobody_to_ask; /* no terminal and --on-ask deny: opened, then closed at once */
    int64_t timeout_ms; /* 0: never */
    struct approvals_view view;
};

/* Open the store, begin a session, load what is remembered and listen for `agentsup approve`. */
struct approvals *approvals_start(const struct approvals_config *config, struct err *e);
/* The person's answer. Ignored when that question is no longer open. */
void approvals_answer(struct approvals *approvals, int64_t id, const struct answer *answer);

/* The log's message for questions that are withdrawn from now on: a static string, or NULL. */
void approvals_explain_withdrawals(struct approvals *approvals, const char *cause);

/* The id that `agentsup log` takes. Valid until approvals_stop. */
const char *approvals_session(const struct approvals *approvals);

struct approvals_totals {
    uint64_t asked;   /* questions opened */
    uint64_t allowed; /* questions that ended in allow */
    uint64_t denied;  /* questions that ended in deny */
    uint64_t blocked; /* denials that needed no question */
};

/* For a closing summary: call it between gate_stop and approvals_stop. */
struct approvals_totals approvals_totals(struct approvals *approvals);

struct approvals_decision {
    int64_t time_ms; /* since the epoch */
    enum kind kind;
    enum decision_result result;
    enum decider by;
    char *target;
    int64_t rule_id; /* what it remembered or was decided by, if that is still remembered; or 0 */
    char *rule;      /* that rule's text, or NULL */
};

/* Oldest first. The list is valid during the call. */
typedef void listed_fn(void *arg, const struct approvals_decision *list, size_t count);

/* This session's last 500 decisions, as the plain `log` shows them. `listed` is called later, on
 * the main thread, unless approvals_stop comes first. */
void approvals_list(struct approvals *approvals, listed_fn *listed, void *arg);
/* Forget a remembered rule, here and in other runs. A list that is asked for afterwards reflects
 * it. A failure arrives as a notice. */
void approvals_forget(struct approvals *approvals, int64_t rule_id);

/* After gate_stop: withdraw what is open, without calling `answered`, write everything out and end
 * the session. Of the view, only `notice` is called. */
void approvals_stop(struct approvals *approvals, int exit_status);

/* ---- On any thread. None of these blocks. ---- */

/* Names a question or a log row to the queue, before the store has numbered it. Never 0. */
typedef uint64_t ticket_t;

/* Called at most once, on the main thread. `answer` is valid during the call. */
typedef void answered_fn(void *arg, ticket_t ticket, const struct answer *answer);

/* Takes the question over. Past the limits on open questions it is denied by error. */
ticket_t approvals_ask(struct approvals *approvals, struct question *question,
                       answered_fn *answered, void *arg);
/* Takes the wording's strings over. */
void approvals_reword(struct approvals *approvals, ticket_t ticket, struct wording *wording);
/* Its process died. An answer that was already on its way can still arrive. */
void approvals_withdraw(struct approvals *approvals, ticket_t ticket);
/* The question is moot, as a rule that was just remembered decides it: close it as by remembered.
 * `answered` is called as for any other answer. */
void approvals_settle(struct approvals *approvals, ticket_t ticket, enum decision_result result);

/* Log a decision that needed no question. Takes the subject's contents over. `flagged` is false
 * for an allowed command that only the catch-all matched, which the plain listing leaves out. */
ticket_t approvals_log(struct approvals *approvals, struct subject *subject,
                       enum decision_result result, enum decider by, bool flagged);
/* The decision has covered `count` calls in all. Rows start at 1. Tickets of unflagged exec rows
 * take no counts. */
void approvals_count(struct approvals *approvals, ticket_t ticket, uint64_t count);

/* One of the row's connections has ended: add to its totals. At any time until approvals_stop. */
void approvals_traffic(struct approvals *approvals, ticket_t ticket, uint64_t sent,
                       uint64_t received, int64_t duration_ms);

/* The remembered rules, for policy_decide. They follow what other runs remember and forget. Call no
 * other function of this file before unlocking. Just after the start, locking may wait while a
 * great many rules are parsed. */
const struct policy *approvals_lock_remembered(struct approvals *approvals);
void approvals_unlock_remembered(struct approvals *approvals);

/* Show the person one line. */
void approvals_notify(struct approvals *approvals, const char *format, ...) PRINTF_LIKE(2, 3);

/* While held, this run has no lock on the store, so stopping it holds up no other run. */
void approvals_hold_store(struct approvals *approvals, bool hold);
