/* supervisor/gate/broker/reply.h - the only code that answers a paused call. */
#pragma once

#include "supervisor/gate/broker/cpu_pin.h"
#include "supervisor/gate/call/call.h"

/* What a handler, or a step in one, makes of a call: 0 for success, an errno, or one of the
 * constants below. A handler stops at the first step whose result is not 0, and returns that. */
typedef int reply_t;

enum {
    /* These lie far below WALK_DECLINED, so that it cannot be taken for one of them. */

    /* Stay paused. Whatever the call waits for will run it again. */
    REPLY_WAIT = -100,
    /* The supervisor has run out of descriptors. */
    REPLY_OUT_OF_FDS,

    /* The rest let the kernel run the call. The kernel then reads the arguments again, and another
     * thread may have changed them since the gate looked. So no verdict can rest on what the gate
     * read, and each constant names the guard in the kernel that holds whatever they have become.
     */

    /* The sandbox has no Landlock right to change anything in a gated tree. From ABI 9 it has none
     * to connect to a unix socket of the host either. */
    CONTINUE_GUARDED_BY_LANDLOCK,
    /* The sandbox's network namespace has no interface but loopback. */
    CONTINUE_GUARDED_BY_NETWORK_NAMESPACE,
    /* Only a descriptor that is open for writing can be truncated, and in a gated tree the broker
     * issued that descriptor after judging a write. */
    CONTINUE_GUARDED_BY_DESCRIPTOR_MODE,
    /* A new program inherits the seccomp filter, the Landlock domain and no_new_privs. */
    CONTINUE_GUARDED_BY_INHERITANCE,
    /* With any arguments, the call gives no access. It was paused only to be observed. */
    CONTINUE_GRANTS_NOTHING,
    /* No guard: before Landlock ABI 9, a race can connect to a unix socket of the host that lies in
     * a mounted tree. SECURITY.md lists this under "Not promised". */
    CONTINUE_UNGUARDED_UNIX_SOCKET,
};

/* `reply` is 0, an errno or a CONTINUE_ constant. With 0, the call returns `value`. */
void reply_send(const struct call *call, reply_t reply, int value);
/* Gives the caller a copy of `fd`, and leaves the call paused. Returns 0 or an errno. */
MUST_USE int reply_add_fd(const struct call *call, struct cpu_pin *pin, int fd, bool cloexec,
                          int *number);
