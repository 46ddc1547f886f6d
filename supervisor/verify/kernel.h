/* supervisor/verify/kernel.h - use each kernel feature once, in a process that is thrown away.
 * On failure *e holds the advice that a failed start gives. */
#pragma once

#include "util/err.h"

MUST_USE bool kernel_try_user_namespace(struct err *e);
MUST_USE bool kernel_try_namespaces(struct err *e);
MUST_USE bool kernel_try_proc(struct err *e);
MUST_USE bool kernel_try_landlock(struct err *e);
/* On success *e holds a remark, or nothing. */
MUST_USE bool kernel_try_listener(struct err *e);
MUST_USE bool kernel_try_inspection(struct err *e);
