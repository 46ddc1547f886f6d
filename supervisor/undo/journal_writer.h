/* supervisor/undo/journal_writer.h - write a run's journal, and ration its copies: say which
 * versions of a file are worth a copy, and whether there is room for one.
 * Runs in:  one thread, whose current folder must be /proc/self/fd (see close_watch.h).
 * Promises: nothing is created in the store until the first change.
 * Failure:  false, with the cause in errno. The entry is then missing from the journal. */
#pragma once

#include "supervisor/undo/copy_quota.h"
#include "supervisor/undo/journal.h"

struct journal_writer;

/* The pointers must outlive the writer. */
struct journal_writer_config {
    const char *state_dir, *session;
    uint64_t room; /* the quota for copies, in bytes */
    /* Called when the agent has closed its last descriptor for writing to a file. */
    void (*closed)(void *arg, const struct file_state *file);
    void *arg;
    const char *workspace;      /* or NULL */
    void (*written)(void *arg); /* called when entries have been written; or NULL */
};

struct journal_writer *journal_writer_new(const struct journal_writer_config *config);
/* Records the files that are still open as closed, so call it after the agent has ended. */
void journal_writer_free(struct journal_writer *writer);

/* Later changes belong to a new step. The files that are open for writing are kept as they are now.
 */
void journal_writer_begin_step(struct journal_writer *writer, const char *command);
void journal_writer_name_step(struct journal_writer *writer, const char *command);

/* Record a change that is about to be made. */
bool journal_writer_note(struct journal_writer *writer, struct journal_entry *entry);
/* During a burst, the entries by which nothing could be lost wait for the next write, or for
 * journal_writer_flush: the state of a new file, and the removal of output that needs no copy. Call
 * journal_writer_settle every few milliseconds meanwhile. */
void journal_writer_set_burst(struct journal_writer *writer, bool burst);
/* A file has lost its last name, or a rename has been made. An entry only announces these. */
void journal_writer_gone(struct journal_writer *writer, const struct file_id *id);
void journal_writer_renamed(struct journal_writer *writer, const char *from, const char *to,
                            bool exchange);
/* Record that an OP_CREATE worked. `fd` is the writable descriptor that the agent gets, or -1, and
 * `folder` holds the file. `folder_id` is NULL if `fd` was not opened by that name. */
bool journal_writer_created(struct journal_writer *writer, const char *path,
                            const struct file_state *file, int fd, int folder,
                            const struct file_id *folder_id);
/* Record that an OP_CREATE failed, so that what is made there later is not taken for its result. */
void journal_writer_not_created(struct journal_writer *writer);
/* Record that the agent gets the descriptor `fd` for writing to a file that existed. */
bool journal_writer_opened(struct journal_writer *writer, const char *path,
                           const struct file_state *file, int fd);
/* The broker opened the file for writing, and will close it without handing it to the agent. That
 * close must not be taken for the agent's last. */
void journal_writer_abandoned(struct journal_writer *writer, const struct file_state *file);

/* Whether the agent has written the file, and it has been closed and unchanged since. */
bool journal_writer_is_as_closed(struct journal_writer *writer, const struct file_state *file);
/* Record that the agent has changed the times of such a file, or is done with one that it never
 * opened. */
void journal_writer_touched(struct journal_writer *writer, const struct file_state *file);

/* What the run's earlier copies mean for a file that is about to change. */
struct copy_advice {
    bool first;       /* it holds something that the agent did not write, and that has no copy */
    bool fresh;       /* it was copied or created so recently that no new copy is needed */
    uint64_t same;    /* a copy that holds its present content, or 0 */
    uint64_t similar; /* a first copy of it that has the same size, or 0 */
};

/* `destroys` says that the change empties or removes the file, and does not merely open it. */
struct copy_advice journal_writer_advise(struct journal_writer *writer,
                                         const struct file_state *file, enum op op, bool own,
                                         bool destroys);
/* Take room for a copy of `bytes`. Returns the copy's number, and lends its folder in *folder.
 * Returns 0 with errno set, which is EDQUOT if the cap leaves no room. */
uint64_t journal_writer_reserve(struct journal_writer *writer, enum copy_rank rank, uint64_t bytes,
                                int *folder);
/* For settling the room that journal_writer_reserve took. */
struct copy_quota *journal_writer_quota(struct journal_writer *writer);

/* A descriptor that turns readable when the agent closes a file, or -1 while no file is open. */
int journal_writer_fd(const struct journal_writer *writer);
/* Record those closes. To save a system call, their entries are written only with the next entry,
 * or by journal_writer_flush. */
void journal_writer_catch_up(struct journal_writer *writer);
bool journal_writer_flush(struct journal_writer *writer);
/* Whether it is still unknown if some close was a file's last. If so, call journal_writer_settle a
 * moment later. */
bool journal_writer_is_unsettled(const struct journal_writer *writer);
/* Whether inotify has refused an open file. If so, call journal_writer_settle now and then. */
bool journal_writer_is_polling(const struct journal_writer *writer);
void journal_writer_settle(struct journal_writer *writer);
