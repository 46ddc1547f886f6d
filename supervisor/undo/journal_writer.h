/* supervisor/undo/journal_writer.h - write a run's journal, and ration its copies: say which
 * versions of a file are worth a copy, and whether there is room for one.
 * Runs in:  one thread, whose current folder must be /proc/self/fd (see close_watch.h).
 * Promises: nothing is created in the store until the first change.
 * Failure:  false, with the cause in errno. The entry is then missing from the journal. */
#pragma once

#include "supervisor/undo/journal.h"

struct journal_writer;

/* The pointers must outlive the writer. */
struct journal_writer_config {
    const char *state_dir, *session;
    uint64_t room; /* the quota for copies, in bytes */
    /* Called when the agent has closed its last descriptor for writing to a file. */
    void (*closed)(void *arg, const struct file_state *file);
    void *arg;
};

struct journal_writer *journal_writer_new(const struct journal_writer_config *config);
/* Records the files that are still open as closed, so call it after the agent has ended. */
void journal_writer_free(struct journal_writer *writer);

/* Record a change that is about to be made. */
bool journal_writer_note(struct journal_writer *writer, struct journal_entry *entry);
/* Record that an OP_CREATE worked. `fd` is the writable descriptor that the agent gets, or -1. */
bool journal_writer_created(struct journal_writer *writer, const char *path,
                            const struct file_state *file, int fd);
/* Record that the agent gets the descriptor `fd` for writing to a file that existed. */
bool journal_writer_opened(struct journal_writer *writer, const char *path,
                           const struct file_state *file, int fd);
/* The broker opened the file for writing, and will close it without handing it to the agent. That
 * close must not be taken for the agent's last. */
void journal_writer_abandoned(struct journal_writer *writer, const struct file_state *file);

/* Whether the file was copied or created so recently that `op` needs no new copy. */
bool journal_writer_is_fresh(struct journal_writer *writer, const struct file_state *file,
                             enum op op);
/* Take room for a copy of `size` bytes. Returns the copy's number, and lends its folder in *folder.
 * Returns 0 with errno set, which is EDQUOT past the quota. An `expendable` copy is refused once
 * half of the quota is used, which keeps the other half for the person's files. */
uint64_t journal_writer_reserve(struct journal_writer *writer, uint64_t size, bool expendable,
                                int *folder);
/* Give back the room of a copy that was not made, or was dropped. */
void journal_writer_release(struct journal_writer *writer, uint64_t size);

/* A descriptor that turns readable when the agent closes a file, or -1 while no file is open. */
int journal_writer_fd(const struct journal_writer *writer);
/* Record those closes. To save a system call, their entries are written only with the next entry,
 * or by journal_writer_flush. */
void journal_writer_catch_up(struct journal_writer *writer);
void journal_writer_flush(struct journal_writer *writer);
/* Whether it is still unknown if some close was a file's last. If so, call journal_writer_settle a
 * moment later. */
bool journal_writer_is_unsettled(const struct journal_writer *writer);
void journal_writer_settle(struct journal_writer *writer);
