#include "supervisor/worktree/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/fd.h"
#include "util/os/landlock.h"

#define RIGHTS_OF_ABI_2 ((1ULL << 14) - 1)
#define RIGHT_TO_TRUNCATE (1ULL << 14) /* missing from older kernel headers */
#define RIGHTS_TO_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define RIGHTS_TO_WRITE                                                                            \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR |   \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REFER |   \
     RIGHT_TO_TRUNCATE)

/* Every other call fails with EPERM. chmod, truncate and the like are left out on purpose, because
 * Landlock does not judge them on every kernel. */
static const char *const allowed_calls[] = {
    /* Files: Landlock judges each of these, or the open before it. */
    "open", "openat", "creat", "close", "read", "pread64", "write", "pwrite64", "lseek", "fsync",
    "getdents64",
    /* Names: Landlock judges these too. */
    "mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename", "renameat", "renameat2", "link",
    "linkat", "symlink", "symlinkat",
    /* Looking at files, which changes nothing. */
    "fstat", "stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2",
    "readlink", "readlinkat", "getcwd",
    /* What libc needs. */
    "brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "futex", "getrandom", "getpid",
    "gettid", "getuid", "geteuid", "sysinfo", "gettimeofday", "time", "clock_gettime",
    "rt_sigreturn", "rt_sigprocmask", "sigaltstack", "restart_syscall", "exit", "exit_group"};

bool confine_process(struct err *e)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (dup2(STDOUT_FILENO, STDIN_FILENO) < 0 || dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ||
        syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) < 0 ||
        syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0)
        return err_set(e, errno, "give up privileges for the checkout");
    return true;
}

static int open_folder(int dir, const char *name)
{
    return openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Allow `rights` below dir/name. A symlink is refused there, or the repository could direct the
 * rights to any folder of the user's. */
static bool allow_below(int ruleset, int dir, const char *name, uint64_t rights, struct err *e)
{
    OWNED_FD folder = open_folder(dir, name);
    struct landlock_path_beneath_attr rule = {rights, folder};
    return (folder >= 0 &&
            syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0) ||
           err_set(e, errno, "confine the checkout to %s, which must be a real folder", name);
}

bool confine_files(const char *common, const char *entry, const char *folder, struct err *e)
{
    bool truncates = landlock_abi() >= LANDLOCK_ABI_TRUNCATE;
    struct landlock_ruleset_attr handled = {
        .handled_access_fs = RIGHTS_OF_ABI_2 | (truncates ? RIGHT_TO_TRUNCATE : 0)};
    uint64_t write = RIGHTS_TO_WRITE & handled.handled_access_fs;
    OWNED_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return err_set(e, errno, "confine the checkout with Landlock (see `agentsup doctor`)");
    OWNED_FD git = open_folder(AT_FDCWD, common);
    OWNED_FD entries = open_folder(git, "worktrees");
    mkdirat(git, "logs", 0777);
    return allow_below(ruleset, AT_FDCWD, common, RIGHTS_TO_READ, e) &&
           allow_below(ruleset, git, "refs", write, e) &&
           allow_below(ruleset, git, "logs", write, e) &&
           allow_below(ruleset, git, "worktrees", LANDLOCK_ACCESS_FS_REMOVE_DIR, e) &&
           allow_below(ruleset, entries, entry, write, e) &&
           allow_below(ruleset, AT_FDCWD, folder,
                       RIGHTS_TO_READ | write | LANDLOCK_ACCESS_FS_MAKE_SYM, e) &&
           (syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
            err_set(e, errno, "confine the checkout with Landlock (see `agentsup doctor`)"));
}

bool confine_calls(struct err *e)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool ok = filter != NULL;
    for (size_t i = 0; ok && i < COUNT(allowed_calls); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
                              seccomp_syscall_resolve_name(allowed_calls[i]), 0) == 0;
    for (scmp_datum_t command = F_GETFD; ok && command <= F_GETFL; command++) /* for fdopendir */
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                              SCMP_A1(SCMP_CMP_EQ, command)) == 0;
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok || err_set(e, 0, "load the checkout's system call filter");
}
