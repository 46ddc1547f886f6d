#include "supervisor/gate/syscall_table.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

#define WRITING (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define TRAP(call, family, ...)                                                                    \
    {                                                                                              \
        .nr = SYS_##call, .name = #call, .type = CALL_##family, __VA_ARGS__                        \
    }
#define REFUSE(call, error, ...)                                                                   \
    {                                                                                              \
        .nr = SYS_##call, .name = #call, .refuse = (error), __VA_ARGS__                            \
    }

const struct call_row call_rows[] = {
    TRAP(openat, OPEN, .dir = {1}, .path = {2}, .flags = 3, .value = 4, .when_bits = WRITING),
    TRAP(unlinkat, UNLINK, .dir = {1}, .path = {2}, .flags = 3),
    TRAP(execve, EXEC, .path = {1}, .value = 2),
    TRAP(execveat, EXEC, .dir = {1}, .path = {2}, .value = 3, .flags = 5),
    TRAP(connect, CONNECT, .value = 2),
    TRAP(listen, LISTEN, .value = 1),
    TRAP(openat2, OPENAT2, .dir = {1}, .path = {2}, .value = 3),
    TRAP(mkdirat, MKDIR, .dir = {1}, .path = {2}, .value = 3),
    TRAP(mknodat, MKNOD, .dir = {1}, .path = {2}, .value = 3),
    TRAP(symlinkat, SYMLINK, .dir = {0, 2}, .path = {1, 3}),
    TRAP(linkat, LINK, .dir = {1, 3}, .path = {2, 4}, .flags = 5),
    TRAP(renameat, RENAME, .dir = {1, 3}, .path = {2, 4}),
    TRAP(renameat2, RENAME, .dir = {1, 3}, .path = {2, 4}, .flags = 5),
    TRAP(truncate, TRUNCATE, .path = {1}, .value = 2),
    TRAP(ftruncate, FTRUNCATE, .dir = {1}, .value = 2, .fixed_flags = AT_EMPTY_PATH),
    TRAP(fchmod, FCHMOD, .dir = {1}, .value = 2, .fixed_flags = AT_EMPTY_PATH),
    TRAP(fchmodat, CHMOD, .dir = {1}, .path = {2}, .value = 3),
    TRAP(fchmodat2, CHMOD, .dir = {1}, .path = {2}, .value = 3, .flags = 4),
    TRAP(utimensat, UTIMES, .dir = {1}, .path = {2}, .value = 3, .flags = 4, .when_path = true),
    TRAP(umask, UMASK, .value = 1),
    TRAP(landlock_restrict_self, LANDLOCK, .value = 1),
#ifdef __x86_64__
    TRAP(open, OPEN, .path = {1}, .flags = 2, .value = 3, .when_bits = WRITING),
    TRAP(creat, OPEN, .path = {1}, .value = 2, .fixed_flags = O_WRONLY | O_CREAT | O_TRUNC),
    TRAP(unlink, UNLINK, .path = {1}),
    TRAP(rmdir, UNLINK, .path = {1}, .fixed_flags = AT_REMOVEDIR),
    TRAP(mkdir, MKDIR, .path = {1}, .value = 2),
    TRAP(mknod, MKNOD, .path = {1}, .value = 2),
    TRAP(symlink, SYMLINK, .path = {1, 2}),
    TRAP(link, LINK, .path = {1, 2}),
    TRAP(rename, RENAME, .path = {1, 2}),
    TRAP(chmod, CHMOD, .path = {1}, .value = 2),
#endif

    /* The filter cannot see what these do. Programs take ENOSYS as a reason to use the older calls.
     */
    REFUSE(io_uring_setup, ENOSYS),
    REFUSE(io_uring_enter, ENOSYS),
    REFUSE(io_uring_register, ENOSYS),
    REFUSE(clone3, ENOSYS),

    /* A new user namespace would bring capabilities back. The rest would give another view of the
     * files, in which a path no longer means what the gate takes it for. */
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

    /* Namespaces do not confine these, or they expose a large part of the kernel that no build
       needs. */
    REFUSE(keyctl, ENOSYS),
    REFUSE(add_key, ENOSYS),
    REFUSE(request_key, ENOSYS),
    REFUSE(bpf, EPERM),
    REFUSE(perf_event_open, EPERM),
    REFUSE(userfaultfd, EPERM),
    REFUSE(syslog, EPERM),
};

const size_t call_row_count = COUNT(call_rows);

int syscall_decode(struct call *call)
{
    const struct call_row *row = call_rows;
    while (row->nr != call->notif.data.nr || !row->type)
        if (++row == call_rows + call_row_count)
            return ENOSYS;
    const __u64 *args = call->notif.data.args, *paths[2];
    call->type = row->type;
    call->flags = row->fixed_flags | (row->flags ? (unsigned)args[row->flags - 1] : 0);
    call->value = row->value ? args[row->value - 1] : 0;
    for (size_t i = 0; i < COUNT(paths); i++) {
        call->names[i].dir = row->dir[i] ? (int)args[row->dir[i] - 1] : AT_FDCWD;
        paths[i] = row->path[i] ? &args[row->path[i] - 1] : NULL;
    }
    return call_read_paths(call, paths);
}
