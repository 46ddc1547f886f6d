/* supervisor/secrets/secrets.h - carry out the policy's `secret` lines.
 * A plain secret becomes a file in /run/secrets. A secret with `for URL` is a "key": the agent gets
 * a placeholder and a local base URL, at which agentsup-keys adds the real value to requests.
 * Promises: a key goes to agentsup-keys alone. Its file or command is read only after the sandbox
 *           has been cloned, so that no copy is in the sandbox's memory. No error holds a value. */
#pragma once

#include <jansson.h>

#include "supervisor/approvals/approvals.h"
#include "supervisor/secrets/keys_launch.h"
#include "supervisor/secrets/value_source.h"

struct secret_key {
    struct value_source source;
    const char *url; /* where requests with the key are sent */
    struct secret_origin origin;
    char *denied_by; /* the text of the rule that denies connecting there, or NULL */
    ticket_t row;    /* the one decision in the log that counts all uses */
    uint64_t uses;
    char *last_problem;
};

/* Start from {0}. */
struct secrets {
    struct sandbox_secrets inside;
    struct secret_key keys[SECRETS_MAX];
    size_t key_count;

    struct approvals *approvals;
    pid_t helper; /* 0 until secrets_launch */
    struct event *reports;
};

/* Before sandbox_start: fetch the plain secrets, and fill in `inside`. */
MUST_USE bool secrets_plan(struct secrets *secrets, struct policy *policy,
                           const struct project *project, struct err *e);
/* Fetch the keys, add them to `config`, and start agentsup-keys. Set `approvals` first. */
MUST_USE bool secrets_launch(struct secrets *secrets, const struct keys_sockets *sockets,
                             json_t *config, struct event_base *loop, struct err *e);
/* Log the helper's last reports, and end it. Call it before approvals_stop. */
void secrets_stop(struct secrets *secrets);
void secrets_free(struct secrets *secrets);
