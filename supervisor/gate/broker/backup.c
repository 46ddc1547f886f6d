#include "supervisor/gate/broker/backup.h"

#include <limits.h>
#include <stdio.h>

#include "supervisor/gate/broker/copy_job.h"
#include "supervisor/gate/broker/steps.h"
#include "util/fd.h"

static struct journal_entry entry_for(struct task *task, enum op op, const char *path,
                                      const struct statx *st)
{
    steps_note_change(task);
    return (struct journal_entry){
        op, .ticket = review_status(task->review)->ticket,
        .flags = (judge_git_writes_own_dir(task->review, path) ? ENTRY_BY_GIT : 0) |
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

static void tell_once(struct context *context, int error)
{
    if (notice_is_new(context, NOTICE_NO_UNDO))
        approvals_notify(context->approvals, "some changes cannot be undone: %s",
                         reason_for(error));
}

static reply_t ask_without_backup(struct task *task, const struct resolved_path *file,
                                  enum kind kind, int error)
{
    OWNED char *why = xasprintf("this cannot be undone: %s", reason_for(error));
    return task_obey(task, judge_without_backup(task->review, kind, file, why));
}

void backup_flush(struct broker *broker)
{
    if (!journal_writer_flush(broker->journal))
        tell_once(broker->context, errno);
}

void backup_note(struct task *task, enum op op, const struct resolved_path *file,
                 const struct statx *st, const char *other)
{
    if (file->zone != ZONE_GATED)
        return;
    struct journal_entry entry = entry_for(task, op, file->path, st);
    entry.other = other;
    if (!journal_writer_note(task->broker->journal, &entry))
        tell_once(task->call.context, errno);
}

/* The observer hears when such a file is closed. */
static void note_if_unseen(struct task *task, const char *path, const struct file_id *id)
{
    const struct review_status *status = review_status(task->review);
    struct unseen_write *unseen = task->broker->unseen, *end = unseen + COUNT(task->broker->unseen);
    if (!status->content_unseen || !task->call.context->observer->written)
        return;
    while (unseen < end && unseen->path && !file_id_same(&unseen->id, id))
        unseen++;
    if (unseen == end) {
        approvals_notify(task->call.context->approvals,
                         "too many files are open to show %s once it is written", path);
        return;
    }
    free(unseen->path);
    *unseen = (struct unseen_write){*id, xstrdup(path), status->ticket};
}

void backup_removed(struct task *task, const struct resolved_path *file)
{
    struct file_state state = file_state_of(&file->st);
    if (file->exists && file->st.stx_nlink <= 1)
        journal_writer_gone(task->broker->journal, &state.id);
}

void backup_renamed(struct task *task, const struct resolved_path *from,
                    const struct resolved_path *to)
{
    bool exchange = task->call.flags & RENAME_EXCHANGE;
    if (!exchange)
        backup_removed(task, to);
    journal_writer_renamed(task->broker->journal, from->path, to->path, exchange);
    const struct review_status *status = review_status(task->review);
    const struct observer *observer = task->call.context->observer;
    if (observer->written && status->content_unseen)
        observer->written(observer->arg, to->path, status->ticket);
}

void backup_closed(struct broker *broker, const struct file_state *file)
{
    const struct observer *observer = broker->context->observer;
    judge_note_closed(broker->judge, file);
    for (size_t i = 0; observer->written && i < COUNT(broker->unseen); i++) {
        struct unseen_write *unseen = &broker->unseen[i];
        if (unseen->path && file_id_same(&unseen->id, &file->id)) {
            observer->written(observer->arg, unseen->path, unseen->ticket);
            free(TAKE(unseen->path));
        }
    }
}

void backup_created(struct task *task, const struct resolved_path *file, const struct statx *st,
                    int writer)
{
    struct file_state state = file_state_of(st);
    const struct file_id *folder = task->call.type == CALL_LINK ? NULL : &file->folder;
    if (!journal_writer_created(task->broker->journal, file->path, &state, writer, file->dir,
                                folder))
        tell_once(task->call.context, errno);
    if (writer >= 0)
        note_if_unseen(task, file->path, &state.id);
    if (writer < 0 && !S_ISDIR(st->stx_mode))
        judge_note_closed(task->broker->judge, &state);
}

int backup_not_created(struct task *task, const struct resolved_path *file, int error)
{
    if (file->zone == ZONE_GATED)
        journal_writer_not_created(task->broker->journal);
    return error;
}

void backup_opened(struct task *task, const struct resolved_path *file, int writer)
{
    struct file_state state = file_state_of(&file->st);
    if (file->zone != ZONE_GATED || !resolved_is(file, S_IFREG))
        return;
    if (!journal_writer_opened(task->broker->journal, file->path, &state, writer))
        tell_once(task->call.context, errno);
    note_if_unseen(task, file->path, &state.id);
    judge_note_opened(task->review, file);
}

void backup_abandoned(struct task *task, const struct resolved_path *file)
{
    struct file_state state = file_state_of(&file->st);
    journal_writer_abandoned(task->broker->journal, &state);
}

/* Gives the entry its copy. Returns 0 with the cause of a failure in *error, or a reply. */
static reply_t add_copy(struct task *task, const struct resolved_path *file,
                        struct journal_entry *entry, struct copy_advice advice, int *error)
{
    if (advice.same && !task->copy_job) {
        entry->copy = advice.same;
        return 0;
    }
    enum copy_rank rank = !advice.first                    ? COPY_VERSION
                          : task->call.type == CALL_UNLINK ? COPY_FIRST_DELETED
                                                           : COPY_FIRST;
    reply_t reply = copy_job_run(task, file, entry->op, rank, advice.similar);
    if (reply)
        return reply;
    const struct copy_job *job = task->copy_job;
    *entry = entry_for(task, entry->op, file->path, &job->st);
    entry->copy = job->number;
    entry->flags |= job->rank == COPY_VERSION ? 0 : ENTRY_FIRST;
    *error = job->error;
    return 0;
}

/* A file stays the agent's own through an edit from outside that keeps its size. */
static struct copy_advice advise(const struct task *task, const struct resolved_path *file,
                                 enum kind kind, enum op op, uint64_t whose)
{
    struct file_state state = file_state_of(&file->st);
    bool own = whose == (resolved_is(file, S_IFREG) ? ENTRY_WHOSE : ENTRY_OWN);
    return journal_writer_advise(task->broker->journal, &state, op, own, kind != KIND_WRITE);
}

reply_t backup_before(struct task *task, const struct resolved_path *file, enum kind kind,
                      enum op op)
{
    bool regular = resolved_is(file, S_IFREG);
    if (file->zone != ZONE_GATED || !file->exists || file->st.stx_nlink == 0 ||
        (op == OP_WRITE && !regular))
        return 0;
    struct journal_writer *journal = task->broker->journal;
    struct journal_entry entry = entry_for(task, op, file->path, &file->st);
    char target[PATH_MAX] = "";
    if (resolved_is(file, S_IFLNK) &&
        readlinkat(file->dir, file->name, target, sizeof target - 1) > 0)
        entry.other = target;

    uint64_t whose = judge_whose(task->broker->judge, &file->st);
    struct copy_advice advice = advise(task, file, kind, op, whose);
    bool asked = review_status(task->review)->allowed_by_answer, regenerable = false;
    advice.first &= regular || resolved_is(file, S_IFLNK);
    reply_t reply = 0;
    /* A file's other names need not be output, and a write reaches them all. */
    bool linked = entry.flags & ENTRY_LINKED;
    if (advice.first && !(linked && op == OP_WRITE) &&
        (reply = task_obey(task, judge_is_regenerable(task->review, file, &regenerable))))
        return reply;
    /* The agent's own output is not worth a version either. */
    if (!advice.first && !advice.fresh && regular && whose == ENTRY_WHOSE && !asked &&
        task->call.type == CALL_UNLINK &&
        (reply = task_obey(task, judge_is_own_output(task->review, file, &regenerable))))
        return reply;
    advice.first &= !regenerable;
    /* A version of a file that lives on under another name would pass for its first copy. */
    bool spared = regenerable && (linked || (!asked && task->call.type == CALL_UNLINK));

    int error = 0;
    if (advice.fresh && !asked && !task->copy_job)
        entry.flags |= ENTRY_RECENT_COPY;
    else if (regular && !spared && (reply = add_copy(task, file, &entry, advice, &error)))
        return reply;
    entry.flags |= whose | (regenerable ? ENTRY_REGENERABLE : 0);
    if (!error && !journal_writer_note(journal, &entry))
        error = errno;
    else if (!error && task->copy_job)
        task->copy_job->noted = true;
    if (!error || fd_ran_out(error))
        return error ? REPLY_OUT_OF_FDS : 0;

    /* There is no copy, so the change goes on only if it loses nothing or the person agrees. */
    if (entry.copy)
        copy_job_end(task, true);
    if (advice.first && (reply = ask_without_backup(task, file, kind, error)))
        return reply;
    entry.copy = 0;
    journal_writer_note(journal, &entry);
    if (advice.first || error != EDQUOT)
        tell_once(task->call.context, error);
    return 0;
}

/* *kept remembers the file while the call waits, since another attempt would end the copy job for
 * the file that the rename replaces. */
static reply_t keep_if_becoming_output(struct task *task, const struct resolved_path *from,
                                       const struct resolved_path *to, struct file_id *kept)
{
    struct file_state state = file_state_of(&from->st);
    uint64_t whose = judge_whose(task->broker->judge, &from->st);
    if (!resolved_is(from, S_IFREG) || file_id_same(kept, &state.id) ||
        !advise(task, from, KIND_WRITE, OP_WRITE, whose).first)
        return 0;
    bool becomes = false;
    reply_t reply = task_obey(task, judge_becomes_output(task->review, from, to, &becomes));
    if (reply || !becomes || (reply = backup_before(task, from, KIND_WRITE, OP_WRITE)))
        return reply;
    copy_job_end(task, true);
    journal_writer_touched(task->broker->journal, &state); /* later edits are not the agent's */
    *kept = state.id;
    return 0;
}

reply_t backup_moved_files(struct task *task, const struct resolved_path *from,
                           const struct resolved_path *to)
{
    reply_t reply = keep_if_becoming_output(task, from, to, &task->moved[0]);
    if (!reply && (task->call.flags & RENAME_EXCHANGE))
        reply = keep_if_becoming_output(task, to, from, &task->moved[1]);
    return reply;
}

/* If the move is missing from the journal, undo takes the new file for the person's work and leaves
 * it in place. So the file that it replaced is as good as lost, even though it has a copy. */
reply_t backup_before_rename(struct task *task, const struct resolved_path *from,
                             const struct resolved_path *to, enum kind kind)
{
    if (from->zone != ZONE_GATED)
        return 0;
    enum op op = task->call.flags & RENAME_EXCHANGE ? OP_EXCHANGE : OP_MOVE;
    bool by_git = judge_git_writes_own_dir(task->review, to->path);
    struct journal_entry entry = entry_for(task, op, from->path, &from->st);
    entry.other = to->path;
    if (op == OP_MOVE && !by_git)
        entry.flags = 0;
    if (journal_writer_note(task->broker->journal, &entry))
        return 0;
    int error = errno;
    bool loses = op == OP_MOVE && kind != KIND_WRITE && resolved_is(to, S_IFREG) && !by_git &&
                 !review_status(task->review)->judged_content &&
                 !judge_is_own(task->review, &to->st);
    bool regenerable = false;
    reply_t reply =
        loses ? task_obey(task, judge_is_regenerable(task->review, to, &regenerable)) : 0;
    if (!reply && loses && !regenerable)
        reply = ask_without_backup(task, to, kind, error);
    if (!reply)
        tell_once(task->call.context, error);
    return reply;
}
