/* supervisor/gate/broker/create.c - broker the calls that add or remove one name. */
#include <fcntl.h>
#include <limits.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/chmod.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/ownership.h"
#include "util/fd.h"

/* Returns whether the broker is to act. */
static bool find_brokered(struct call *call, size_t which, struct place *place)
{
    if (!place_for_call(call, which, PLACE_NAME, place))
        return false;
    if (!place_is_brokered(place))
        call_pass(call);
    return !call->answered;
}

/* The same for a name that is to be made. */
static bool clear_new_name(struct call *call, size_t which, bool folder, struct place *place)
{
    if (!find_brokered(call, which, place))
        return false;
    if (place->exists || (place->slash && !folder)) {
        call_finish(call, place->exists ? EEXIST : ENOENT);
        return false;
    }
    struct change change = change_at(KIND_WRITE, place);
    change.folder = folder;
    if (!call_adopt_umask(call) || (place->keeper == KEEPER_GATE && !judge_change(call, &change)))
        return false;
    keep_note(call, OP_CREATE, place, NULL, NULL);
    return true;
}

static void finish_creation(struct call *call, const struct place *place, int result)
{
    int error = result < 0 ? errno : 0;
    struct statx st;
    if (!error && place->keeper == KEEPER_GATE && tree_stat(place->dir, place->name, &st)) {
        judge_created(call, place->path, &st);
        keep_created(call, place, &st, -1);
    }
    call_finish(call, error);
}

void handle_mkdir(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    if (clear_new_name(call, 0, true, &place))
        finish_creation(call, &place, mkdirat(place.dir, place.name, (mode_t)call->value));
}

static void refuse_device(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    if (!place_for_call(call, 0, PLACE_NAME, &place))
        return;
    if (place.exists || place.slash || place.orphan)
        call_finish(call, place.exists ? EEXIST : ENOENT);
    else
        call_finish(call, place_access(place.dir, W_OK, EPERM));
}

void handle_mknod(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    mode_t mode = (uint16_t)call->value;
    bool device = S_ISCHR(mode) || S_ISBLK(mode);
    if ((mode & S_IFMT) && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode) && !device)
        call_finish(call, S_ISDIR(mode) ? EPERM : EINVAL);
    else if (device)
        refuse_device(call);
    else if (clear_new_name(call, 0, false, &place))
        finish_creation(call, &place,
                        mknodat(place.dir, place.name, modes_permitted(call, &place, mode), 0));
}

void handle_symlink(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    const char *target = call->names[0].path;
    if (!*target || strlen(target) >= PATH_MAX)
        call_finish(call, *target ? ENAMETOOLONG : ENOENT);
    else if (clear_new_name(call, 1, false, &place))
        finish_creation(call, &place, symlinkat(target, place.dir, place.name));
}

static int link_error(const struct place *from, const struct place *to)
{
    if (to->exists || to->slash || to->orphan)
        return to->exists ? EEXIST : ENOENT;
    if (from->st.stx_mnt_id != to->mount)
        return EXDEV;
    if (from->stray)
        return EACCES;
    return place_is(from, S_IFDIR) ? place_access(to->dir, W_OK, EPERM) : 0;
}

/* The kernel links a bare descriptor only for whoever opened it, which may have been the broker. So
 * a new name that it would refuse anyway, a dot or one that is too long, is refused here. */
static bool find_link_name(struct call *call, struct place *to)
{
    int error = place_find(call, &call->names[1], PLACE_NAME, 0, to);
    if (error == PLACE_FOREIGN && !*call->names[0].path) {
        place_free(to);
        error = place_find(call, &call->names[1], 0, 0, to);
        error = error ? error : EEXIST;
    }
    if (error == PLACE_FOREIGN)
        call_pass(call);
    else if (error)
        call_finish(call, error);
    return !error;
}

void handle_link(struct call *call)
{
    OWNED_PLACE from = PLACE_INIT;
    OWNED_PLACE to = PLACE_INIT;
    unsigned how = (call->flags & AT_SYMLINK_FOLLOW ? PLACE_FOLLOW : 0) |
                   (call->flags & AT_EMPTY_PATH ? PLACE_EMPTY_OK : 0);
    if (call->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) {
        call_finish(call, EINVAL);
        return;
    }
    if (!place_for_call(call, 0, how, &from))
        return;
    if (!from.exists || (from.slash && !place_is(&from, S_IFDIR))) {
        call_finish(call, from.exists ? ENOTDIR : ENOENT);
        return;
    }
    if (!find_link_name(call, &to))
        return;
    if (to.keeper == KEEPER_KERNEL || (!place_is_brokered(&from) && !place_is_brokered(&to))) {
        call_pass(call);
        return;
    }
    int error = link_error(&from, &to);
    if (error) {
        call_finish(call, error);
        return;
    }

    /* A second name is a way to write to the first. */
    bool named = from.st.stx_nlink > 0, gated = to.keeper == KEEPER_GATE;
    struct change source = change_at(KIND_WRITE, &from), name = change_at(KIND_WRITE, &to);
    source.from = name.from = named ? from.path : NULL;
    source.to = name.to = to.path;
    name.symlink = place_is(&from, S_IFLNK);
    if (gated && (!judge_change(call, &name) || (named && !judge_change(call, &source))))
        return;
    keep_note(call, OP_LINK, &to, &from.st, named ? from.path : NULL);
    if (linkat(from.dir, from.name, to.dir, to.name, from.object >= 0 ? AT_SYMLINK_FOLLOW : 0) < 0)
        error = errno;
    else if (gated)
        ledger_moved(call->gate->ledger, from.path, to.path, &from.st, call->caller->tgid, true);
    if (!error && gated && !named)
        keep_created(call, &to, &from.st, from.object);
    call_finish(call, error);
}

/* What the kernel would say without removing anything, or 0. */
static int unlink_error(const struct place *place, bool folder)
{
    if (!place->exists)
        return ENOENT;
    int wrong_type = place_is(place, S_IFDIR) ? EISDIR : ENOTDIR;
    if (place->slash && !folder)
        return wrong_type;
    if (place_is(place, S_IFDIR) != folder)
        return place_access(place->dir, W_OK, wrong_type);
    return place_is_mount(place) ? EBUSY : 0;
}

/* git replaces a file by deleting it, and another git process may write the new one. */
static pid_t heir_of(struct call *call, const struct place *place)
{
    bool own = ledger_facts(call->gate->ledger, &place->st) & FACT_OWN;
    return !own && caller_runs(call->caller, "git") ? 0 : call->caller->tgid;
}

void handle_unlink(struct call *call)
{
    OWNED_PLACE place = PLACE_INIT;
    bool folder = call->flags & AT_REMOVEDIR;
    if (call->flags & ~(unsigned)AT_REMOVEDIR) {
        call_finish(call, EINVAL);
        return;
    }
    if (!find_brokered(call, 0, &place))
        return;
    int error = unlink_error(&place, folder);
    if (!error &&
        (!judge_place(call, KIND_DELETE, &place) || !keep_before(call, &place, KIND_DELETE, true)))
        return;
    if (!error && unlinkat(place.dir, place.name, (int)call->flags) < 0)
        error = errno;
    if (!error && place.keeper == KEEPER_GATE)
        ledger_removed(call->gate->ledger, place.path, &place.st, heir_of(call, &place));
    else if (!error && folder)
        tree_folder_gone(call->gate->tree, place.path);
    call_finish(call, error);
}
