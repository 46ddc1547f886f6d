/* supervisor/sandbox/enter/feature_errors.h - why the host withholds a feature, and how to get it.
 */
#pragma once

#include "util/err.h"

enum feature {
    FEATURE_NAMESPACES,     /* creating them */
    FEATURE_CAPABILITIES,   /* using the new user namespace: id maps, mounts */
    FEATURE_PROC,           /* mounting a fresh /proc */
    FEATURE_LANDLOCK,       /* code 0: present, but too old */
    FEATURE_SECCOMP_NOTIFY, /* a listener whose calls wait killably */
    FEATURE_INSPECTION,     /* reading a caller's memory and descriptors */
};

/* Fill in *e with the cause and the fix, given the errno that trying `feature` met.
 * Returns false, as err_set does. */
bool feature_error_explain(struct err *e, enum feature feature, int code);
