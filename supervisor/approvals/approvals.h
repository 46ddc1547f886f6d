/* supervisor/approvals/approvals.h - a session's open questions, its log and its remembered rules.
 * Promises: a person's answer is in the store, synced to the disk, before `answered` is called. If
 *           it cannot be stored, it becomes a denial by error. Once the session has started, the
 *           writer's thread does all SQLite work. Only approvals_lock_remembered,
 *           approvals_hold_store and approvals_stop can wait for that thread. */
#pragma once

#include "policy/policy.h"
#include "policy/types/decision.h"
#include "supervisor/approvals/control.h"
#include "supervisor/config/project.h"
#include "supervisor/log/recent.h"
#include "util/mask.h"

struct approvals;
struct event_base;

enum {
    APPROVALS_OPEN_MAX = 1000,     /* questions at once */
    APPROVALS_BYTES_MAX = 64 << 20 /* of command lines and scopes; one alone may exceed it */
};

/* ---- On the main thread ---- */

/* Whoever shows questions to the person. A question stays valid until `closed` returns.
 * `reworded` and `closed` may be NULL. */
struct approvals_view {
    void *arg;
    void (*opened)(void *arg, const struct question *question);
    void (*reworded)(void *arg, const struct question *question);
    void (*closed)(void *arg, const struct question *question, const struct answer *answer);
    void (*notice)(void *arg, const char *text);
};

struct approvals_config {
    struct event_base *loop;
    const struct project *project; /* borrowed until approvals_stop */
    const struct strv *argv;
    struct mask secrets; /* to keep out of the log; borrowed until approvals_stop */
    bool nobody_to_ask;  /* no terminal and --on-ask deny: a question is denied as it opens */
    int64_t timeout_ms;  /* after which an open question is denied; 0 for never */
    struct approvals_view view;
    struct control_run run;
};

/* Open the store, begin a session, load the remembered rules and listen for `agentsup approve`. */
struct approvals *approvals_start(const struct approvals_config *config, struct err *e);
/* Give the person's answer. It is ignored if question `id` is not open. */
void approvals_answer(struct approvals *approvals, int64_t id, const struct answer *answer);

/* Set the message that is logged with every later withdrawal: a static string, or NULL. */
void approvals_explain_withdrawals(struct approvals *approvals, const char *cause);

/* The id that `agentsup log` takes. Valid until approvals_stop. */
const char *approvals_session(const struct approvals *approvals);
/* A command line with the run's secrets and the logins of URLs masked. The caller frees it. */
char *approvals_masked(const struct approvals *approvals, const char *text);

struct approvals_totals {
    _Atomic uint64_t asked;   /* questions opened */
    _Atomic uint64_t allowed; /* questions that ended in allow */
    _Atomic uint64_t denied;  /* questions that ended in deny */
    _Atomic uint64_t blocked; /* denials that needed no question */
    _Atomic uint64_t deleted; /* files of the person's that were deleted without a question */
};

/* For a closing summary: call it between gate_stop and approvals_stop. */
struct approvals_totals approvals_totals(struct approvals *approvals);

/* recent_list, for this session's log. */
void approvals_list(struct approvals *approvals, recent_fn *listed, void *arg);
/* Forget a remembered rule, here and in other runs. A list that is asked for afterwards reflects
 * it. A failure arrives as a notice. */
void approvals_forget(struct approvals *approvals, int64_t rule_id);

/* Withdraw the open questions without calling `answered`, write everything out and end the session.
 * Call this after gate_stop. Of the view, only `notice` is still called. */
void approvals_stop(struct approvals *approvals, int exit_status);

/* ---- On any thread. These do not block, unless they say so. ---- */

/* Identifies a question or a row of the log, even before the store has given it an id. Never 0. */
typedef uint64_t ticket_t;

/* Called at most once, on the main thread. `answer` is valid during the call. */
typedef void answered_fn(void *arg, ticket_t ticket, const struct answer *answer);

/* Open a question, and take it over. Past the limits on open questions, it is denied by error. */
ticket_t approvals_ask(struct approvals *approvals, struct question *question,
                       answered_fn *answered, void *arg);
/* Replace what an open question says. Takes the wording's strings over. */
void approvals_reword(struct approvals *approvals, ticket_t ticket, struct wording *wording);
/* Withdraw a question whose process has died. An answer that was already on its way can still
 * arrive. */
void approvals_withdraw(struct approvals *approvals, ticket_t ticket);
/* Close a question that a newly remembered rule decides. `answered` is called as for any other
 * answer. */
void approvals_settle(struct approvals *approvals, ticket_t ticket, enum decision_result result);

/* Log a decision that needed no question. Takes the subject's contents over. `flagged` is false
 * for an allowed command that only the catch-all matched, which the plain listing leaves out. */
ticket_t approvals_log(struct approvals *approvals, struct subject *subject,
                       enum decision_result result, enum decider by, bool flagged);
/* Set the number of calls that a decision has covered, which starts at 1. This has no effect on the
 * row of an unflagged command. */
void approvals_count(struct approvals *approvals, ticket_t ticket, uint64_t count);

/* Add a file to the `deleted` of approvals_totals. */
void approvals_count_quiet_delete(struct approvals *approvals);

/* Add a connection that has ended to the totals of the row that allowed it. */
void approvals_traffic(struct approvals *approvals, ticket_t ticket, uint64_t sent,
                       uint64_t received, int64_t duration_ms);

/* Lock and return the remembered rules, for policy_decide. They follow what other runs remember and
 * forget. Call no other function of this file before unlocking. This can block once, at the start:
 * if the store holds more than 64 rules, the writer's thread loads them, and the first caller waits
 * for it. The gate would otherwise judge without them. */
const struct policy *approvals_lock_remembered(struct approvals *approvals);
void approvals_unlock_remembered(struct approvals *approvals);

/* Show the person one line. */
void approvals_notify(struct approvals *approvals, const char *format, ...) PRINTF_LIKE(2, 3);

/* With `hold`, wait until this run has no lock on the store, and take none until called again
 * without it. The run can then be suspended without holding up any other. */
void approvals_hold_store(struct approvals *approvals, bool hold);
