/* supervisor/sandbox/enter/feature_errors.h - explain why the host refuses a kernel
 * feature that the sandbox needs, and how to get it. */
#pragma once

#include "util/err.h"

enum feature {
    FEATURE_NAMESPACES,     /* creating the namespaces */
    FEATURE_CAPABILITIES,   /* using the new user namespace: id maps, mounts */
    FEATURE_PROC,           /* mounting a fresh /proc */
    FEATURE_LANDLOCK,       /* an errno of 0 means that it is present, but too old */
    FEATURE_SECCOMP_NOTIFY, /* a seccomp listener with WAIT_KILLABLE_RECV */
    FEATURE_INSPECTION,     /* reading a caller's memory and descriptors */
};

/* Fill in *e with the cause and the fix, given the errno with which `feature` failed. Returns
 * false, as err_set does. */
bool feature_error_explain(struct err *e, enum feature feature, int code);
