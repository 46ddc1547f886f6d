/* supervisor/undo/journal_writer.h - write a run's journal: which versions are worth a copy, how
 * much room is left, and how the agent left each file. Nothing is created until the first change.
 * One thread, whose current folder is /proc/self/fd: inotify takes only paths, and those are short.
 */
#pragma once

#include "supervisor/undo/journal.h"

struct archive;

/* The pointers outlive the archive. */
struct archive_config {
    const char *state_dir, *session;
    uint64_t room;
    void (*closed)(void *arg, const struct imprint *file); /* its last writer has gone */
    void *arg;
};

struct archive *archive_new(const struct archive_config *config);
/* Stamps the files that were still open. */
void archive_free(struct archive *archive);

/* False with errno set when it could not be written. */
bool archive_note(struct archive *archive, struct journal_entry *entry);
/* Whether the content was copied, or the file made, so lately that another copy adds nothing. */
bool archive_is_fresh(struct archive *archive, const struct imprint *file, enum op op);
/* A number for a copy of `size` bytes, and the folder for it. 0 with errno set: EDQUOT past the
 * cap, of which what is `expendable` may use half. */
uint64_t archive_reserve(struct archive *archive, uint64_t size, bool expendable, int *folder);
void archive_release(struct archive *archive, uint64_t size);

/* The announced name now exists. With `writer` not -1, the agent is given that descriptor.
 * Both fail as archive_note does. */
bool archive_created(struct archive *archive, const char *path, const struct imprint *file,
                     int writer);
/* The agent is given `writer` for an existing file. */
bool archive_opened(struct archive *archive, const char *path, const struct imprint *file,
                    int writer);
/* The broker has opened it for writing and given that up. Its close is not the agent's. */
void archive_abandoned(struct archive *archive, const struct imprint *file);

/* Readable when the agent has closed a file; -1 while it has none open. Then call archive_catch_up,
 * whose stamps wait for the next entry or for archive_flush. */
int archive_fd(const struct archive *archive);
void archive_catch_up(struct archive *archive);
void archive_flush(struct archive *archive);
/* Whether a close may have been the last, which archive_settle can tell a moment later. */
bool archive_is_unsettled(const struct archive *archive);
void archive_settle(struct archive *archive);
