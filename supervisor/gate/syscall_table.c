#include "supervisor/gate/syscall_table.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

#define WRITING (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define TRAP(call, handler, ...)                                                                   \
    {                                                                                              \
        .nr = SYS_##call, .name = #call, .handle = handle_##handler, __VA_ARGS__                   \
    }
#define REFUSE(call, error, ...)                                                                   \
    {                                                                                              \
        .nr = SYS_##call, .name = #call, .refuse = (error), __VA_ARGS__                            \
    }

const struct call_row call_rows[] = {
    TRAP(openat, open, .dir = {1}, .path = {2}, .flags = 3, .value = 4, .when_bits = WRITING),
    TRAP(unlinkat, unlink, .dir = {1}, .path = {2}, .flags = 3),
    TRAP(execve, exec, .path = {1}, .value = 2),
    TRAP(execveat, exec, .dir = {1}, .path = {2}, .value = 3, .flags = 5),
    TRAP(connect, connect, .value = 2),
    TRAP(listen, listen, .value = 1),
    TRAP(openat2, openat2, .dir = {1}, .path = {2}, .value = 3),
    TRAP(mkdirat, mkdir, .dir = {1}, .path = {2}, .value = 3),
    TRAP(mknodat, mknod, .dir = {1}, .path = {2}, .value = 3),
    TRAP(symlinkat, symlink, .dir = {0, 2}, .path = {1, 3}),
    TRAP(linkat, link, .dir = {1, 3}, .path = {2, 4}, .flags = 5),
    TRAP(renameat, rename, .dir = {1, 3}, .path = {2, 4}),
    TRAP(renameat2, rename, .dir = {1, 3}, .path = {2, 4}, .flags = 5),
    TRAP(truncate, truncate, .path = {1}, .value = 2),
    TRAP(ftruncate, ftruncate, .dir = {1}, .value = 2, .fixed_flags = AT_EMPTY_PATH),
    TRAP(fchmod, chmod, .dir = {1}, .value = 2, .fixed_flags = AT_EMPTY_PATH),
    TRAP(fchmodat, chmod, .dir = {1}, .path = {2}, .value = 3),
    TRAP(fchmodat2, chmod, .dir = {1}, .path = {2}, .value = 3, .flags = 4),
    TRAP(umask, umask, .value = 1),
    TRAP(landlock_restrict_self, landlock, .value = 1),
#ifdef __x86_64__
    TRAP(open, open, .path = {1}, .flags = 2, .value = 3, .when_bits = WRITING),
    TRAP(creat, open, .path = {1}, .value = 2, .fixed_flags = O_WRONLY | O_CREAT | O_TRUNC),
    TRAP(unlink, unlink, .path = {1}),
    TRAP(rmdir, unlink, .path = {1}, .fixed_flags = AT_REMOVEDIR),
    TRAP(mkdir, mkdir, .path = {1}, .value = 2),
    TRAP(mknod, mknod, .path = {1}, .value = 2),
    TRAP(symlink, symlink, .path = {1, 2}),
    TRAP(link, link, .path = {1, 2}),
    TRAP(rename, rename, .path = {1, 2}),
    TRAP(chmod, chmod, .path = {1}, .value = 2),
#endif

    /* The filter cannot see what these do. Callers fall back on ENOSYS. */
    REFUSE(io_uring_setup, ENOSYS),
    REFUSE(io_uring_enter, ENOSYS),
    REFUSE(io_uring_register, ENOSYS),
    REFUSE(clone3, ENOSYS),

    /* A new user namespace would bring capabilities back, and with them another view of files. */
    REFUSE(clone, EPERM, .flags = 1, .when_bits = CLONE_NEWUSER),
    REFUSE(unshare, EPERM, .flags = 1, .when_bits = CLONE_NEWUSER),
    REFUSE(setns, EPERM),
    REFUSE(mount, EPERM),
    REFUSE(umount2, EPERM),
    REFUSE(pivot_root, EPERM),
    REFUSE(open_tree, EPERM),
    REFUSE(move_mount, EPERM),
    REFUSE(fsopen, EPERM),
    REFUSE(fsconfig, EPERM),
    REFUSE(fsmount, EPERM),
    REFUSE(fspick, EPERM),
    REFUSE(mount_setattr, EPERM),
    REFUSE(open_by_handle_at, EPERM),

    /* Not confined by namespaces, or a large part of the kernel that no build needs. */
    REFUSE(keyctl, ENOSYS),
    REFUSE(add_key, ENOSYS),
    REFUSE(request_key, ENOSYS),
    REFUSE(bpf, EPERM),
    REFUSE(perf_event_open, EPERM),
    REFUSE(userfaultfd, EPERM),
    REFUSE(syslog, EPERM),
};

const size_t call_row_count = COUNT(call_rows);
