/* supervisor/gate/call/call.h - one paused system call, with a private copy of its arguments.
 * Trusts:   the kernel's notification id. No byte, address or length from the sandbox.
 * Promises: each path is copied from the caller once, and the gate uses only that copy. Another
 *           thread in the sandbox can rewrite the original at any time.
 * A call that must wait stays paused. When the wait is over it is run again from its first check,
 * so whoever handles it must change nothing before the last check has passed. */
#pragma once

#include <errno.h>
#include <seccomp.h>

#include "supervisor/gate/call/context.h"

/* One for each family of calls, such as rename, renameat and renameat2. */
enum call_type {
    CALL_NONE,
    CALL_OPEN,
    CALL_OPENAT2,
    CALL_TRUNCATE,
    CALL_FTRUNCATE,
    CALL_MKDIR,
    CALL_MKNOD,
    CALL_SYMLINK,
    CALL_LINK,
    CALL_UNLINK,
    CALL_RENAME,
    CALL_CHMOD,
    CALL_FCHMOD,
    CALL_UTIMES,
    CALL_EXEC,
    CALL_CONNECT,
    CALL_LISTEN,
    CALL_UMASK,
    CALL_LANDLOCK,
};

/* A path, and the folder that it starts from if it is relative. */
struct call_name {
    int dir; /* a descriptor of the caller's, or AT_FDCWD */
    char *path;
};

struct call {
    struct context *context;
    int listener; /* the sandbox's, or that of a shell */
    struct seccomp_notif notif;
    struct caller *caller; /* set only while the call is being run */

    enum call_type type;
    struct call_name names[2];
    unsigned flags;
    uint64_t value; /* a mode, a length, an address or a descriptor */

    void (*run)(struct call *call); /* runs it again, and frees it unless it waits once more */
    bool gone;                      /* its thread has died, so `run` only frees it */
    struct call *prev, *next;       /* in a list of calls to run again */
};

/* Whether it comes from `agentsup shell`, or from anything that was started there. */
static inline bool call_is_from_shell(const struct call *call)
{
    return call->listener != call->context->sandbox->listener;
}

/* Whether the call is still paused. If so, its pid has not passed to another process, and all that
 * was read through that pid until now really came from the caller. */
bool call_is_live(const struct call *call);

/* Has the call run again in a few milliseconds. */
void call_retry_soon(struct call *call);
/* Runs each call of a list that nothing else holds. */
void calls_run(struct call *calls);

/* These copy from the caller's memory, and return 0 or the errno that the call should fail with. */
MUST_USE int call_read(const struct call *call, uint64_t address, void *out, size_t count);
MUST_USE int call_read_argv(const struct call *call, uint64_t address, struct strv *argv);
/* Fills in the path of each name from its address; where that is NULL, the path is "". A path of
 * PATH_MAX bytes or more is cut short but is no error here: resolve_path refuses it, after the
 * errors that the kernel reports first. */
MUST_USE int call_read_paths(struct call *call, const __u64 *addresses[static 2]);
