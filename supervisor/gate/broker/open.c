/* supervisor/gate/broker/open.c - broker the calls that open for writing or truncate. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/set_id.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/signals.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"
#include "util/os/landlock.h"

/* open ignores the flags it does not know, where openat2, which we use, refuses them. */
#define KNOWN_FLAGS                                                                                \
    (O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC |          \
     O_DSYNC | O_ASYNC | O_DIRECT | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC | O_PATH |    \
     O_TMPFILE)
#define OPEN_HOW_MAX 4096

static bool is_tmpfile(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool only_reads(int flags)
{
    return (flags & O_ACCMODE) == O_RDONLY;
}

/* Access mode 3 needs both permissions and gives neither. */
static bool can_write(int flags)
{
    return (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
}

static bool changes_file(int flags)
{
    return !only_reads(flags) || (flags & O_TRUNC);
}

static bool landlock_guards_truncation(void)
{
    return landlock_abi() >= LANDLOCK_ABI_TRUNCATE;
}

/* The kernel checks flags before it looks at the path, so an empty path shows its verdict. */
static int check_flags(const struct open_how *how)
{
    return syscall(SYS_openat2, -1, "", how, sizeof *how) < 0 && errno != ENOENT ? errno : 0;
}

static void create(struct call *call, const struct resolved_path *file, int flags, mode_t mode)
{
    bool unnamed = is_tmpfile(flags); /* judged when it is linked */
    if (!unnamed && !judge_place(call, KIND_WRITE, file))
        return;
    if (!call_adopt_umask(call))
        return;
    if (!unnamed)
        backup_note(call, OP_CREATE, file, NULL, NULL);
    bool held = file->object >= 0; /* the folder of an unnamed file */
    OWNED_FD fd = fd_openat2(held ? file->object : file->dir, held ? "." : file->name,
                             unnamed ? flags : flags | O_EXCL, chmod_permitted(call, file, mode),
                             RESOLVE_NO_SYMLINKS);
    if (fd < 0 && errno == EEXIST && !(flags & O_EXCL)) {
        call_retry_soon(call); /* somebody outside was quicker: judge what is there now */
        return;
    }
    if (fd < 0) {
        call_reply_errno(call, errno);
        return;
    }
    if (call_inject(call, fd, flags & O_CLOEXEC, true) < 0) {
        int error = errno; /* such as the caller's descriptor limit */
        if (!unnamed)
            unlinkat(file->dir, file->name, 0);
        call_reply_errno(call, error);
        return;
    }
    struct statx st;
    if (file->keeper != KEEPER_GATE || !stat_at(fd, "", &st))
        return;
    judge_created(call, unnamed ? "" : file->path, &st);
    if (!unnamed)
        backup_created(call, file, &st, can_write(flags) ? fd : -1);
}

/* Opens without blocking, since a FIFO or a lease would hold up the gate. -1 when the call has been
 * answered or is to be tried again. */
static int open_now(struct call *call, const struct resolved_path *file, int flags)
{
    int fd = resolved_open(file, flags | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0) {
        if (!(flags & O_NONBLOCK))
            fcntl(fd, F_SETFL, flags);
        return fd;
    }
    bool would_wait = errno == EWOULDBLOCK || (errno == ENXIO && resolved_is(file, S_IFIFO));
    if (errno == ESTALE)
        call_retry_soon(call);
    else if (would_wait && !(flags & O_NONBLOCK))
        signals_wait(call);
    else
        call_reply_errno(call, errno);
    return -1;
}

static void open_existing(struct call *call, const struct resolved_path *file, int flags)
{
    bool truncates = (flags & O_TRUNC) && resolved_is(file, S_IFREG);
    if (resolved_is(file, S_IFREG) && file->st.stx_nlink > 0 &&
        !judge_place(call, truncates ? KIND_OVERWRITE : KIND_WRITE, file))
        return;
    OWNED_FD fd = open_now(call, file, flags & ~(O_CREAT | O_EXCL | O_TRUNC));
    OWNED_FD writer =
        fd >= 0 && truncates && !can_write(flags) ? open_now(call, file, O_WRONLY) : -1;
    if (fd < 0 || (truncates && !can_write(flags) && writer < 0) ||
        !backup_before(call, file, truncates ? KIND_OVERWRITE : KIND_WRITE, false)) {
        backup_abandoned(call, file);
        return;
    }
    backup_opened(call, file, writer >= 0 ? writer : fd);
    if (can_write(flags) && !chmod_before_write(call, file, fd, flags))
        return;

    /* Truncate last: handing the descriptor over can still fail. */
    int number = call_inject(call, fd, flags & O_CLOEXEC, !truncates);
    if (number < 0 || (truncates && ftruncate(writer >= 0 ? writer : fd, 0) < 0))
        call_reply_errno(call, errno);
    else if (truncates)
        call_reply_value(call, number);
}

/* What the kernel would say without changing anything, or 0. */
static int open_error(const struct resolved_path *file, int flags)
{
    if ((flags & O_CREAT) && file->slash)
        return EISDIR;
    if (!file->exists)
        return flags & O_CREAT ? 0 : ENOENT;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return EEXIST;
    if (resolved_is(file, S_IFDIR))
        return is_tmpfile(flags) ? 0 : EISDIR;
    if (file->slash || (flags & O_DIRECTORY))
        return ENOTDIR;
    return resolved_is(file, S_IFLNK) ? ELOOP : file->stray && changes_file(flags) ? EACCES : 0;
}

static void open_as(struct call *call, const struct open_how *how)
{
    int flags = (int)how->flags;
    if ((flags & O_PATH) || (only_reads(flags) && !(flags & (O_CREAT | O_TRUNC)))) {
        call_continue_in_kernel(call);
        return;
    }
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    /* Before ABI 3 Landlock lets this through, so it is never passed on, whatever it names. */
    bool unconfined = !can_write(flags) && (flags & O_TRUNC) && !landlock_guards_truncation();
    unsigned walk =
        (exclusive || (flags & O_NOFOLLOW) ? 0 : WALK_FOLLOW) | (flags & O_CREAT ? WALK_CREATE : 0);
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = how->resolve & RESOLVE_CACHED ? EAGAIN : 0;
    if (!error)
        error = resolve_path(call, &call->names[0], walk, how->resolve, &file);
    if (!unconfined && (error == WALK_FOREIGN || (!error && !resolved_is_brokered(&file)))) {
        call_continue_in_kernel(call);
        return;
    }
    if (!error)
        error = open_error(&file, flags);
    if (error)
        call_reply_errno(call, error == WALK_FOREIGN ? EACCES : error);
    else if (file.keeper == KEEPER_KERNEL)
        call_reply_errno(call, EROFS);
    else if (!file.exists || is_tmpfile(flags))
        create(call, &file, flags, (mode_t)how->mode);
    else if ((flags & O_CREAT) && file.object < 0 &&
             resolved_is_planted(call->gate, file.dir, &file.st))
        call_reply_errno(call, EACCES);
    else if (!changes_file(flags))
        call_continue_in_kernel(call);
    else
        open_existing(call, &file, flags);
}

void handle_open(struct call *call)
{
    struct open_how how = {.flags = call->flags & KNOWN_FLAGS};
    if ((how.flags & O_CREAT) || is_tmpfile((int)how.flags))
        how.mode = call->value & ALLPERMS;
    bool unusual = (how.flags & O_TMPFILE) && !(how.flags & O_PATH);
    int error = unusual ? check_flags(&how) : 0;
    if (error)
        call_reply_errno(call, error);
    else
        open_as(call, &how);
}

void handle_openat2(struct call *call)
{
    struct open_how how;
    char tail[OPEN_HOW_MAX] = {0};
    uint64_t size = call->notif.data.args[3];
    int error = size < sizeof how ? EINVAL : size > sizeof tail ? E2BIG : 0;
    if (!error)
        error = call_read(call, call->value, tail, size);
    memcpy(&how, tail, sizeof how);
    for (size_t i = sizeof how; !error && i < size; i++)
        error = tail[i] ? E2BIG : 0;
    if (!error)
        error = check_flags(&how);
    /* `how` was read by pid. One that only reads is left to the kernel, whoever it came from. */
    if (!error && (changes_file((int)how.flags) || (how.flags & O_CREAT)) && !call_is_live(call))
        error = EPERM;
    if (error)
        call_reply_errno(call, error);
    else
        open_as(call, &how);
}

static enum kind resize_kind(const struct resolved_path *file, uint64_t length)
{
    return length < file->st.stx_size ? KIND_OVERWRITE : KIND_WRITE;
}

void handle_truncate(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = (int64_t)call->value < 0
                    ? EINVAL
                    : resolve_path(call, &call->names[0], WALK_FOLLOW, 0, &file);
    if (landlock_guards_truncation() &&
        (error == WALK_FOREIGN || (!error && file.keeper == KEEPER_KERNEL))) {
        call_continue_in_kernel(call);
        return;
    }
    if (!error)
        error = open_error(&file, O_WRONLY);
    if (!error && !resolved_is(&file, S_IFREG))
        error = EINVAL;
    if (!error && file.keeper == KEEPER_KERNEL)
        error = EROFS;
    if (error) {
        call_reply_errno(call, error == WALK_FOREIGN ? EACCES : error);
        return;
    }
    if (!judge_place(call, resize_kind(&file, call->value), &file))
        return;
    OWNED_FD fd = open_now(call, &file, O_WRONLY);
    if (fd < 0 || !backup_before(call, &file, resize_kind(&file, call->value), false)) {
        backup_abandoned(call, &file);
        return;
    }
    backup_opened(call, &file, fd);
    call_reply_errno(call, ftruncate(fd, (off_t)call->value) < 0 ? errno : 0);
}

/* The descriptor was issued for writing, so only emptying it is news. */
void handle_ftruncate(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = resolve_path(call, &call->names[0], WALK_EMPTY_OK, 0, &file);
    if (error > 0 && error != EBADF) {
        call_reply_errno(call, error);
        return;
    }
    bool shrinks = !error && resolved_is(&file, S_IFREG) && file.st.stx_nlink > 0 &&
                   resize_kind(&file, call->value) == KIND_OVERWRITE &&
                   (fcntl(file.object, F_GETFL) & O_ACCMODE) != O_RDONLY;
    if (!shrinks || (judge_place(call, KIND_OVERWRITE, &file) &&
                     backup_before(call, &file, KIND_OVERWRITE, false)))
        call_continue_in_kernel(call);
}

void handle_umask(struct call *call)
{
    caller_expect_umask(call->caller, call->value & ACCESSPERMS);
    call_continue_in_kernel(call);
}
