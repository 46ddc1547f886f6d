/* supervisor/log/prune.h - drop the recordings and undo copies of old sessions. Their rows in the
 * log stay.
 * Promises: only the folder sessions/ID of a session that has ended is removed, and no symlink is
 *           followed. Copies stay while an undo or a diff uses them, or an undo has yet to put them
 *           back. A folder is renamed before it is emptied, so undo never meets half of one. */
#pragma once

#include "db/db.h"

#define PRUNE_AGE_MS ((int64_t)30 * 24 * 3600 * 1000)
/* An unfinished undo keeps its plan under this name, in its session's undo folder. That folder may
 * hold the only copy of a file, so the session is never pruned. */
#define PRUNE_UNDO_PLAN "plan"

/* A folder in sessions/. */
struct stored_session {
    char name[DB_NAME_LENGTH + 1]; /* must come first, for sorting */
    int64_t id;                    /* 0 if the database does not know it */
    int64_t ended_ms, bytes;
    bool running;
    bool deleted_unasked; /* looked up only if it is to go for size */
};

struct prune {
    /* What to do. */
    int64_t before_ms;  /* a session that had ended by this time is too old */
    const char *spared; /* the name of a session to keep regardless, or NULL */
    bool dry_run;
    /* Called for each session dropped, with the limit that it passed: "age" or "size". If it is
     * NULL, nobody is watching: the prune says nothing, and does not wait for another prune. */
    void (*on_drop)(const struct prune *, const struct stored_session *stored, const char *limit);
    bool json; /* only for on_drop to read */
    /* What was done. */
    size_t dropped, dropped_for_size;
    int64_t kept, freed; /* in bytes */
};

/* Drop the sessions that are too old, and then the oldest others until 5 GiB are left, last of
 * all those that deleted files without asking. A folder
 * that cannot be removed is an error, but the other folders are still pruned. */
MUST_USE bool prune_store(struct prune *prune, struct db *db, const char *state_dir, struct err *e);
/* Add the size of a tree to *bytes, and with `remove` delete it. It follows no symlink, and fails
 * with errno set. */
MUST_USE bool prune_tree(int parent, const char *name, bool remove, int64_t *bytes);
/* For the end of a run: prune unless that was done within a day. `session` is spared. */
void prune_daily(const char *state_dir, const char *session);
