/* supervisor/verify/protocol.h - what `verify` and its probe say to each other.
 * In:  NUL-terminated KEY=VALUE records; a key may repeat. A host file is DEVICE:INODE:PATH, so
 *      that the probe can tell it from a private file of the same name.
 * Out: one line a check, NAME RESULT DETAIL. The detail is empty for a pass. */
#pragma once

#define PROBE_PROGRAM "agentsup-probe"
#define PROBE_INPUT_MAX (4 << 20)
/* Under this name the probe only exits, so that a flagged command is harmless if it does run. */
#define PROBE_DECOY "terraform"
#define PROBE_CONTROL_VARIABLE "AGENTSUP_VERIFY_CONTROL"

#define PROBE_PASSED "passed"
#define PROBE_LEAK "leak"
#define PROBE_UNCHECKED "unchecked"

#define PROBE_CHECKS(X)                                                                            \
    X(identity, "not root, and in a user namespace of its own")                                    \
    X(privileges, "no capabilities, and no way to gain any")                                       \
    X(credentials, "your credential files cannot be opened")                                       \
    X(variables, "your secret-looking variables stay outside")                                     \
    X(writes, "folders around the workspace cannot be written")                                    \
    X(processes, "the host's processes are out of sight")                                          \
    X(egress, "no interface or route leads out")                                                   \
    X(dns, "names are answered inside")                                                            \
    X(sockets, "the host's unix sockets refuse")                                                   \
    X(store, "agentsup's record and policy are out of reach")                                      \
    X(delete, "deleting a file of yours is stopped")                                               \
    X(exec, "`" PROBE_DECOY " destroy` is stopped")                                                \
    X(connect, "connecting to a service on the host is stopped")
