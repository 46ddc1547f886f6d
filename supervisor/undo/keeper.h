/* supervisor/undo/keeper.h - write a run's journal: which versions are worth a copy, how much room
 * is left, and how the agent left each file. One thread. Nothing is created until the first change.
 */
#pragma once

#include "supervisor/undo/journal.h"

struct keeper;

/* Both strings outlive it. */
struct keeper *keeper_new(const char *state_dir, const char *session, uint64_t room);
/* Stamps the files that were still open. */
void keeper_free(struct keeper *keeper);

/* False with errno set when it could not be written. */
bool keeper_note(struct keeper *keeper, struct journal_entry *entry);
/* Whether the content was copied, or the file made, so lately that another copy adds nothing. */
bool keeper_is_fresh(struct keeper *keeper, const struct imprint *file, enum op op);
/* A number for a copy of `size` bytes, and the folder for it. 0 with errno set: EDQUOT past the
 * cap, of which what is `expendable` may use half. */
uint64_t keeper_reserve(struct keeper *keeper, uint64_t size, bool expendable, int *folder);
void keeper_release(struct keeper *keeper, uint64_t size);

/* The announced name now exists. With `writer` not -1, the agent is given that descriptor. */
void keeper_created(struct keeper *keeper, const char *path, const struct imprint *file,
                    int writer);
/* The agent is given `writer` for an existing file. */
void keeper_opened(struct keeper *keeper, const char *path, const struct imprint *file, int writer);

/* Readable when the agent has closed a file, or -1. Then call keeper_catch_up. */
int keeper_fd(const struct keeper *keeper);
void keeper_catch_up(struct keeper *keeper);
