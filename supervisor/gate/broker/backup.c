#include "supervisor/gate/broker/backup.h"

#include <fcntl.h>
#include <limits.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/judge/git_facts.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/ownership.h"
#include "util/fd.h"
#include "util/path.h"

#define INLINE_COPY_MOST (256U << 10) /* larger files are copied on a worker */

/* A copy that is being made, or was, while the call was parked. */
struct kept {
    struct call *call;
    struct statx st;
    int folder, from;
    uint64_t number;
    int error;
    bool expendable, linked;
};

static bool is_gits_own(struct call *call, const char *path)
{
    const struct project *project = call->gate->config.project;
    const char *marker = strstr(path, "/.git/");
    const char *inside = marker                       ? marker + strlen("/.git/")
                         : project_is_linked(project) ? path_below(path, project->git.common)
                                                      : NULL;
    return inside && !starts_with(inside, "hooks/") && !streq(inside, "config") &&
           caller_runs(call->caller, "git");
}

static struct journal_entry entry_for(struct call *call, enum op op, const char *path,
                                      const struct statx *st)
{
    return (struct journal_entry){
        op, .ticket = call->ticket,
        .flags = (is_gits_own(call, path) ? ENTRY_BY_GIT : 0) |
                 (st && S_ISREG(st->stx_mode) && st->stx_nlink > 1 ? ENTRY_LINKED : 0),
        .imprint = st ? imprint_of(st) : (struct imprint){.mode = 0}, .path = path};
}

static const char *reason_for(int error)
{
    return error == EDQUOT   ? "the copies are at their cap (see `limit undo`)"
           : error == ENOSPC ? "the disk is full"
           : error == EIO    ? "the disk gives errors"
                             : "no copy can be kept";
}

static void tell_once(struct gate *gate, int error)
{
    if (!gate->told_of_undo)
        approvals_notify(gate->config.approvals, "some changes cannot be undone: %s",
                         reason_for(error));
    gate->told_of_undo = true;
}

void keep_note(struct call *call, enum op op, const struct place *place, const struct statx *st,
               const char *other)
{
    if (place->keeper != KEEPER_GATE)
        return;
    struct journal_entry entry = entry_for(call, op, place->path, st);
    entry.other = other;
    if (!archive_note(call->gate->archive, &entry))
        tell_once(call->gate, errno);
}

void keep_created(struct call *call, const struct place *place, const struct statx *st, int writer)
{
    struct imprint imprint = imprint_of(st);
    if (!archive_created(call->gate->archive, place->path, &imprint, writer))
        tell_once(call->gate, errno);
}

void keep_opened(struct call *call, const struct place *place, int writer)
{
    struct imprint imprint = imprint_of(&place->st);
    if (place->keeper != KEEPER_GATE || !place_is(place, S_IFREG))
        return;
    if (!archive_opened(call->gate->archive, place->path, &imprint, writer))
        tell_once(call->gate, errno);
    ledger_opened(call->gate->ledger, &place->st);
}

void keep_abandoned(struct call *call, const struct place *place)
{
    struct imprint imprint = imprint_of(&place->st);
    archive_abandoned(call->gate->archive, &imprint);
}

static void copy_slowly(void *arg)
{
    struct kept *kept = arg;
    kept->error = copy_make(kept->folder, kept->number, kept->from) ? 0 : errno;
    fd_drop(&kept->from);
}

static void copied(void *arg)
{
    struct kept *kept = arg;
    if (kept->error)
        archive_release(kept->call->gate->archive, kept->st.stx_size);
    call_resume(kept->call);
}

void kept_free(struct kept *kept)
{
    if (kept)
        fd_drop(&kept->from);
    free(kept);
}

void keep_failed(struct call *call)
{
    struct kept *kept = call->kept;
    if (!kept || !kept->linked)
        return;
    copy_drop(kept->folder, kept->number);
    archive_release(call->gate->archive, kept->st.stx_size);
    kept_free(TAKE(call->kept));
}

/* Leaves the result in call->kept. False when the call has been parked for it. */
static bool make_copy(struct call *call, const struct place *place, bool removed, bool expendable)
{
    struct gate *gate = call->gate;
    if (call->kept && same_file(&call->kept->st, &place->st) &&
        (call->kept->error != EDQUOT || call->kept->expendable == expendable))
        return true;
    kept_free(call->kept);
    struct kept *kept = call->kept = xcalloc(1, sizeof *kept);
    *kept = (struct kept){call, place->st, .from = -1, .expendable = expendable};
    kept->number = archive_reserve(gate->archive, place->st.stx_size, expendable, &kept->folder);
    if (!kept->number) {
        kept->error = errno;
        return true;
    }
    /* With another name or an open descriptor left, a link's content could still be changed, and
     * its holder would see that it has not gone. */
    struct identity id = imprint_of(&place->st).id;
    kept->from = place_open(place, O_RDONLY | O_NONBLOCK);
    int error = kept->from < 0 ? errno : 0;
    bool worth_linking = expendable || place->st.stx_size > INLINE_COPY_MOST;
    bool may_link =
        removed && place->st.stx_nlink == 1 &&
        (error ? error == EACCES : worth_linking && fd_could_lease(kept->from, F_WRLCK));
    kept->linked = may_link && copy_link(kept->folder, kept->number, place->path, &id);
    if (kept->linked)
        return true;
    if (kept->from >= 0 && place->st.stx_size > INLINE_COPY_MOST &&
        worker_post(gate, &gate->copier, copy_slowly, copied, kept)) {
        call_park(call);
        return false;
    }
    if (error)
        kept->error = error;
    else
        copy_slowly(kept);
    if (kept->error)
        archive_release(gate->archive, place->st.stx_size);
    return true;
}

static bool is_build_output(struct call *call, const struct place *place)
{
    struct assessor assessor = judge_assessor(call);
    struct change change = change_at(KIND_DELETE, place);
    return assess_is_output_if_ignored(&assessor, &change);
}

/* So far it only had the name of build output. False when the call has been parked to ask git. */
static bool confirm_output(struct call *call, const struct place *place, bool *output)
{
    struct change change = change_at(KIND_DELETE, place);
    unsigned facts = 0;
    if (!lookup_git(call, &change, place->path, &facts))
        return false;
    *output = facts & FACT_IGNORED;
    return true;
}

/* git is asked about what looks like output only when the room for such files has run out. */
static bool copy_as_it_deserves(struct call *call, const struct place *place, bool removed,
                                bool expendable, bool *output)
{
    bool doubted = *output && !expendable;
    if (!doubted || !call->kept || call->kept->expendable) {
        if (!make_copy(call, place, removed, expendable || *output))
            return false;
        if (!doubted || call->kept->error != EDQUOT)
            return true;
    }
    return confirm_output(call, place, output) && make_copy(call, place, removed, *output);
}

bool keep_before(struct call *call, const struct place *place, enum kind kind, bool removed)
{
    if (place->keeper != KEEPER_GATE || !place->exists || place->st.stx_nlink == 0 ||
        (!removed && !place_is(place, S_IFREG)))
        return true;
    struct gate *gate = call->gate;
    struct journal_entry entry =
        entry_for(call, removed ? OP_REMOVE : OP_WRITE, place->path, &place->st);
    char target[PATH_MAX] = "";
    if (place_is(place, S_IFLNK) &&
        readlinkat(place->dir, place->name, target, sizeof target - 1) > 0)
        entry.other = target;

    bool own = ledger_facts(gate->ledger, &place->st) & FACT_OWN;
    bool output = !own && place_is(place, S_IFREG) && is_build_output(call, place);
    bool expendable = own || (entry.flags & ENTRY_BY_GIT) || !place_is(place, S_IFREG);
    /* Deleted with no question, it was indeed ignored. */
    bool spared = output && call->row->handle == handle_unlink && !call->granted;
    int error = 0;
    if (!call->granted && archive_is_fresh(gate->archive, &entry.imprint, entry.op)) {
        entry.flags |= ENTRY_THINNED;
    } else if (place_is(place, S_IFREG) && !spared) {
        if (!copy_as_it_deserves(call, place, removed, expendable, &output))
            return false;
        error = call->kept->error;
        entry.copy = error ? 0 : call->kept->number;
    }
    if (!error && !archive_note(gate->archive, &entry))
        error = errno;
    if (!error)
        return true;
    if (fd_ran_out(error)) {
        headroom_refuse(call);
        return false;
    }

    keep_failed(call);
    if (output && !spared && !confirm_output(call, place, &output))
        return false;
    OWNED char *stake = xasprintf("this cannot be undone: %s", reason_for(error));
    if (kind != KIND_WRITE && !expendable && !output && !judge_unkept(call, kind, place, stake))
        return false;
    entry.copy = 0;
    archive_note(gate->archive, &entry);
    tell_once(gate, error);
    return true;
}

/* Unless the move is in the journal, undo takes what replaced the target for the person's work. */
bool keep_rename(struct call *call, enum op op, const struct place *from, const struct place *to,
                 enum kind kind)
{
    if (from->keeper != KEEPER_GATE)
        return true;
    struct journal_entry entry = entry_for(call, op, from->path, &from->st);
    entry.other = to->path;
    if (op == OP_MOVE && !is_gits_own(call, to->path))
        entry.flags = 0;
    if (archive_note(call->gate->archive, &entry))
        return true;
    int error = errno;
    bool loses = op == OP_MOVE && kind != KIND_WRITE && place_is(to, S_IFREG) && !call->config &&
                 !(ledger_facts(call->gate->ledger, &to->st) & FACT_OWN) &&
                 !is_gits_own(call, to->path) && !is_build_output(call, to);
    OWNED char *stake = xasprintf("this cannot be undone: %s", reason_for(error));
    if (loses && !judge_unkept(call, kind, to, stake))
        return false;
    tell_once(call->gate, error);
    return true;
}
