/* supervisor/undo/journal_writer.h - write a run's journal: which versions are worth a copy, how
 * much room is left, and how the agent left each file. Nothing is created until the first change.
 * One thread, whose current folder is /proc/self/fd: inotify takes only paths, and those are short.
 */
#pragma once

#include "supervisor/undo/journal.h"

struct journal_writer;

/* The pointers outlive the archive. */
struct journal_writer_config {
    const char *state_dir, *session;
    uint64_t room;
    void (*closed)(void *arg, const struct file_state *file); /* its last writer has gone */
    void *arg;
};

struct journal_writer *journal_writer_new(const struct journal_writer_config *config);
/* Stamps the files that were still open. */
void journal_writer_free(struct journal_writer *archive);

/* False with errno set when it could not be written. */
bool journal_writer_note(struct journal_writer *archive, struct journal_entry *entry);
/* Whether the content was copied, or the file made, so lately that another copy adds nothing. */
bool journal_writer_is_fresh(struct journal_writer *archive, const struct file_state *file,
                             enum op op);
/* A number for a copy of `size` bytes, and the folder for it. 0 with errno set: EDQUOT past the
 * cap, of which what is `expendable` may use half. */
uint64_t journal_writer_reserve(struct journal_writer *archive, uint64_t size, bool expendable,
                                int *folder);
void journal_writer_release(struct journal_writer *archive, uint64_t size);

/* The announced name now exists. With `writer` not -1, the agent is given that descriptor.
 * Both fail as journal_writer_note does. */
bool journal_writer_created(struct journal_writer *archive, const char *path,
                            const struct file_state *file, int writer);
/* The agent is given `writer` for an existing file. */
bool journal_writer_opened(struct journal_writer *archive, const char *path,
                           const struct file_state *file, int writer);
/* The broker has opened it for writing and given that up. Its close is not the agent's. */
void journal_writer_abandoned(struct journal_writer *archive, const struct file_state *file);

/* Readable when the agent has closed a file; -1 while it has none open. Then call
 * journal_writer_catch_up, whose stamps wait for the next entry or for journal_writer_flush. */
int journal_writer_fd(const struct journal_writer *archive);
void journal_writer_catch_up(struct journal_writer *archive);
void journal_writer_flush(struct journal_writer *archive);
/* Whether a close may have been the last, which journal_writer_settle can tell a moment later. */
bool journal_writer_is_unsettled(const struct journal_writer *archive);
void journal_writer_settle(struct journal_writer *archive);
