/* supervisor/gate/judge/ask/answers.h - a question, and afterwards its answer for as long as that
 * holds. An answer covers the process that asked and its children, within the scope that was shown.
 * Parked calls are run again from their first check when it comes, and then find it here. */
#pragma once

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/ask/log_batch.h"

enum grant_state {
    GRANT_OPEN,
    GRANT_ALLOWED,
    GRANT_DENIED,
    GRANT_SURVEYED, /* no question: nothing in this scope needed one when its deletion began */
};

struct grant {
    struct gate *gate;
    enum grant_state state;
    struct request request; /* the one that was asked about */
    struct process_id holder, parent;
    char *program;     /* who asked; for an exec, what it starts */
    bool program_only; /* the holder is a loop, and only this program in it is covered */
    int64_t idle_ms;   /* it lapses when unused for this long; 0: with its holder only */
    int64_t used_ms;   /* while open: when its callers were last looked for */
    bool unattended;   /* denied without the person, as the same request would be again */
    struct watch watch;
    struct meter meter;

    struct strv scope;   /* files */
    struct statx *shown; /* what each entry of the scope was when it was shown */
    int64_t surveyed_ms; /* files last changed before this were all looked at */
    char *at_risk;       /* files: the answer was for exactly this content, if not NULL */
    char *rule;          /* exec: the rule that asked */
    bool by_rule;        /* exec: nobody saw it, so its effects pass built-in rules only */
    uint64_t asker;      /* exec: the call that asked */

    struct call *parked;
    struct census *census;
    char *denial; /* the line for the caller's stderr */
    pid_t told;
    struct grant *prev, *next;
};

/* Held by the caller, and not yet in force. */
struct grant *grant_new(struct call *call, const struct request *request);
/* Put it in force without a question. It may end at once. */
void grant_settle(struct grant *grant, enum grant_state state);
/* Open the question and park the call on it. Takes the question over. */
void grant_ask(struct grant *grant, struct call *call, struct question *question);

/* The next grant after `after` (or the first) that the caller holds, or an open one for a
 * connection, which everybody shares. */
struct grant *grant_next(struct call *call, struct grant *after);
/* True when it allows the call. Otherwise the call has been parked on it, or denied. */
MUST_USE bool grant_apply(struct grant *grant, struct call *call);

/* The person's files were moved. An answer about deleting did not know of any that came in. */
void grants_revoke(struct gate *gate, const char *from, const char *to);
/* Report counts, and withdraw the questions of threads that have gone. */
void grants_tick(struct gate *gate);
void grants_free(struct gate *gate);

/* The line that tells a caller why it was denied, so that a model stops trying. */
char *denial_line(const struct request *request, const char *by, const char *message);
