/* supervisor/verify/kernel.h - use each kernel feature that a run needs once, to see if it works.
 * On failure *e holds the same advice that a failed start gives. */
#pragma once

#include "util/err.h"

/* Run `trial` in a throwaway child, in new namespaces if there are CLONE_NEW flags in `namespaces`.
 * Whatever the trial leaves in its struct err is copied to *e. */
MUST_USE bool kernel_try_in_child(long namespaces, bool (*trial)(struct err *), struct err *e);

/* The trials for kernel_try_in_child. Each one changes its process for good. */
MUST_USE bool kernel_map_user(struct err *e);       /* needs a new user namespace */
MUST_USE bool kernel_use_namespaces(struct err *e); /* needs all of a run's namespaces */
MUST_USE bool kernel_mount_proc(struct err *e);     /* needs all of a run's namespaces */
MUST_USE bool kernel_enforce_landlock(struct err *e);
MUST_USE bool kernel_open_listener(struct err *e); /* may leave a remark in *e on success */

/* Read the memory and borrow a descriptor of a child in a new user namespace, as the gate does. */
MUST_USE bool kernel_inspect_child(struct err *e);
