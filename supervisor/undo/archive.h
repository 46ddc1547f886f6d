/* supervisor/undo/archive.h - write a run's journal: which versions are worth a copy, how much room
 * is left, and how the agent left each file. One thread. Nothing is created until the first change.
 */
#pragma once

#include "supervisor/undo/journal.h"

struct archive;

/* Both strings outlive it. */
struct archive *archive_new(const char *state_dir, const char *session, uint64_t room);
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

/* Readable when the agent has closed a file, or -1. Then call archive_catch_up. */
int archive_fd(const struct archive *archive);
void archive_catch_up(struct archive *archive);
