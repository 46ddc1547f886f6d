/* supervisor/verify/verify.h - the checks of `agentsup verify`, which test a sandbox, and those of
 * `agentsup doctor`, which test the host. */
#pragma once

#include "supervisor/config/project.h"
#include "util/buf.h"
#include "util/strv.h"

enum check_result {
    VERIFY_PASSED,
    VERIFY_LEAK,
    VERIFY_UNCHECKED, /* the check's control failed, or the probe never got to the check */
    DOCTOR_OK,
    DOCTOR_LIMITED,   /* a run works, but protects less or asks more */
    DOCTOR_FAILED,    /* a run cannot work; the detail names the fix */
    DOCTOR_UNCHECKED, /* the check needs an earlier one, which failed */
};

typedef void check_result_fn(void *arg, const char *check, enum check_result, const char *detail);

/* Pass the result of each check of the host to `each`. */
void doctor_run(check_result_fn *each, void *arg);

/* Run the probe in a real sandbox, in the way that any command is run. `command` is "agentsup" and
 * the user's options. Pass each check's result to `each`, and append the run's stderr to `errors`.
 * False means that no run could be started.
 * Promises: a check passes only if the probe says so. The run has a throwaway store, so the user's
 *           log does not change. */
MUST_USE bool verify_run(const struct strv *command, const struct project *project,
                         check_result_fn *each, void *arg, struct buf *errors, struct err *e);
