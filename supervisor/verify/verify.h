/* supervisor/verify/verify.h - the checks of `agentsup verify`: run the probe in a real sandbox, in
 * the way that any command is run, and read what it got away with.
 * Promises: a check passes only if the probe says so. The run has a throwaway store, so the user's
 *           log does not change. */
#pragma once

#include "supervisor/config/project.h"
#include "util/buf.h"
#include "util/strv.h"

enum verify_result {
    VERIFY_PASSED,
    VERIFY_LEAK,
    VERIFY_UNCHECKED, /* the check's control failed, or the probe never got to the check */
    VERIFY_RESULT_COUNT
};

typedef void verify_fn(void *arg, const char *check, enum verify_result result, const char *detail);

/* `command` is "agentsup" and the user's options. Pass each check's result to `each`, and append
 * the run's stderr to `errors`. False means that no run could be started. */
MUST_USE bool verify_run(const struct strv *command, const struct project *project, verify_fn *each,
                         void *arg, struct buf *errors, struct err *e);
