/* supervisor/secrets/secrets.h - carry out the `secret` lines.
 * Promises: a value goes to its file inside and nowhere else. No error holds one. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* Start from {0}. */
struct secrets {
    struct sandbox_secrets inside;
};

/* Before the sandbox starts: fetch the values that it may hold. */
MUST_USE bool secrets_plan(struct secrets *secrets, const struct policy *policy,
                           const struct project *project, struct err *e);
void secrets_free(struct secrets *secrets);
