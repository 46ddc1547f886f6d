/* supervisor/gate/broker/rename.c - broker renames: a write to both names, and the end of what is
 * replaced. */
#include <fcntl.h>
#include <stdio.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/judge/answers.h"
#include "supervisor/gate/judge/git_config.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/ownership.h"
#include "supervisor/gate/judge/symlinks.h"
#include "util/fd.h"
#include "util/path.h"

static bool on_one_mount(const struct place *from, const struct place *to)
{
    struct statx a, b;
    return tree_stat(from->dir, "", &a) && tree_stat(to->dir, "", &b) &&
           a.stx_mnt_id == b.stx_mnt_id;
}

/* What the kernel would say without changing anything, or 0. */
static int rename_error(const struct call *call, const struct place *from, const struct place *to)
{
    bool exchange = call->flags & RENAME_EXCHANGE, folder = place_is(from, S_IFDIR);
    if (!on_one_mount(from, to))
        return EXDEV;
    if (!from->exists || to->orphan || (exchange && !to->exists))
        return ENOENT;
    if (to->exists && (call->flags & RENAME_NOREPLACE))
        return EEXIST;
    if ((!folder && from->slash) || (to->slash && !(exchange ? place_is(to, S_IFDIR) : folder)))
        return ENOTDIR;
    if (to->exists && same_file(&from->st, &to->st))
        return 0;
    if (path_below(to->path, from->path))
        return EINVAL;
    if (path_below(from->path, to->path))
        return exchange ? EINVAL : ENOTEMPTY;
    if (to->exists && !exchange && folder != place_is(to, S_IFDIR))
        return place_access(from->dir, W_OK,
                            place_access(to->dir, W_OK, folder ? ENOTDIR : EISDIR));
    const struct tree *tree = call->gate->tree;
    bool pinned = place_is_mount(from) || place_is_mount(to) || tree_is_pinned(tree, from->path) ||
                  tree_is_pinned(tree, to->path);
    return pinned ? EBUSY : 0;
}

static bool is_own(const struct call *call, const struct place *place)
{
    return ledger_facts(call->gate->ledger, &place->st) & FACT_OWN;
}

/* A new file renamed over an old one is an edit. One of the person's files deletes the other. */
static enum kind kind_at_target(const struct call *call, const struct place *from,
                                const struct place *to)
{
    if (!to->exists || place_is(to, S_IFDIR))
        return KIND_WRITE;
    if (is_own(call, from))
        return KIND_OVERWRITE;
    return call->flags & RENAME_EXCHANGE ? KIND_WRITE : KIND_DELETE;
}

static bool judge_rename(struct call *call, const struct place *from, const struct place *to)
{
    bool exchange = call->flags & RENAME_EXCHANGE;
    struct change source = change_at(KIND_WRITE, from);
    struct change target = change_at(kind_at_target(call, from, to), to);
    source.from = target.from = from->path;
    source.to = target.to = to->path;
    source.folder = target.folder = place_is(from, S_IFDIR) || place_is(to, S_IFDIR);
    target.symlink = place_is(from, S_IFLNK);
    source.symlink = exchange && place_is(to, S_IFLNK);
    OWNED char *stake = NULL;
    if (gitconfig_review(call, from, to, &stake)) {
        target.vetted = !stake;
        target.stake = stake;
        target.from = NULL;
    }
    return judge_change(call, &target) && judge_change(call, &source) &&
           (!source.folder || judge_contents(call, &source, exchange));
}

static void record(struct call *call, const struct place *from, const struct place *to)
{
    struct gate *gate = call->gate;
    pid_t pid = call->caller->tgid;
    bool exchange = call->flags & RENAME_EXCHANGE;
    if (exchange && is_own(call, from)) { /* the person's goes first, and leaves a place to fill */
        const struct place *own = from;
        from = to;
        to = own;
    }
    if (!is_own(call, from) || place_is(from, S_IFDIR)) {
        grants_revoke(gate, from->path, to->path);
        if (exchange)
            grants_revoke(gate, to->path, from->path);
    }
    if (exchange) {
        ledger_exchanged(gate->ledger, from->path, &from->st, to->path, &to->st, pid);
    } else {
        if (to->exists)
            ledger_removed(gate->ledger, to->path, &to->st, pid);
        ledger_moved(gate->ledger, from->path, to->path, &from->st, pid, false);
    }
    if (exchange && place_is(to, S_IFLNK))
        symlinks_note(gate, from->path);
    if (place_is(from, S_IFLNK))
        symlinks_note(gate, to->path);
}

/* To the journal, the broker's copy of a config file is a new file in place of the agent's. */
static bool seal(struct call *call, struct place *from)
{
    keep_note(call, OP_REMOVE, from, &from->st, NULL);
    keep_note(call, OP_CREATE, from, NULL, NULL);
    if (!gitconfig_seal(call, from))
        return false;
    keep_created(call, from, &from->st, -1);
    return true;
}

void handle_rename(struct call *call)
{
    OWNED_PLACE from = PLACE_INIT;
    OWNED_PLACE to = PLACE_INIT;
    if (call->flags != 0 && call->flags != RENAME_NOREPLACE && call->flags != RENAME_EXCHANGE) {
        call_finish(call, EINVAL);
        return;
    }
    if (!place_for_call(call, 0, PLACE_NAME, &from) || !place_for_call(call, 1, PLACE_NAME, &to))
        return;
    if (!place_is_brokered(&from) && !place_is_brokered(&to)) {
        call_pass(call);
        return;
    }
    int error = rename_error(call, &from, &to);
    /* Two faults, and kernels differ in which they name. Either comes before Landlock's turn. */
    if (error == ENOTDIR && (path_below(from.path, to.path) || path_below(to.path, from.path))) {
        call_pass(call);
        return;
    }
    if (error || (to.exists && same_file(&from.st, &to.st))) {
        call_finish(call, error);
        return;
    }
    bool gated = from.keeper == KEEPER_GATE || to.keeper == KEEPER_GATE;
    if (gated && !judge_rename(call, &from, &to))
        return;

    bool exchange = call->flags & RENAME_EXCHANGE;
    enum kind kind = kind_at_target(call, &from, &to);
    if (!exchange && !keep_before(call, &to, kind, true))
        return;
    if (call->config && !seal(call, &from)) {
        call_finish(call, errno);
        return;
    }
    if (!keep_rename(call, exchange ? OP_EXCHANGE : OP_MOVE, &from, &to, kind))
        return;
    if (renameat2(from.dir, from.name, to.dir, to.name, call->flags) < 0) {
        error = errno;
    } else if (gated) {
        record(call, &from, &to);
    } else {
        tree_folder_gone(call->gate->tree, from.path);
        tree_folder_gone(call->gate->tree, to.path);
    }
    call_finish(call, error);
}
