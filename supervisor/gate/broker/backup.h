/* supervisor/gate/broker/backup.h - put a change in the undo journal before the broker makes it.
 * Only the gated trees are journalled. If something of the person's would be lost and no copy
 * can be kept, the functions that return a reply have the judge ask about that. */
#pragma once

#include "supervisor/gate/broker/task.h"

/* Keeps what is at `file`, before its content changes (OP_WRITE) or its name goes (OP_REMOVE).
 * `kind` is as it was judged. */
MUST_USE reply_t backup_before(struct task *task, const struct resolved_path *file, enum kind kind,
                               enum op op);
/* Keeps a file of the person's that a rename puts among regenerable output, where a later run would
 * delete it with no copy. Call it before backup_before. */
MUST_USE reply_t backup_moved_files(struct task *task, const struct resolved_path *from,
                                    const struct resolved_path *to);
/* Announces a rename. What it replaces has been through backup_before. */
MUST_USE reply_t backup_before_rename(struct task *task, const struct resolved_path *from,
                                      const struct resolved_path *to, enum kind kind);
/* Announces a change that loses nothing. `st` and `other` may be NULL. */
void backup_note(struct task *task, enum op op, const struct resolved_path *file,
                 const struct statx *st, const char *other);

/* The name that OP_CREATE announced exists. `writer` is the descriptor that the caller gets, or -1.
 */
void backup_created(struct task *task, const struct resolved_path *file, const struct statx *st,
                    int writer);
/* The name that OP_CREATE announced was not made. Returns `error`. */
int backup_not_created(struct task *task, const struct resolved_path *file, int error);
/* The caller gets `writer`, for a file that has been through backup_before. */
void backup_opened(struct task *task, const struct resolved_path *file, int writer);
/* The broker may have opened the file for writing, but the caller gets nothing for now. */
void backup_abandoned(struct task *task, const struct resolved_path *file);
/* The name that OP_REMOVE announced has gone. */
void backup_removed(struct task *task, const struct resolved_path *file);
/* The rename that backup_before_rename announced has been made. */
void backup_renamed(struct task *task, const struct resolved_path *from,
                    const struct resolved_path *to);
/* Writes the entries that were left for later. */
void backup_flush(struct broker *broker);
/* The agent has closed its last descriptor for writing to the file. */
void backup_closed(struct broker *broker, const struct file_state *file);
