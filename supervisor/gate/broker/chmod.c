#include "supervisor/gate/broker/set_id.h"

#include <fcntl.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"

#define SET_ID ((mode_t)(S_ISUID | S_ISGID))

/* Dropped, not refused: tar, cp and editors copy these bits without meaning anything by them. */
mode_t chmod_permitted(struct call *call, const struct resolved_path *file, mode_t mode)
{
    struct gate *gate = call->gate;
    if (file->keeper != KEEPER_GATE || !(mode & SET_ID))
        return mode;
    if (!gate->told_of_set_id)
        approvals_notify(
            gate->config.approvals,
            "setuid and setgid bits are dropped from the files that the agent changes");
    gate->told_of_set_id = true;
    return mode & ~SET_ID;
}

/* The kernel clears the bits at a write, but not at one through a mapping. */
bool chmod_before_write(struct call *call, const struct resolved_path *file, int fd, int flags)
{
    mode_t mode = file->st.stx_mode & ALLPERMS;
    mode_t permitted = resolved_is(file, S_IFREG) ? chmod_permitted(call, file, mode) : mode;
    if (permitted == mode || fchmod(fd, permitted) == 0)
        return true;
    /* It is another user's, so the agent cannot make it executable either. */
    if ((flags & O_ACCMODE) == O_WRONLY || !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return true;
    call_reply_errno(call, EPERM);
    return false;
}

/* What the kernel would say without changing anything, or 0. */
static int chmod_error(const struct call *call, const struct resolved_path *file)
{
    bool by_descriptor = !call->row->path[0];
    if (by_descriptor && (call->names[0].dir < 0 || (fcntl(file->object, F_GETFL) & O_PATH)))
        return EBADF;
    if (!file->exists)
        return ENOENT;
    if (file->slash && !resolved_is(file, S_IFDIR))
        return ENOTDIR;
    if (resolved_is(file, S_IFLNK))
        return EOPNOTSUPP;
    if (file->keeper == KEEPER_KERNEL && zones_is_gated(call->gate->zones, file->path))
        return EROFS;
    return file->stray ? EACCES : 0;
}

static bool judge_mode(struct call *call, const struct resolved_path *file)
{
    struct change change = change_at(KIND_WRITE, file);
    /* A new repository tries out on its config file whether modes are kept. */
    change.vetted = ends_with(file->path, "/.git/config") ||
                    (ends_with(file->path, "/config") && caller_runs(call->caller, "git"));
    if (!judge_change(call, &change))
        return false;
    backup_note(call, OP_CHMOD, file, &file->st, NULL);
    return true;
}

static void set_mode(struct call *call, const struct resolved_path *file, mode_t mode)
{
    OWNED_FD named = file->object < 0 ? resolved_open(file, O_PATH) : -1;
    int fd = file->object < 0 ? named : file->object;
    if (fd < 0 && errno == ESTALE)
        call_retry_soon(call);
    else if (fd < 0 || fchmodat(call->gate->own_fds, fd_name(fd).text, mode, 0) < 0)
        call_reply_errno(call, errno);
    else
        call_reply_errno(call, 0);
}

/* Landlock has no say over modes, so this is never left to the kernel, even in scratch: by then the
 * path or the descriptor could be another. */
void handle_chmod(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    unsigned how = (call->flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
                   (call->flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    int error = call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
                    ? EINVAL
                    : resolve_path(call, &call->names[0], how, 0, &file);
    if (!error)
        error = chmod_error(call, &file);
    if (error) {
        call_reply_errno(call, error == WALK_FOREIGN ? EACCES : error);
        return;
    }
    mode_t mode = call->value & ALLPERMS, before = file.st.stx_mode & ALLPERMS;
    if (mode != before && !resolved_is(&file, S_IFDIR))
        mode = chmod_permitted(call, &file, mode);
    if (mode == before || file.keeper != KEEPER_GATE || file.st.stx_nlink == 0 ||
        judge_mode(call, &file))
        set_mode(call, &file, mode);
}
