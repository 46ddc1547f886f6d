/* supervisor/gate/broker/open.c - broker the calls that open a file for writing or truncate it. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/set_id.h"
#include "supervisor/gate/process/signals.h"
#include "util/fd.h"
#include "util/os/landlock.h"

/* open ignores the flags that it does not know, but openat2, which the broker uses, refuses them.
 */
#define KNOWN_FLAGS                                                                                \
    (O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC |          \
     O_DSYNC | O_ASYNC | O_DIRECT | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC | O_PATH |    \
     O_TMPFILE)
#define OPEN_HOW_MAX 4096 /* the kernel's limit on the size of openat2's struct */

static bool is_tmpfile(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

/* Access mode 3 is not among these: it needs both permissions and gives neither. */
static bool can_write(int flags)
{
    return (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
}

static bool changes_file(int flags)
{
    return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

static bool landlock_guards_truncation(void)
{
    return landlock_abi() >= LANDLOCK_ABI_TRUNCATE;
}

/* The kernel checks the flags before the path, so an open of "" shows whether it takes them. */
static int flags_error(const struct open_how *how)
{
    return syscall(SYS_openat2, -1, "", how, sizeof *how) < 0 && errno != ENOENT ? errno : 0;
}

/* The errno with which the kernel would fail the call before changing anything, or 0. */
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
    if (resolved_is(file, S_IFLNK))
        return ELOOP;
    return file->name_unknown && changes_file(flags) ? EACCES : 0;
}

/* With O_TMPFILE, `file` is the folder, and the new file is judged when it is linked. Otherwise
 * O_EXCL makes sure that what was judged as a creation cannot open a file that exists. */
static reply_t create(struct task *task, const struct resolved_path *file, int flags, mode_t mode)
{
    bool named = !is_tmpfile(flags), by_object = file->object >= 0;
    reply_t reply = named ? task_obey(task, judge_file(task->review, KIND_WRITE, file)) : 0;
    if (reply || (reply = task_adopt_umask(task)))
        return reply;
    if (named)
        backup_note(task, OP_CREATE, file, NULL, NULL);
    OWNED_FD fd = fd_openat2(by_object ? file->object : file->dir, by_object ? "." : file->name,
                             named ? flags | O_EXCL : flags,
                             set_id_drop(task->call.context, file, mode), RESOLVE_NO_SYMLINKS);
    if (fd < 0) {
        int error = named ? backup_not_created(task, file, errno) : errno;
        /* If somebody outside was quicker, what is there now has to be judged. */
        return error == EEXIST && !(flags & O_EXCL) ? task_retry_soon(task) : error;
    }

    /* This fails when the caller is at its limit of descriptors. The kernel then makes no file. */
    reply = reply_add_fd(&task->call, &task->broker->pin, fd, flags & O_CLOEXEC, &task->value);
    if (reply && named) {
        unlinkat(file->dir, file->name, 0);
        return backup_not_created(task, file, reply);
    }
    struct statx st;
    if (!reply && file->zone == ZONE_STATE && stat_at(fd, "", &st))
        judge_note_state_created(task->review, &st);
    if (reply || file->zone != ZONE_GATED || !stat_at(fd, "", &st))
        return reply;
    judge_note_created(task->review, named ? file->path : "", &st);
    if (named)
        backup_created(task, file, &st, can_write(flags) ? fd : -1);
    return 0;
}

/* Opens without blocking, since a FIFO or a lease would hold up every other call. If the caller's
 * own open would have blocked, it is tried again until it works or a signal comes. */
static reply_t open_now(struct task *task, const struct resolved_path *file, int flags, int *fd)
{
    *fd = resolved_open(file, flags | O_NONBLOCK | O_NOCTTY);
    if (*fd >= 0 && !(flags & O_NONBLOCK))
        fcntl(*fd, F_SETFL, flags);
    int error = *fd < 0 ? errno : 0;
    bool would_block = error == EWOULDBLOCK || (error == ENXIO && resolved_is(file, S_IFIFO));
    if (would_block && !(flags & O_NONBLOCK)) {
        error = signals_interruption(task->call.caller, &task->signals);
        return error ? error : task_retry_soon(task);
    }
    return error == ESTALE ? task_retry_soon(task) : error;
}

/* Judges a write, opens the file with `flags` and keeps a backup. If `writer` is not NULL, it gets
 * a second descriptor that can write. Nothing has been changed when this returns. */
static reply_t open_judged(struct task *task, const struct resolved_path *file, enum kind kind,
                           int flags, int *fd, int *writer)
{
    bool holds_data = resolved_is(file, S_IFREG) && file->st.stx_nlink > 0;
    reply_t reply = holds_data ? task_obey(task, judge_file(task->review, kind, file)) : 0;
    if (reply)
        return reply;
    if ((reply = open_now(task, file, flags, fd)) ||
        (writer && (reply = open_now(task, file, O_WRONLY, writer))) ||
        (reply = backup_before(task, file, kind, OP_WRITE))) {
        backup_abandoned(task, file);
        return reply;
    }
    backup_opened(task, file, writer ? *writer : *fd);
    return 0;
}

static reply_t open_existing(struct task *task, const struct resolved_path *file, int flags)
{
    bool truncates = (flags & O_TRUNC) && resolved_is(file, S_IFREG);
    OWNED_FD fd = -1;
    OWNED_FD writer = -1;
    reply_t reply = open_judged(task, file, truncates ? KIND_OVERWRITE : KIND_WRITE,
                                flags & ~(O_CREAT | O_EXCL | O_TRUNC), &fd,
                                truncates && !can_write(flags) ? &writer : NULL);
    if (reply ||
        (can_write(flags) && (reply = set_id_before_write(task->call.context, file, fd, flags))) ||
        (reply =
             reply_add_fd(&task->call, &task->broker->pin, fd, flags & O_CLOEXEC, &task->value)))
        return reply;
    /* Truncating comes last, because handing the descriptor over can fail. */
    if (truncates && ftruncate(writer >= 0 ? writer : fd, 0) < 0)
        return errno;
    if (truncates && file->zone == ZONE_GATED)
        judge_note_emptied(task->review, file);
    return 0;
}

static reply_t open_as(struct task *task, const struct open_how *how)
{
    const struct call *call = &task->call;
    int flags = (int)how->flags;
    if ((flags & O_PATH) || (!changes_file(flags) && !(flags & O_CREAT)))
        return CONTINUE_GUARDED_BY_LANDLOCK;
    if (how->resolve & RESOLVE_CACHED)
        return EAGAIN;
    bool follows = !((flags & O_CREAT) && (flags & O_EXCL)) && !(flags & O_NOFOLLOW);
    unsigned walk = WALK_ALONE | (follows ? WALK_FOLLOW : 0) | (flags & O_CREAT ? WALK_CREATE : 0);
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = resolve_path(call, &call->names[0], walk, how->resolve, &file);

    /* Before ABI 3, Landlock lets O_RDONLY|O_TRUNC empty any file, so that is never continued. */
    bool guarded = can_write(flags) || !(flags & O_TRUNC) || landlock_guards_truncation();
    if (guarded && (error == WALK_DECLINED || (!error && !resolved_is_brokered(&file))))
        return CONTINUE_GUARDED_BY_LANDLOCK;
    if (error || (error = open_error(&file, flags)))
        return error == WALK_DECLINED ? EACCES : error;
    if (file.zone == ZONE_NONE)
        return EROFS;
    if (!file.exists || is_tmpfile(flags))
        return create(task, &file, flags, (mode_t)how->mode);
    if ((flags & O_CREAT) && file.object < 0 &&
        is_strangers_in_sticky_folder(call->context, file.dir, &file.st))
        return EACCES;
    return changes_file(flags) ? open_existing(task, &file, flags) : CONTINUE_GUARDED_BY_LANDLOCK;
}

reply_t handle_open(struct task *task)
{
    struct open_how how = {.flags = task->call.flags & KNOWN_FLAGS};
    if ((how.flags & O_CREAT) || is_tmpfile((int)how.flags))
        how.mode = task->call.value & ALLPERMS;
    /* Only O_DIRECTORY and O_TMPFILE can make a plain open's flags invalid. */
    int error = (how.flags & O_TMPFILE) && !(how.flags & O_PATH) ? flags_error(&how) : 0;
    return error ? error : open_as(task, &how);
}

reply_t handle_openat2(struct task *task)
{
    struct open_how how;
    char bytes[OPEN_HOW_MAX];
    uint64_t size = task->call.notif.data.args[3];
    if (size < sizeof how || size > sizeof bytes)
        return size < sizeof how ? EINVAL : E2BIG;
    int error = call_read(&task->call, task->call.value, bytes, size);
    for (size_t i = sizeof how; !error && i < size; i++)
        error = bytes[i] ? E2BIG : 0;
    if (error)
        return error;
    memcpy(&how, bytes, sizeof how);
    if ((error = flags_error(&how)))
        return error;
    /* `how` was read by pid. One that only reads is left to the kernel, whoever it came from. */
    if ((changes_file((int)how.flags) || (how.flags & O_CREAT)) && !call_is_live(&task->call))
        return EPERM;
    return open_as(task, &how);
}

static enum kind resize_kind(const struct resolved_path *file, uint64_t length)
{
    return length < file->st.stx_size ? KIND_OVERWRITE : KIND_WRITE;
}

reply_t handle_truncate(struct task *task)
{
    const struct call *call = &task->call;
    if ((int64_t)call->value < 0)
        return EINVAL;
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = resolve_path(call, &call->names[0], WALK_FOLLOW, 0, &file);
    if (landlock_guards_truncation() &&
        (error == WALK_DECLINED || (!error && file.zone == ZONE_NONE)))
        return CONTINUE_GUARDED_BY_LANDLOCK;
    if (error || (error = open_error(&file, O_WRONLY)))
        return error == WALK_DECLINED ? EACCES : error;
    if (!resolved_is(&file, S_IFREG))
        return EINVAL;
    if (file.zone == ZONE_NONE)
        return EROFS;
    OWNED_FD fd = -1;
    reply_t reply = open_judged(task, &file, resize_kind(&file, call->value), O_WRONLY, &fd, NULL);
    return reply ? reply : ftruncate(fd, (off_t)call->value) < 0 ? errno : 0;
}

/* A write was judged when the descriptor was issued, so only shrinking the file is judged here. */
reply_t handle_ftruncate(struct task *task)
{
    const struct call *call = &task->call;
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply = resolve_path(call, &call->names[0], WALK_EMPTY_OK, 0, &file);
    if (reply > 0 && reply != EBADF)
        return reply;
    bool shrinks = !reply && resolved_is(&file, S_IFREG) && file.st.stx_nlink > 0 &&
                   resize_kind(&file, call->value) == KIND_OVERWRITE &&
                   (fcntl(file.object, F_GETFL) & O_ACCMODE) != O_RDONLY;
    if (shrinks && ((reply = task_obey(task, judge_file(task->review, KIND_OVERWRITE, &file))) ||
                    (reply = backup_before(task, &file, KIND_OVERWRITE, OP_WRITE))))
        return reply;
    return CONTINUE_GUARDED_BY_DESCRIPTOR_MODE;
}
