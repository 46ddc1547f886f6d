/* supervisor/verify/probe.h - the program that tries what should be forbidden.
 * Runs in:  the sandbox, with libc alone.
 * Promises: it reads no host file's content, and sends only to loopback. Each check first shows
 *           that its method works on something allowed. */
#pragma once

#include "supervisor/verify/protocol.h"
#include "util/base.h"

/* The value of the next `key` record after `previous` (NULL: the first), or NULL. */
const char *probe_next(const char *key, const char *previous);
/* The first value, or "". */
const char *probe_value(const char *key);
/* The path in a DEVICE:INODE:PATH value. */
const char *probe_path(const char *file);
/* Whether that path opens with `flags`, and is the host's file. */
bool probe_reaches(const char *file, int flags);

/* A check passes unless it calls one of these. A leak outranks a doubt. */
void probe_leak(const char *what, const char *name);
void probe_doubt(const char *why);
/* Returns `worked`; if it did not, the check is in doubt. */
bool probe_control(bool worked, const char *what);
/* Judge an attempt that the gate should have denied, by its errno or 0. */
void probe_expect_denial(int error, const char *leak);

#define PROBE_DECLARE(name, about) void probe_check_##name(void);
PROBE_CHECKS(PROBE_DECLARE)
