#include "supervisor/secrets/helper/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "policy/tables/table.h"
#include "supervisor/secrets/helper/keyring.h"
#include "util/fd.h"

#define RIGHTS_OF_ABI_2 ((1ULL << 14) - 1)

USE_TABLE(ca_variables);
USE_TABLE(helper_folders);

/* What libc, its resolver, libcurl and libmicrohttpd need. Every other call fails with ENOSYS. */
static const char *const allowed_calls[] = {
    /* Files, which Landlock judges, and descriptors. */
    "close", "read", "pread64", "readv", "write", "writev", "lseek", "splice", "getdents64",
    "fstat", "stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2",
    "readlink", "readlinkat", "fcntl", "pipe", "pipe2", "eventfd2",
    /* Sockets. */
    "connect", "bind", "accept", "accept4", "shutdown", "getsockopt", "setsockopt", "getsockname",
    "getpeername", "sendto", "sendmsg", "sendmmsg", "recvfrom", "recvmsg", "poll", "ppoll",
    "select", "pselect6",
    /* Memory, threads and time. */
    "brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "futex", "rseq", "set_robust_list",
    "sched_getaffinity", "sched_yield", "prctl", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn",
    "sigaltstack", "restart_syscall", "exit", "exit_group", "getrandom", "getpid", "gettid",
    "getuid", "geteuid", "getgid", "getegid", "uname", "sysinfo", "getrusage", "time",
    "gettimeofday", "clock_gettime", "clock_nanosleep", "nanosleep"};

static void allow_reading(int ruleset, const char *path)
{
    struct stat st;
    OWNED_FD fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, fd};
    if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
        rule.allowed_access |= LANDLOCK_ACCESS_FS_READ_DIR;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static bool restrict_files(void)
{
    struct landlock_ruleset_attr handled = {.handled_access_fs = RIGHTS_OF_ABI_2};
    OWNED_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    const json_t *authorities = keyring_setting("authorities");
    TABLE_EACH (row, table_helper_folders)
        allow_reading(ruleset, row->cells[0]);
    TABLE_EACH (row, table_ca_variables) {
        OWNED char *paths = xstrdup(getenv(row->cells[0]));
        for (char *rest = paths; rest;)
            allow_reading(ruleset, strsep(&rest, row->cells[1]));
    }
    for (size_t i = 0; i < json_array_size(authorities); i++)
        allow_reading(ruleset,
                      json_string_value(json_array_get(json_array_get(authorities, i), 1)));
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

static bool allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, 1, &condition) == 0;
}

static bool restrict_calls(void)
{
    static const scmp_datum_t families[] = {AF_INET, AF_INET6, AF_NETLINK};
    static const scmp_datum_t connected[] = {SOCK_STREAM, SOCK_SEQPACKET};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool ok = filter;
    for (size_t i = 0; ok && i < COUNT(allowed_calls); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
                              seccomp_syscall_resolve_name(allowed_calls[i]), 0) == 0;
    for (size_t i = 0; ok && i < COUNT(families); i++)
        ok = allow_if(filter, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, families[i]));
    for (size_t i = 0; ok && i < COUNT(connected); i++)
        ok = allow_if(filter, SCMP_SYS(socketpair), SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, connected[i]));
    /* Before ABI 3, Landlock does not judge O_TRUNC. */
    ok = ok &&
         allow_if(filter, SCMP_SYS(openat),
                  SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC, O_RDONLY)) &&
         allow_if(filter, SCMP_SYS(clone),
                  SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)) &&
         allow_if(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD)) &&
         seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}

bool confine(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           restrict_files() && restrict_calls();
}
