/* supervisor/gate/broker/create.c - broker the calls that add or remove one name. */
#include <fcntl.h>
#include <limits.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/set_id.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"

/* Returns whether the broker is to act. */
static bool find_brokered(struct call *call, size_t which, struct resolved_path *file)
{
    if (!resolve_for_call(call, which, WALK_NAME, file))
        return false;
    if (!resolved_is_brokered(file))
        call_continue_in_kernel(call);
    return !call->answered;
}

/* The same for a name that is to be made. */
static bool clear_new_name(struct call *call, size_t which, bool folder, struct resolved_path *file)
{
    if (!find_brokered(call, which, file))
        return false;
    if (file->exists || (file->slash && !folder)) {
        call_reply_errno(call, file->exists ? EEXIST : ENOENT);
        return false;
    }
    struct change change = change_at(KIND_WRITE, file);
    change.folder = folder;
    if (!call_adopt_umask(call) || (file->keeper == KEEPER_GATE && !judge_change(call, &change)))
        return false;
    backup_note(call, OP_CREATE, file, NULL, NULL);
    return true;
}

static void finish_creation(struct call *call, const struct resolved_path *file, int result)
{
    int error = result < 0 ? errno : 0;
    struct statx st;
    if (!error && file->keeper == KEEPER_GATE && stat_at(file->dir, file->name, &st)) {
        judge_created(call, file->path, &st);
        backup_created(call, file, &st, -1);
    }
    call_reply_errno(call, error);
}

void handle_mkdir(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    if (clear_new_name(call, 0, true, &file))
        finish_creation(call, &file, mkdirat(file.dir, file.name, (mode_t)call->value));
}

static void refuse_device(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    if (!resolve_for_call(call, 0, WALK_NAME, &file))
        return;
    if (file.exists || file.slash || file.orphan)
        call_reply_errno(call, file.exists ? EEXIST : ENOENT);
    else
        call_reply_errno(call, folder_access_error(file.dir, W_OK, EPERM));
}

void handle_mknod(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    mode_t mode = (uint16_t)call->value;
    bool device = S_ISCHR(mode) || S_ISBLK(mode);
    if ((mode & S_IFMT) && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode) && !device)
        call_reply_errno(call, S_ISDIR(mode) ? EPERM : EINVAL);
    else if (device)
        refuse_device(call);
    else if (clear_new_name(call, 0, false, &file))
        finish_creation(call, &file,
                        mknodat(file.dir, file.name, chmod_permitted(call, &file, mode), 0));
}

void handle_symlink(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    const char *target = call->names[0].path;
    if (!*target || strlen(target) >= PATH_MAX)
        call_reply_errno(call, *target ? ENAMETOOLONG : ENOENT);
    else if (clear_new_name(call, 1, false, &file))
        finish_creation(call, &file, symlinkat(target, file.dir, file.name));
}

static int link_error(const struct resolved_path *from, const struct resolved_path *to)
{
    if (to->exists || to->slash || to->orphan)
        return to->exists ? EEXIST : ENOENT;
    if (from->st.stx_mnt_id != to->mount)
        return EXDEV;
    if (from->stray)
        return EACCES;
    return resolved_is(from, S_IFDIR) ? folder_access_error(to->dir, W_OK, EPERM) : 0;
}

/* The kernel links a bare descriptor only for whoever opened it, which may have been the broker. So
 * a new name that it would refuse anyway, a dot or one that is too long, is refused here. */
static bool find_link_name(struct call *call, struct resolved_path *to)
{
    int error = resolve_path(call, &call->names[1], WALK_NAME, 0, to);
    if (error == WALK_FOREIGN && !*call->names[0].path) {
        resolved_free(to);
        error = resolve_path(call, &call->names[1], 0, 0, to);
        error = error ? error : EEXIST;
    }
    if (error == WALK_FOREIGN)
        call_continue_in_kernel(call);
    else if (error)
        call_reply_errno(call, error);
    return !error;
}

void handle_link(struct call *call)
{
    OWNED_RESOLVED from = RESOLVED_INIT;
    OWNED_RESOLVED to = RESOLVED_INIT;
    unsigned how = (call->flags & AT_SYMLINK_FOLLOW ? WALK_FOLLOW : 0) |
                   (call->flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    if (call->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) {
        call_reply_errno(call, EINVAL);
        return;
    }
    if (!resolve_for_call(call, 0, how, &from))
        return;
    if (!from.exists || (from.slash && !resolved_is(&from, S_IFDIR))) {
        call_reply_errno(call, from.exists ? ENOTDIR : ENOENT);
        return;
    }
    if (!find_link_name(call, &to))
        return;
    if (to.keeper == KEEPER_KERNEL ||
        (!resolved_is_brokered(&from) && !resolved_is_brokered(&to))) {
        call_continue_in_kernel(call);
        return;
    }
    int error = link_error(&from, &to);
    if (error) {
        call_reply_errno(call, error);
        return;
    }

    /* A second name is a way to write to the first. */
    bool named = from.st.stx_nlink > 0, gated = to.keeper == KEEPER_GATE;
    struct change source = change_at(KIND_WRITE, &from), name = change_at(KIND_WRITE, &to);
    source.from = name.from = named ? from.path : NULL;
    source.to = name.to = to.path;
    name.symlink = resolved_is(&from, S_IFLNK);
    if (gated && (!judge_change(call, &name) || (named && !judge_change(call, &source))))
        return;
    backup_note(call, OP_LINK, &to, &from.st, named ? from.path : NULL);
    if (linkat(from.dir, from.name, to.dir, to.name, from.object >= 0 ? AT_SYMLINK_FOLLOW : 0) < 0)
        error = errno;
    else if (gated)
        ownership_moved(call->gate->ownership, from.path, to.path, &from.st, call->caller->tgid,
                        true);
    if (!error && gated && !named)
        backup_created(call, &to, &from.st, from.object);
    call_reply_errno(call, error);
}

/* What the kernel would say without removing anything, or 0. */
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

/* git replaces a file by deleting it, and another git process may write the new one. */
static pid_t replacing_pid(struct call *call, const struct resolved_path *file)
{
    bool own = ownership_facts(call->gate->ownership, &file->st) & FACT_OWN;
    return !own && caller_runs(call->caller, "git") ? 0 : call->caller->tgid;
}

void handle_unlink(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    bool folder = call->flags & AT_REMOVEDIR;
    if (call->flags & ~(unsigned)AT_REMOVEDIR) {
        call_reply_errno(call, EINVAL);
        return;
    }
    if (!find_brokered(call, 0, &file))
        return;
    int error = unlink_error(&file, folder);
    if (!error &&
        (!judge_place(call, KIND_DELETE, &file) || !backup_before(call, &file, KIND_DELETE, true)))
        return;
    if (!error && unlinkat(file.dir, file.name, (int)call->flags) < 0)
        error = errno;
    if (!error && file.keeper == KEEPER_GATE)
        ownership_removed(call->gate->ownership, file.path, &file.st, replacing_pid(call, &file));
    else if (!error && folder)
        zones_folder_gone(call->gate->zones, file.path);
    call_reply_errno(call, error);
}
