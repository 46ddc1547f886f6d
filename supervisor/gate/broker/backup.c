#include "supervisor/gate/broker/backup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "util/fd.h"

#define INLINE_COPY_MAX (256U << 10) /* a larger file is copied on a worker */

/* One attempt to copy a file. It is kept while the call waits, so that it is not made again. */
struct backup {
    struct task *task;
    struct statx st;
    int folder, from; /* the folder of copies, which is borrowed, and the open file */
    uint64_t number;  /* of the copy */
    int error;
    bool expendable; /* it is charged to the smaller quota, for what is not the person's work */
    bool linked;     /* the copy is a hard link to the file */
};

static struct journal_entry entry_for(struct task *task, enum op op, const char *path,
                                      const struct statx *st)
{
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

static void tell_once(struct task *task, int error)
{
    if (notice_is_new(task->call.context, NOTICE_NO_UNDO))
        approvals_notify(task->call.context->approvals, "some changes cannot be undone: %s",
                         reason_for(error));
}

static reply_t ask_without_backup(struct task *task, const struct resolved_path *file,
                                  enum kind kind, int error)
{
    OWNED char *why = xasprintf("this cannot be undone: %s", reason_for(error));
    return task_obey(task, judge_without_backup(task->review, kind, file, why));
}

void backup_note(struct task *task, enum op op, const struct resolved_path *file,
                 const struct statx *st, const char *other)
{
    if (file->zone != ZONE_GATED)
        return;
    struct journal_entry entry = entry_for(task, op, file->path, st);
    entry.other = other;
    if (!journal_writer_note(task->broker->journal, &entry))
        tell_once(task, errno);
}

void backup_created(struct task *task, const struct resolved_path *file, const struct statx *st,
                    int writer)
{
    struct file_state state = file_state_of(st);
    if (!journal_writer_created(task->broker->journal, file->path, &state, writer))
        tell_once(task, errno);
}

void backup_opened(struct task *task, const struct resolved_path *file, int writer)
{
    struct file_state state = file_state_of(&file->st);
    if (file->zone != ZONE_GATED || !resolved_is(file, S_IFREG))
        return;
    if (!journal_writer_opened(task->broker->journal, file->path, &state, writer))
        tell_once(task, errno);
    judge_note_opened(task->review, file);
}

void backup_abandoned(struct task *task, const struct resolved_path *file)
{
    struct file_state state = file_state_of(&file->st);
    journal_writer_abandoned(task->broker->journal, &state);
}

void backup_free(struct backup *backup)
{
    if (backup)
        fd_drop(&backup->from);
    free(backup);
}

void backup_discard(struct task *task)
{
    struct backup *backup = task->backup;
    if (!backup || !backup->linked)
        return;
    copy_drop(backup->folder, backup->number);
    journal_writer_release(task->broker->journal, backup->st.stx_size);
    backup_free(TAKE(task->backup));
}

static void copy_content_now(void *arg)
{
    struct backup *backup = arg;
    backup->error = copy_make(backup->folder, backup->number, backup->from) ? 0 : errno;
    fd_drop(&backup->from);
}

static void on_copied(void *arg)
{
    struct backup *backup = arg;
    if (backup->error)
        journal_writer_release(backup->task->broker->journal, backup->st.stx_size);
    backup->task->call.run(&backup->task->call);
}

/* A hard link will do for a file that is losing its last name. With another name or an open
 * descriptor left, the content could still change, and its holder would see that it has not gone.
 * A file that cannot be read can be kept in no other way. */
static bool may_link(const struct backup *backup)
{
    if (backup->st.stx_nlink != 1 || backup->error)
        return backup->st.stx_nlink == 1 && backup->error == EACCES;
    return (backup->expendable || backup->st.stx_size > INLINE_COPY_MAX) &&
           fd_could_lease(backup->from, F_WRLCK);
}

/* Returns 0 with the result in task->backup, or REPLY_WAIT while a worker copies. */
static reply_t make_copy(struct task *task, const struct resolved_path *file, enum op op,
                         bool expendable)
{
    struct broker *broker = task->broker;
    uint64_t size = file->st.stx_size;
    if (task->backup && same_file(&task->backup->st, &file->st) &&
        (task->backup->error != EDQUOT || task->backup->expendable == expendable))
        return 0;
    backup_free(task->backup);
    struct backup *backup = task->backup = xcalloc(1, sizeof *backup);
    *backup = (struct backup){task, file->st, .from = -1, .expendable = expendable};
    backup->number = journal_writer_reserve(broker->journal, size, expendable, &backup->folder);
    if (!backup->number) {
        backup->error = errno;
        return 0;
    }
    struct file_id id = file_state_of(&file->st).id;
    backup->from = resolved_open(file, O_RDONLY | O_NONBLOCK);
    backup->error = backup->from < 0 ? errno : 0;
    backup->linked = op == OP_REMOVE && may_link(backup) &&
                     copy_link(backup->folder, backup->number, file->path, &id);
    if (backup->linked)
        backup->error = 0;
    else if (!backup->error && size > INLINE_COPY_MAX &&
             worker_post(&task->call.context->loop, &broker->copy_worker, copy_content_now,
                         on_copied, backup))
        return REPLY_WAIT;
    else if (!backup->error)
        copy_content_now(backup);
    if (backup->error)
        journal_writer_release(broker->journal, size);
    return 0;
}

/* Build output has a smaller quota than the person's work. On entry, *output says only that the
 * file's name suggests build output. Asking git whether it is really ignored is slow, so that is
 * done only when the smaller quota has run out, and *output is then corrected. */
static reply_t backup_within_quota(struct task *task, const struct resolved_path *file, enum op op,
                                   bool expendable, bool *output)
{
    bool by_name_only = *output && !expendable;
    reply_t reply = 0;
    if (!by_name_only || !task->backup || task->backup->expendable) {
        reply = make_copy(task, file, op, expendable || *output);
        if (reply || !by_name_only || task->backup->error != EDQUOT)
            return reply;
    }
    reply = task_obey(task, judge_is_ignored(task->review, file, output));
    return reply ? reply : make_copy(task, file, op, *output);
}

reply_t backup_before(struct task *task, const struct resolved_path *file, enum kind kind,
                      enum op op)
{
    if (file->zone != ZONE_GATED || !file->exists || file->st.stx_nlink == 0 ||
        (op == OP_WRITE && !resolved_is(file, S_IFREG)))
        return 0;
    struct journal_writer *journal = task->broker->journal;
    struct journal_entry entry = entry_for(task, op, file->path, &file->st);
    char target[PATH_MAX] = "";
    if (resolved_is(file, S_IFLNK) &&
        readlinkat(file->dir, file->name, target, sizeof target - 1) > 0)
        entry.other = target;

    bool regular = resolved_is(file, S_IFREG), own = judge_is_own(task->review, &file->st);
    bool asked = review_status(task->review)->allowed_by_answer;
    bool output = !own && regular && judge_looks_like_output(task->review, file);
    bool expendable = own || (entry.flags & ENTRY_BY_GIT) || !regular;
    /* If such a file is deleted with no question, the judge has found that git ignores it. */
    bool needs_no_copy = output && task->call.type == CALL_UNLINK && !asked;
    reply_t reply = 0;
    int error = 0;
    if (!asked && journal_writer_is_fresh(journal, &entry.state, op)) {
        entry.flags |= ENTRY_RECENT_COPY;
    } else if (regular && !needs_no_copy) {
        if ((reply = backup_within_quota(task, file, op, expendable, &output)))
            return reply;
        error = task->backup->error;
        entry.copy = error ? 0 : task->backup->number;
    }
    if (!error && !journal_writer_note(journal, &entry))
        error = errno;
    if (!error || fd_ran_out(error))
        return error ? REPLY_OUT_OF_FDS : 0;

    /* There is no copy, so the change goes on only if it loses nothing or the person agrees. */
    backup_discard(task);
    if (output && !needs_no_copy)
        reply = task_obey(task, judge_is_ignored(task->review, file, &output));
    if (!reply && kind != KIND_WRITE && !expendable && !output)
        reply = ask_without_backup(task, file, kind, error);
    if (reply)
        return reply;
    entry.copy = 0;
    journal_writer_note(journal, &entry);
    tell_once(task, error);
    return 0;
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
    bool output = loses && judge_looks_like_output(task->review, to);
    reply_t reply = output ? task_obey(task, judge_is_ignored(task->review, to, &output)) : 0;
    if (!reply && loses && !output)
        reply = ask_without_backup(task, to, kind, error);
    if (!reply)
        tell_once(task, error);
    return reply;
}
