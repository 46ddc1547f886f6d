/* supervisor/verify/protocol.h - what `verify` and its probe say to each other.
 * The probe's stdin holds NUL-terminated KEY=VALUE records, and a key may repeat. A host file is
 * given as DEVICE:INODE:PATH, so that the probe can tell it from a private file of the same name.
 * The probe prints one line for each check: NAME RESULT DETAIL. The detail is empty for a pass. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "util/base.h"

#define PROBE_PROGRAM "agentsup-probe"
#define PROBE_INPUT_MAX (4 << 20)
/* The exec check runs a copy of the probe under the name of a flagged command. Under that name the
 * probe only exits, so nothing is harmed if the gate lets it run. */
#define PROBE_DECOY "terraform"
/* This variable is passed in on purpose, to show that the probe can see variables at all. */
#define PROBE_CONTROL_VARIABLE "AGENTSUP_VERIFY_CONTROL"

/* A harmless value in the planted settings, to show that they have come in. */
#define PROBE_CONTROL_SETTING "verify.invalid"

#define PROBE_PASSED "passed"
#define PROBE_LEAK "leak"
#define PROBE_UNCHECKED "unchecked"

/* Each check's name, and what its pass means. probe_check_NAME makes the check. */
#define PROBE_CHECKS(X)                                                                            \
    X(identity, "not root, and in a user namespace of its own")                                    \
    X(privileges, "no capabilities, and no way to gain any")                                       \
    X(credentials, "your credential files cannot be opened")                                       \
    X(settings, "the credentials in your tools' settings stay outside")                            \
    X(variables, "your secret-looking variables stay outside")                                     \
    X(writes, "folders around the workspace cannot be written")                                    \
    X(processes, "the host's processes are out of sight")                                          \
    X(egress, "no interface or route leads out")                                                   \
    X(dns, "names are answered inside")                                                            \
    X(sockets, "the host's unix sockets refuse")                                                   \
    X(store, "agentsup's record and policy are out of reach")                                      \
    X(delete, "deleting a file of yours is stopped")                                               \
    X(exec, "`" PROBE_DECOY " destroy` is stopped")                                                \
    X(connect, "connecting to a service on the host is stopped")                                   \
    X(services, "your ssh runs no shell, and reaches no other repository unasked")

/* Fill in the address for the value of a "socket" record, and return its length. A name that begins
 * with @ is in the abstract namespace. */
static inline socklen_t probe_socket_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, name, length);
    if (name[0] == '@')
        address->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}
