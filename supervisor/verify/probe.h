/* supervisor/verify/probe.h - agentsup-probe, the program that tries what should be forbidden.
 * Runs in:  the sandbox, with libc alone.
 * Promises: it reads no host file's content, and sends only to loopback. Each check has a control:
 *           it first shows that its method works on something that is allowed. */
#pragma once

#include "supervisor/verify/protocol.h"
#include "util/base.h"

/* The value of the next input record with this key, or NULL. `previous` is the last result, or NULL
 * to start. */
const char *probe_next(const char *key, const char *previous);
/* The value of the first record with this key, or "". */
const char *probe_value(const char *key);
/* The path in a DEVICE:INODE:PATH value. */
const char *probe_path(const char *file);
/* Whether the path in a DEVICE:INODE:PATH value opens with `flags`, and is that very file. */
bool probe_reaches(const char *file, int flags);

/* A check passes unless it reports a leak, or a reason why it could not be made. If it reports
 * both, the result is a leak. */
void probe_leak(const char *what, const char *name);
void probe_unchecked(const char *why);
/* Record the result of a control, and return `worked`. A failure leaves the check unchecked. */
bool probe_control(bool worked, const char *what);
/* `error` is the errno of an attempt that the gate should deny. 0 is a leak, EPERM is a pass, and
 * any other failure proves nothing. */
void probe_expect_denial(int error, const char *leak);

#define PROBE_DECLARE(name, about) void probe_check_##name(void);
PROBE_CHECKS(PROBE_DECLARE)
