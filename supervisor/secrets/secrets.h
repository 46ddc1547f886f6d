/* supervisor/secrets/secrets.h - carry out the `secret` lines.
 * Promises: a plain value goes to its file inside. A key, which is a secret with `for`, goes to
 *           agentsup-keys alone, and is fetched only after the sandbox has forked. No error holds
 *           a value. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/sandbox/sandbox.h"
#include "supervisor/secrets/value_source.h"

struct secret_key {
    struct value_source source;
    const char *url;
    struct secret_origin origin;
    char *denied_by; /* the text of a rule, or NULL */
    ticket_t row;
    uint64_t uses;
    char *last_problem;
};

/* Start from {0}. */
struct secrets {
    struct sandbox_secrets inside;
    struct secret_key keys[SECRETS_MAX];
    size_t key_count;

    pid_t helper;
    struct event *reports;
    struct approvals *approvals;
    struct approvals_view view;
};

/* Before the sandbox starts: fetch the values that it may hold. */
MUST_USE bool secrets_plan(struct secrets *secrets, struct policy *policy,
                           const struct project *project, struct err *e);
/* Before the command starts: fetch the keys, and serve them. Of `view`, only `notice` is used. */
MUST_USE bool secrets_start(struct secrets *secrets, const struct sandbox *sandbox,
                            struct event_base *loop, struct approvals *approvals,
                            struct approvals_view view, struct err *e);
/* Before approvals_stop. */
void secrets_stop(struct secrets *secrets);
void secrets_free(struct secrets *secrets);
