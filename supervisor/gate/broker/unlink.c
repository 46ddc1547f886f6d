/* supervisor/gate/broker/unlink.c - broker unlink and rmdir. */
#include <fcntl.h>
#include <unistd.h>

#include "supervisor/gate/broker/backup.h"

/* The errno with which the kernel would fail the call before removing anything, or 0. Nobody is
 * asked about a call that cannot work. */
static int unlink_error(const struct resolved_path *file, bool folder)
{
    if (!file->exists)
        return ENOENT;
    int wrong_type = resolved_is(file, S_IFDIR) ? EISDIR : ENOTDIR;
    if (file->slash && !folder)
        return wrong_type;
    if (resolved_is(file, S_IFDIR) != folder)
        return folder_access_error(file->dir, W_OK, wrong_type);
    return resolved_is_mount(file) ? EBUSY : 0;
}

reply_t handle_unlink(struct task *task)
{
    unsigned flags = task->call.flags;
    if (flags & ~(unsigned)AT_REMOVEDIR)
        return EINVAL;
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply;
    if ((reply = task_resolve_name(task, 0, &file)) ||
        (reply = unlink_error(&file, flags & AT_REMOVEDIR)) ||
        (reply = task_obey(task, file.zone == ZONE_STATE
                                     ? judge_state_delete(task->review, &file)
                                     : judge_file(task->review, KIND_DELETE, &file))) ||
        (reply = backup_before(task, &file, KIND_DELETE, OP_REMOVE)))
        return reply;

    if (flags & AT_REMOVEDIR)
        folder_cache_drop(&task->call.context->folders, &file.st);
    /* A file that is kept by a link is not freed. */
    if (task->broker->fd_reserve.unchecked > 0 && !task->copy_job)
        late_close_hold(&task->broker->deleted, task->call.context, &file);
    if (unlinkat(file.dir, file.name, (int)flags) < 0)
        return errno;
    backup_removed(task, &file);
    if (file.zone == ZONE_GATED)
        judge_note_removed(task->review, &file);
    else if (flags & AT_REMOVEDIR)
        zones_folder_gone(task->call.context->zones, file.path);
    return 0;
}
