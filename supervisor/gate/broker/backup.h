/* supervisor/gate/broker/backup.h - put a judged change in the undo journal, before the broker
 * makes it. Outside the gated trees these do nothing. */
#pragma once

#include "supervisor/gate/call/resolve.h"
#include "supervisor/undo/journal_writer.h"

/* Keep what is at `place` before `kind` of change. With `removed` its name goes; otherwise its
 * content is at stake. False: the call has been parked or denied, as by judge_change. */
MUST_USE bool backup_before(struct call *call, const struct resolved_path *file, enum kind kind,
                            bool removed);
/* The removal did not happen, so the file must not keep a name among the copies. */
void backup_failed(struct call *call);
/* Announce a change that loses nothing. */
void backup_note(struct call *call, enum op op, const struct resolved_path *file,
                 const struct statx *st, const char *other);
/* Announce a rename, after backup_before for its target. False as for backup_before. */
MUST_USE bool backup_rename(struct call *call, enum op op, const struct resolved_path *from,
                            const struct resolved_path *to, enum kind kind);
/* After OP_CREATE has worked. `writer` is the descriptor that the caller gets, or -1. */
void backup_created(struct call *call, const struct resolved_path *file, const struct statx *st,
                    int writer);
/* The caller gets `writer` for a file that backup_before has seen. */
void backup_opened(struct call *call, const struct resolved_path *file, int writer);
/* The broker may have opened it for writing, but the caller gets nothing for now. */
void backup_abandoned(struct call *call, const struct resolved_path *file);
void backup_free(struct backup *backup);
