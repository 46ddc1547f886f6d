/* supervisor/gate/broker/chmod.c - broker changes of mode.
 * Landlock has no say over modes. So no such call is left to the kernel, even in scratch: by the
 * time that it ran, its path or descriptor could name a file in a gated tree. */
#include <fcntl.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/set_id.h"
#include "util/fd.h"

/* The errno with which the kernel would fail the call before changing anything, or 0. */
static int chmod_error(const struct call *call, const struct resolved_path *file)
{
    if (call->type == CALL_FCHMOD &&
        (call->names[0].dir < 0 || (fcntl(file->object, F_GETFL) & O_PATH)))
        return EBADF;
    if (!file->exists)
        return ENOENT;
    if (file->slash && !resolved_is(file, S_IFDIR))
        return ENOTDIR;
    if (resolved_is(file, S_IFLNK))
        return EOPNOTSUPP;
    if (file->zone == ZONE_NONE && zones_is_gated(call->context->zones, file->path))
        return EROFS;
    return file->name_unknown ? EACCES : 0;
}

/* The file is reached through the sandbox's own mount, so a read-only one refuses the change. */
static reply_t set_mode(struct task *task, const struct resolved_path *file, mode_t mode)
{
    OWNED_FD named = file->object < 0 ? resolved_open(file, O_PATH) : -1;
    int fd = file->object < 0 ? named : file->object;
    if (fd < 0)
        return errno == ESTALE ? task_retry_soon(task) : errno;
    return fchmodat(task->call.context->own_fds, fd_name(fd).text, mode, 0) < 0 ? errno : 0;
}

reply_t handle_chmod(struct task *task)
{
    const struct call *call = &task->call;
    if (call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return EINVAL;
    OWNED_RESOLVED file = RESOLVED_INIT;
    unsigned how = (call->flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
                   (call->flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    reply_t reply = resolve_path(call, &call->names[0], how, 0, &file);
    if (reply || (reply = chmod_error(call, &file)))
        return reply == WALK_DECLINED ? EACCES : reply;

    mode_t mode = call->value & ALLPERMS, before = file.st.stx_mode & ALLPERMS;
    if (mode != before && !resolved_is(&file, S_IFDIR))
        mode = set_id_drop(call->context, &file, mode);
    if (mode != before && file.st.stx_nlink > 0) {
        if ((reply = task_obey(task, judge_file(task->review, KIND_WRITE, &file))))
            return reply;
        backup_note(task, OP_CHMOD, &file, &file.st, NULL);
    }
    return set_mode(task, &file, mode);
}
