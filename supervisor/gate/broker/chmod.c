#include "supervisor/gate/broker/chmod.h"

#include <fcntl.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"

#define SET_ID ((mode_t)(S_ISUID | S_ISGID))

/* Dropped, not refused: tar, cp and editors copy these bits without meaning anything by them. */
mode_t modes_permitted(struct call *call, const struct place *place, mode_t mode)
{
    struct gate *gate = call->gate;
    if (place->keeper != KEEPER_GATE || !(mode & SET_ID))
        return mode;
    if (!gate->told_of_set_id)
        approvals_notify(
            gate->config.approvals,
            "setuid and setgid bits are dropped from the files that the agent changes");
    gate->told_of_set_id = true;
    return mode & ~SET_ID;
}

/* The kernel clears the bits at a write, but not at one through a mapping. */
bool modes_before_write(struct call *call, const struct place *place, int fd, int flags)
{
    mode_t mode = place->st.stx_mode & ALLPERMS;
    mode_t permitted = place_is(place, S_IFREG) ? modes_permitted(call, place, mode) : mode;
    if (permitted == mode || fchmod(fd, permitted) == 0)
        return true;
    /* It is another user's, so the agent cannot make it executable either. */
    if ((flags & O_ACCMODE) == O_WRONLY || !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return true;
    call_finish(call, EPERM);
    return false;
}

/* What the kernel would say without changing anything, or 0. */
static int chmod_error(const struct call *call, const struct place *place)
{
    bool by_descriptor = !call->row->path[0];
    if (by_descriptor && (call->names[0].dir < 0 || (fcntl(place->object, F_GETFL) & O_PATH)))
        return EBADF;
    if (!place->exists)
        return ENOENT;
    if (place->slash && !place_is(place, S_IFDIR))
        return ENOTDIR;
    if (place_is(place, S_IFLNK))
        return EOPNOTSUPP;
    if (place->keeper == KEEPER_KERNEL && tree_is_gated(call->gate->tree, place->path))
        return EROFS;
    return place->stray ? EACCES : 0;
}

static bool judge_mode(struct call *call, const struct place *place)
{
    struct change change = change_at(KIND_WRITE, place);
    /* A new repository tries out on its config file whether modes are kept. */
    change.vetted = ends_with(place->path, "/.git/config") ||
                    (ends_with(place->path, "/config") && caller_runs(call->caller, "git"));
    if (!judge_change(call, &change))
        return false;
    keep_note(call, OP_CHMOD, place, &place->st, NULL);
    return true;
}

static void set_mode(struct call *call, const struct place *place, mode_t mode)
{
    OWNED_FD named = place->object < 0 ? place_open(place, O_PATH) : -1;
    int fd = place->object < 0 ? named : place->object;
    if (fd < 0 && errno == ESTALE)
        call_retry_soon(call);
    else if (fd < 0 || fchmodat(call->gate->own_fds, fd_name(fd).text, mode, 0) < 0)
        call_finish(call, errno);
    else
        call_finish(call, 0);
}

/* Landlock has no say over modes, so this is never left to the kernel, even in scratch: by then the
 * path or the descriptor could be another. */
void handle_chmod(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    unsigned how = (call->flags & AT_SYMLINK_NOFOLLOW ? 0 : PLACE_FOLLOW) |
                   (call->flags & AT_EMPTY_PATH ? PLACE_EMPTY_OK : 0);
    int error = call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
                    ? EINVAL
                    : place_find(call, &call->names[0], how, 0, &place);
    if (!error)
        error = chmod_error(call, &place);
    if (error) {
        call_finish(call, error == PLACE_FOREIGN ? EACCES : error);
        return;
    }
    mode_t mode = call->value & ALLPERMS, before = place.st.stx_mode & ALLPERMS;
    if (mode != before && !place_is(&place, S_IFDIR))
        mode = modes_permitted(call, &place, mode);
    if (mode == before || place.keeper != KEEPER_GATE || place.st.stx_nlink == 0 ||
        judge_mode(call, &place))
        set_mode(call, &place, mode);
}
