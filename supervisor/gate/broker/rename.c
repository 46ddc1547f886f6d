/* supervisor/gate/broker/rename.c - broker renames. */
#include <fcntl.h>
#include <stdio.h>

#include "supervisor/gate/broker/backup.h"
#include "util/fd.h"
#include "util/path.h"

static bool on_one_mount(const struct resolved_path *from, const struct resolved_path *to)
{
    struct statx a, b;
    return stat_at(from->dir, "", &a) && stat_at(to->dir, "", &b) && a.stx_mnt_id == b.stx_mnt_id;
}

/* The errno with which the kernel would fail the call before changing anything, or 0. */
static int rename_error(const struct call *call, const struct resolved_path *from,
                        const struct resolved_path *to)
{
    bool exchange = call->flags & RENAME_EXCHANGE, folder = resolved_is(from, S_IFDIR);
    if (!on_one_mount(from, to))
        return EXDEV;
    if (!from->exists || to->folder_deleted || (exchange && !to->exists))
        return ENOENT;
    if (to->exists && (call->flags & RENAME_NOREPLACE))
        return EEXIST;
    if ((!folder && from->slash) || (to->slash && !(exchange ? resolved_is(to, S_IFDIR) : folder)))
        return ENOTDIR;
    if (to->exists && same_file(&from->st, &to->st))
        return 0;
    if (path_below(to->path, from->path))
        return EINVAL;
    if (path_below(from->path, to->path))
        return exchange ? EINVAL : ENOTEMPTY;
    if (to->exists && !exchange && folder != resolved_is(to, S_IFDIR))
        return folder_access_error(from->dir, W_OK,
                                   folder_access_error(to->dir, W_OK, folder ? ENOTDIR : EISDIR));
    const struct zones *zones = call->context->zones;
    bool pinned = resolved_is_mount(from) || resolved_is_mount(to) ||
                  zones_is_pinned(zones, from->path) || zones_is_pinned(zones, to->path);
    return pinned ? EBUSY : 0;
}

/* Whether the source still holds what was judged, and can change only by another brokered call. */
static bool is_as_judged(const struct resolved_path *from, const char *content)
{
    OWNED_BUF now = {0};
    OWNED_FD fd = resolved_open(from, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && from->st.stx_nlink == 1 && fd_could_lease(fd, F_RDLCK) &&
           fd_read_all(fd, strlen(content), &now) && streq(buf_str(&now), content);
}

/* Puts a new file with the content that was judged in the source's place. The agent has never had
 * that file open, so it cannot change what is installed. */
static reply_t replace_source(struct task *task, struct resolved_path *from, const char *content)
{
    backup_note(task, OP_REMOVE, from, &from->st, NULL);
    backup_note(task, OP_CREATE, from, NULL, NULL);
    OWNED char *name = xasprintf("agentsup.%llx", (unsigned long long)task->call.notif.id);
    OWNED_FD fd = fd_openat2(from->dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);
    if (fd < 0)
        return backup_not_created(task, from, errno);
    struct statx st;
    if (!fd_write_all(fd, content, strlen(content)) ||
        fchmod(fd, from->st.stx_mode & ACCESSPERMS) < 0 || !stat_at(fd, "", &st) ||
        renameat(from->dir, name, from->dir, from->name) < 0) {
        int error = errno;
        unlinkat(from->dir, name, 0);
        return backup_not_created(task, from, error);
    }
    fd_drop(&fd);
    backup_removed(task, from);
    from->st = st;
    judge_note_created(task->review, "", &from->st);
    backup_created(task, from, &from->st, -1);
    return 0;
}

static reply_t rename_judged(struct task *task, struct resolved_path *from,
                             const struct resolved_path *to)
{
    const struct call *call = &task->call;
    reply_t reply = task_obey(task, judge_rename(task->review, from, to));
    if (reply)
        return reply;
    const char *content = review_status(task->review)->judged_content;
    enum kind kind = judge_replacement_kind(task->review, from, to);
    if ((reply = backup_moved_files(task, from, to)) ||
        (!(call->flags & RENAME_EXCHANGE) && (reply = backup_before(task, to, kind, OP_REMOVE))) ||
        (content && !is_as_judged(from, content) &&
         (reply = replace_source(task, from, content))) ||
        (reply = backup_before_rename(task, from, to, kind)))
        return reply;

    folder_cache_clear(&call->context->folders);
    if (renameat2(from->dir, from->name, to->dir, to->name, call->flags) < 0)
        return errno;
    if (from->zone == ZONE_GATED || to->zone == ZONE_GATED) {
        judge_note_renamed(task->review, from, to);
        backup_renamed(task, from, to);
    } else {
        zones_folder_gone(call->context->zones, from->path);
        zones_folder_gone(call->context->zones, to->path);
    }
    return 0;
}

reply_t handle_rename(struct task *task)
{
    unsigned flags = task->call.flags;
    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return EINVAL;
    OWNED_RESOLVED from = RESOLVED_INIT;
    OWNED_RESOLVED to = RESOLVED_INIT;
    reply_t reply;
    if ((reply = task_resolve(task, 0, WALK_NAME, &from)) ||
        (reply = task_resolve(task, 1, WALK_NAME, &to)))
        return reply;
    if (!resolved_is_brokered(&from) && !resolved_is_brokered(&to))
        return CONTINUE_GUARDED_BY_LANDLOCK;

    reply = rename_error(&task->call, &from, &to);
    /* This rename has two faults, and kernels differ in which they report. It is safe to continue:
     * the kernel fails it before it changes anything, and Landlock refuses a swapped path. */
    if (reply == ENOTDIR && (path_below(from.path, to.path) || path_below(to.path, from.path)))
        return CONTINUE_GUARDED_BY_LANDLOCK;
    /* Renaming a file to another of its own names succeeds and does nothing. */
    if (reply || (to.exists && same_file(&from.st, &to.st)))
        return reply;
    return rename_judged(task, &from, &to);
}
