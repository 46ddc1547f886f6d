/* supervisor/verify/doctor.h - the checks of `agentsup doctor`: what a run needs of the host.
 * Promises: the checks create no file, and change nothing about the calling process but SIGCHLD. */
#pragma once

#include "util/base.h"

enum doctor_result {
    DOCTOR_OK,
    DOCTOR_LIMITED,   /* a run works, but protects less or asks more */
    DOCTOR_FAILED,    /* a run cannot work; the detail names the fix */
    DOCTOR_UNCHECKED, /* the check needs an earlier one, which failed */
};

typedef void doctor_fn(void *arg, const char *check, enum doctor_result result, const char *detail);

/* Make each check and pass its result to `each`. Returns whether this host can run agentsup. */
bool doctor_run(doctor_fn *each, void *arg);
