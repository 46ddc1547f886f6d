/* supervisor/git/helper/confine.c - give up all that agentsup-git does not need.
 * Promises: code that takes the helper over, through a crafted repository, can read the files that
 *           the agent can read, and lie to the supervisor about git. It can do nothing else. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "supervisor/git/helper/helper.h"
#include "util/fd.h"

#define HEAP_BYTES_MAX (2UL << 30)

/* A sanitizer maps terabytes, so it cannot run under a limit on the heap. */
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define HAS_SHADOW_MEMORY
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HAS_SHADOW_MEMORY
#endif

/* None of these changes a file, opens a connection, or starts or signals a process. */
static const char *const allowed_calls[] = {
    "read",          "pread64",      "lseek",       "close",      "getdents64", "fstat",
    "stat",          "lstat",        "newfstatat",  "statx",      "access",     "faccessat",
    "faccessat2",    "readlink",     "readlinkat",  "getcwd",     "brk",        "mmap",
    "munmap",        "mremap",       "mprotect",    "madvise",    "futex",      "getrandom",
    "getpid",        "gettid",       "getuid",      "geteuid",    "sysinfo",    "gettimeofday",
    "clock_gettime", "rt_sigreturn", "sigaltstack", "exit_group", "exit",       "restart_syscall",
};

/* When the supervisor dies, the lifeline loses its writer and raises SIGIO, which kills the helper
 * even in a call that hangs. The read catches a supervisor that died before this was set up.
 * PR_SET_PDEATHSIG would not do: it fires as soon as the thread that forked the helper ends. */
static bool die_with_agentsup(struct err *e)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGIO, SIG_DFL);
    char byte;
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || fcntl(WIRE_LIFELINE, F_SETOWN, getpid()) < 0 ||
        fcntl(WIRE_LIFELINE, F_SETFL, O_ASYNC | O_NONBLOCK) < 0)
        return err_set(e, errno, "watch agentsup");
    return read(WIRE_LIFELINE, &byte, 1) < 0 || err_set(e, 0, "agentsup has ended");
}

/* Also closes every descriptor that the helper was not meant to inherit. */
static bool set_limits(struct err *e)
{
#ifndef HAS_SHADOW_MEMORY
    /* The result is ignored: the call fails only if the limit is already lower. */
    setrlimit(RLIMIT_DATA, &(struct rlimit){HEAP_BYTES_MAX, HEAP_BYTES_MAX});
#endif
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0 ||
        syscall(SYS_close_range, WIRE_FD_END, ~0U, 0) < 0)
        return err_set(e, errno, "set limits");
    return true;
}

/* From here on, the helper sees only what the agent sees. The new user namespace serves only to
 * grant the right to chroot, and every capability is dropped again, so there is no way back out. */
static bool enter_root(struct err *e)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (unshare(CLONE_NEWUSER) < 0 || fchdir(WIRE_ROOT) < 0 || chroot(".") < 0 ||
        close(WIRE_ROOT) < 0 || syscall(SYS_capset, &header, none) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0)
        return err_set(e, errno, "enter the sandbox's root");
    return true;
}

/* Files can be opened only for reading, and only the socket to the supervisor can be used. */
static bool add_rules(scmp_filter_ctx filter)
{
    const scmp_datum_t writing = O_ACCMODE | O_CREAT | O_TRUNC;
    for (size_t i = 0; i < COUNT(allowed_calls); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed_calls[i]),
                             0) < 0)
            return false;
    return !seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                             SCMP_A2(SCMP_CMP_MASKED_EQ, writing, O_RDONLY)) &&
           !seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendto), 1,
                             SCMP_A0(SCMP_CMP_EQ, WIRE_SOCKET)) &&
           !seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(recvfrom), 1,
                             SCMP_A0(SCMP_CMP_EQ, WIRE_SOCKET));
}

static bool filter_calls(struct err *e)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool loaded = filter && add_rules(filter) && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded || err_set(e, 0, "load the system call filter");
}

bool confine(struct err *e)
{
    return die_with_agentsup(e) && set_limits(e) && enter_root(e) && filter_calls(e);
}
