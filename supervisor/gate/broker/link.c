/* supervisor/gate/broker/link.c - broker hard links. */
#include <fcntl.h>
#include <unistd.h>

#include "supervisor/gate/broker/backup.h"

static reply_t resolve_source(struct task *task, struct resolved_path *from)
{
    unsigned flags = task->call.flags;
    if (flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return EINVAL;
    unsigned how =
        (flags & AT_SYMLINK_FOLLOW ? WALK_FOLLOW : 0) | (flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    reply_t reply = task_resolve(task, 0, how, from);
    if (reply || !from->exists)
        return reply ? reply : ENOENT;
    return from->slash && !resolved_is(from, S_IFDIR) ? ENOTDIR : 0;
}

/* Like task_resolve, except when the source is a bare descriptor and the new name is bound to fail
 * (a dot, or one that is too long). The kernel links a descriptor only for the process that opened
 * it, which may have been the broker, so a continued call would fail with the wrong errno. */
static reply_t resolve_new_name(struct task *task, struct resolved_path *to)
{
    const struct call *call = &task->call;
    reply_t reply = task_resolve(task, 1, WALK_NAME, to);
    if (reply != CONTINUE_GUARDED_BY_LANDLOCK || *call->names[0].path)
        return reply;
    resolved_free(to);
    reply = task_resolve(task, 1, 0, to);
    return reply ? reply : EEXIST;
}

/* The errno with which the kernel would fail the call before changing anything, or 0. */
static int link_error(const struct resolved_path *from, const struct resolved_path *to)
{
    if (to->exists || to->slash || to->folder_deleted)
        return to->exists ? EEXIST : ENOENT;
    if (from->st.stx_mnt_id != to->mount)
        return EXDEV;
    if (from->name_unknown)
        return EACCES;
    return resolved_is(from, S_IFDIR) ? folder_access_error(to->dir, W_OK, EPERM) : 0;
}

reply_t handle_link(struct task *task)
{
    OWNED_RESOLVED from = RESOLVED_INIT;
    OWNED_RESOLVED to = RESOLVED_INIT;
    reply_t reply;
    if ((reply = resolve_source(task, &from)) || (reply = resolve_new_name(task, &to)))
        return reply;
    if (to.zone == ZONE_NONE || (!resolved_is_brokered(&from) && !resolved_is_brokered(&to)))
        return CONTINUE_GUARDED_BY_LANDLOCK;
    if ((reply = link_error(&from, &to)) ||
        (reply = task_obey(task, judge_link(task->review, &from, &to))))
        return reply;

    bool had_name = from.st.stx_nlink > 0;
    backup_note(task, OP_LINK, &to, &from.st, had_name ? from.path : NULL);
    if (linkat(from.dir, from.name, to.dir, to.name, from.object >= 0 ? AT_SYMLINK_FOLLOW : 0) < 0)
        return errno;
    if (to.zone == ZONE_GATED) {
        judge_note_linked(task->review, &from, &to);
        if (!had_name)
            backup_created(task, &to, &from.st, from.object);
    }
    return 0;
}
