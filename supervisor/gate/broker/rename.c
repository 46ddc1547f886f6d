/* supervisor/gate/broker/rename.c - broker renames: a write to both names, and the end of what is
 * replaced. */
#include <fcntl.h>
#include <stdio.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/facts/symlinks.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"
#include "util/path.h"

static bool on_one_mount(const struct resolved_path *from, const struct resolved_path *to)
{
    struct statx a, b;
    return stat_at(from->dir, "", &a) && stat_at(to->dir, "", &b) && a.stx_mnt_id == b.stx_mnt_id;
}

/* What the kernel would say without changing anything, or 0. */
static int rename_error(const struct call *call, const struct resolved_path *from,
                        const struct resolved_path *to)
{
    bool exchange = call->flags & RENAME_EXCHANGE, folder = resolved_is(from, S_IFDIR);
    if (!on_one_mount(from, to))
        return EXDEV;
    if (!from->exists || to->orphan || (exchange && !to->exists))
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
    const struct zones *zones = call->gate->zones;
    bool pinned = resolved_is_mount(from) || resolved_is_mount(to) ||
                  zones_is_pinned(zones, from->path) || zones_is_pinned(zones, to->path);
    return pinned ? EBUSY : 0;
}

static bool is_own(const struct call *call, const struct resolved_path *file)
{
    return ownership_facts(call->gate->ownership, &file->st) & FACT_OWN;
}

/* A new file renamed over an old one is an edit. One of the person's files deletes the other. */
static enum kind kind_at_target(const struct call *call, const struct resolved_path *from,
                                const struct resolved_path *to)
{
    if (!to->exists || resolved_is(to, S_IFDIR))
        return KIND_WRITE;
    if (is_own(call, from))
        return KIND_OVERWRITE;
    return call->flags & RENAME_EXCHANGE ? KIND_WRITE : KIND_DELETE;
}

static bool judge_rename(struct call *call, const struct resolved_path *from,
                         const struct resolved_path *to)
{
    bool exchange = call->flags & RENAME_EXCHANGE;
    struct change source = change_at(KIND_WRITE, from);
    struct change target = change_at(kind_at_target(call, from, to), to);
    source.from = target.from = from->path;
    source.to = target.to = to->path;
    source.folder = target.folder = resolved_is(from, S_IFDIR) || resolved_is(to, S_IFDIR);
    target.symlink = resolved_is(from, S_IFLNK);
    source.symlink = exchange && resolved_is(to, S_IFLNK);
    OWNED char *at_risk = NULL;
    if (git_config_review(call, from, to, &at_risk)) {
        target.vetted = !at_risk;
        target.at_risk = at_risk;
        target.from = NULL;
    }
    return judge_change(call, &target) && judge_change(call, &source) &&
           (!source.folder || judge_contents(call, &source, exchange));
}

static void record(struct call *call, const struct resolved_path *from,
                   const struct resolved_path *to)
{
    struct gate *gate = call->gate;
    pid_t pid = call->caller->tgid;
    bool exchange = call->flags & RENAME_EXCHANGE;
    if (exchange && is_own(call, from)) { /* the person's goes first, and leaves a place to fill */
        const struct resolved_path *own = from;
        from = to;
        to = own;
    }
    if (!is_own(call, from) || resolved_is(from, S_IFDIR)) {
        grants_revoke(gate, from->path, to->path);
        if (exchange)
            grants_revoke(gate, to->path, from->path);
    }
    if (exchange) {
        ownership_exchanged(gate->ownership, from->path, &from->st, to->path, &to->st, pid);
    } else {
        if (to->exists)
            ownership_removed(gate->ownership, to->path, &to->st, pid);
        ownership_moved(gate->ownership, from->path, to->path, &from->st, pid, false);
    }
    if (exchange && resolved_is(to, S_IFLNK))
        symlinks_note(gate, from->path);
    if (resolved_is(from, S_IFLNK))
        symlinks_note(gate, to->path);
}

/* To the journal, the broker's copy of a config file is a new file in place of the agent's. */
static bool seal(struct call *call, struct resolved_path *from)
{
    backup_note(call, OP_REMOVE, from, &from->st, NULL);
    backup_note(call, OP_CREATE, from, NULL, NULL);
    if (!git_config_seal(call, from))
        return false;
    backup_created(call, from, &from->st, -1);
    return true;
}

void handle_rename(struct call *call)
{
    OWNED_RESOLVED from = RESOLVED_INIT;
    OWNED_RESOLVED to = RESOLVED_INIT;
    if (call->flags != 0 && call->flags != RENAME_NOREPLACE && call->flags != RENAME_EXCHANGE) {
        call_reply_errno(call, EINVAL);
        return;
    }
    if (!resolve_for_call(call, 0, WALK_NAME, &from) || !resolve_for_call(call, 1, WALK_NAME, &to))
        return;
    if (!resolved_is_brokered(&from) && !resolved_is_brokered(&to)) {
        call_continue_in_kernel(call);
        return;
    }
    int error = rename_error(call, &from, &to);
    /* Two faults, and kernels differ in which they name. Either comes before Landlock's turn. */
    if (error == ENOTDIR && (path_below(from.path, to.path) || path_below(to.path, from.path))) {
        call_continue_in_kernel(call);
        return;
    }
    if (error || (to.exists && same_file(&from.st, &to.st))) {
        call_reply_errno(call, error);
        return;
    }
    bool gated = from.keeper == KEEPER_GATE || to.keeper == KEEPER_GATE;
    if (gated && !judge_rename(call, &from, &to))
        return;

    bool exchange = call->flags & RENAME_EXCHANGE;
    enum kind kind = kind_at_target(call, &from, &to);
    if (!exchange && !backup_before(call, &to, kind, true))
        return;
    if (call->config && !seal(call, &from)) {
        call_reply_errno(call, errno);
        return;
    }
    if (!backup_rename(call, exchange ? OP_EXCHANGE : OP_MOVE, &from, &to, kind))
        return;
    if (renameat2(from.dir, from.name, to.dir, to.name, call->flags) < 0) {
        error = errno;
    } else if (gated) {
        record(call, &from, &to);
    } else {
        zones_folder_gone(call->gate->zones, from.path);
        zones_folder_gone(call->gate->zones, to.path);
    }
    call_reply_errno(call, error);
}
