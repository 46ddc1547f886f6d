#include "supervisor/gate/broker/backup.h"

#include <fcntl.h>
#include <limits.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/judge/facts/git_lookup.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/judge.h"
#include "util/fd.h"
#include "util/path.h"

#define INLINE_COPY_MAX (256U << 10) /* larger files are copied on a worker */

/* A copy that is being made, or was, while the call was parked. */
struct backup {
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
        .state = st ? file_state_of(st) : (struct file_state){.mode = 0}, .path = path};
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

void backup_note(struct call *call, enum op op, const struct resolved_path *file,
                 const struct statx *st, const char *other)
{
    if (file->keeper != KEEPER_GATE)
        return;
    struct journal_entry entry = entry_for(call, op, file->path, st);
    entry.other = other;
    if (!journal_writer_note(call->gate->journal, &entry))
        tell_once(call->gate, errno);
}

void backup_created(struct call *call, const struct resolved_path *file, const struct statx *st,
                    int writer)
{
    struct file_state state = file_state_of(st);
    if (!journal_writer_created(call->gate->journal, file->path, &state, writer))
        tell_once(call->gate, errno);
}

void backup_opened(struct call *call, const struct resolved_path *file, int writer)
{
    struct file_state state = file_state_of(&file->st);
    if (file->keeper != KEEPER_GATE || !resolved_is(file, S_IFREG))
        return;
    if (!journal_writer_opened(call->gate->journal, file->path, &state, writer))
        tell_once(call->gate, errno);
    ownership_opened(call->gate->ownership, &file->st);
}

void backup_abandoned(struct call *call, const struct resolved_path *file)
{
    struct file_state state = file_state_of(&file->st);
    journal_writer_abandoned(call->gate->journal, &state);
}

static void copy_slowly(void *arg)
{
    struct backup *backup = arg;
    backup->error = copy_make(backup->folder, backup->number, backup->from) ? 0 : errno;
    fd_drop(&backup->from);
}

static void copied(void *arg)
{
    struct backup *backup = arg;
    if (backup->error)
        journal_writer_release(backup->call->gate->journal, backup->st.stx_size);
    call_resume(backup->call);
}

void backup_free(struct backup *backup)
{
    if (backup)
        fd_drop(&backup->from);
    free(backup);
}

void backup_failed(struct call *call)
{
    struct backup *backup = call->backup;
    if (!backup || !backup->linked)
        return;
    copy_drop(backup->folder, backup->number);
    journal_writer_release(call->gate->journal, backup->st.stx_size);
    backup_free(TAKE(call->backup));
}

/* Leaves the result in call->kept. False when the call has been parked for it. */
static bool make_copy(struct call *call, const struct resolved_path *file, bool removed,
                      bool expendable)
{
    struct gate *gate = call->gate;
    if (call->backup && same_file(&call->backup->st, &file->st) &&
        (call->backup->error != EDQUOT || call->backup->expendable == expendable))
        return true;
    backup_free(call->backup);
    struct backup *backup = call->backup = xcalloc(1, sizeof *backup);
    *backup = (struct backup){call, file->st, .from = -1, .expendable = expendable};
    backup->number =
        journal_writer_reserve(gate->journal, file->st.stx_size, expendable, &backup->folder);
    if (!backup->number) {
        backup->error = errno;
        return true;
    }
    /* With another name or an open descriptor left, a link's content could still be changed, and
     * its holder would see that it has not gone. */
    struct file_id id = file_state_of(&file->st).id;
    backup->from = resolved_open(file, O_RDONLY | O_NONBLOCK);
    int error = backup->from < 0 ? errno : 0;
    bool worth_linking = expendable || file->st.stx_size > INLINE_COPY_MAX;
    bool may_link =
        removed && file->st.stx_nlink == 1 &&
        (error ? error == EACCES : worth_linking && fd_could_lease(backup->from, F_WRLCK));
    backup->linked = may_link && copy_link(backup->folder, backup->number, file->path, &id);
    if (backup->linked)
        return true;
    if (backup->from >= 0 && file->st.stx_size > INLINE_COPY_MAX &&
        worker_post(gate, &gate->copy_worker, copy_slowly, copied, backup)) {
        call_park(call);
        return false;
    }
    if (error)
        backup->error = error;
    else
        copy_slowly(backup);
    if (backup->error)
        journal_writer_release(gate->journal, file->st.stx_size);
    return true;
}

static bool is_build_output(struct call *call, const struct resolved_path *file)
{
    struct fact_source source = judge_assessor(call);
    struct change change = change_at(KIND_DELETE, file);
    return assess_is_output_if_ignored(&source, &change);
}

/* So far it only had the name of build output. False when the call has been parked to ask git. */
static bool confirm_output(struct call *call, const struct resolved_path *file, bool *output)
{
    struct change change = change_at(KIND_DELETE, file);
    unsigned facts = 0;
    if (!lookup_git(call, &change, file->path, &facts))
        return false;
    *output = facts & FACT_IGNORED;
    return true;
}

/* git is asked about what looks like output only when the room for such files has run out. */
static bool backup_within_quota(struct call *call, const struct resolved_path *file, bool removed,
                                bool expendable, bool *output)
{
    bool doubted = *output && !expendable;
    if (!doubted || !call->backup || call->backup->expendable) {
        if (!make_copy(call, file, removed, expendable || *output))
            return false;
        if (!doubted || call->backup->error != EDQUOT)
            return true;
    }
    return confirm_output(call, file, output) && make_copy(call, file, removed, *output);
}

bool backup_before(struct call *call, const struct resolved_path *file, enum kind kind,
                   bool removed)
{
    if (file->keeper != KEEPER_GATE || !file->exists || file->st.stx_nlink == 0 ||
        (!removed && !resolved_is(file, S_IFREG)))
        return true;
    struct gate *gate = call->gate;
    struct journal_entry entry =
        entry_for(call, removed ? OP_REMOVE : OP_WRITE, file->path, &file->st);
    char target[PATH_MAX] = "";
    if (resolved_is(file, S_IFLNK) &&
        readlinkat(file->dir, file->name, target, sizeof target - 1) > 0)
        entry.other = target;

    bool own = ownership_facts(gate->ownership, &file->st) & FACT_OWN;
    bool output = !own && resolved_is(file, S_IFREG) && is_build_output(call, file);
    bool expendable = own || (entry.flags & ENTRY_BY_GIT) || !resolved_is(file, S_IFREG);
    /* Deleted with no question, it was indeed ignored. */
    bool spared = output && call->row->handle == handle_unlink && !call->granted;
    int error = 0;
    if (!call->granted && journal_writer_is_fresh(gate->journal, &entry.state, entry.op)) {
        entry.flags |= ENTRY_THINNED;
    } else if (resolved_is(file, S_IFREG) && !spared) {
        if (!backup_within_quota(call, file, removed, expendable, &output))
            return false;
        error = call->backup->error;
        entry.copy = error ? 0 : call->backup->number;
    }
    if (!error && !journal_writer_note(gate->journal, &entry))
        error = errno;
    if (!error)
        return true;
    if (fd_ran_out(error)) {
        fd_reserve_refuse(call);
        return false;
    }

    backup_failed(call);
    if (output && !spared && !confirm_output(call, file, &output))
        return false;
    OWNED char *at_risk = xasprintf("this cannot be undone: %s", reason_for(error));
    if (kind != KIND_WRITE && !expendable && !output && !judge_unkept(call, kind, file, at_risk))
        return false;
    entry.copy = 0;
    journal_writer_note(gate->journal, &entry);
    tell_once(gate, error);
    return true;
}

/* Unless the move is in the journal, undo takes what replaced the target for the person's work. */
bool backup_rename(struct call *call, enum op op, const struct resolved_path *from,
                   const struct resolved_path *to, enum kind kind)
{
    if (from->keeper != KEEPER_GATE)
        return true;
    struct journal_entry entry = entry_for(call, op, from->path, &from->st);
    entry.other = to->path;
    if (op == OP_MOVE && !is_gits_own(call, to->path))
        entry.flags = 0;
    if (journal_writer_note(call->gate->journal, &entry))
        return true;
    int error = errno;
    bool loses = op == OP_MOVE && kind != KIND_WRITE && resolved_is(to, S_IFREG) && !call->config &&
                 !(ownership_facts(call->gate->ownership, &to->st) & FACT_OWN) &&
                 !is_gits_own(call, to->path) && !is_build_output(call, to);
    OWNED char *at_risk = xasprintf("this cannot be undone: %s", reason_for(error));
    if (loses && !judge_unkept(call, kind, to, at_risk))
        return false;
    tell_once(call->gate, error);
    return true;
}
