/* supervisor/undo/restore/restore.h - carry out a plan file. No other part of undo changes the
 * person's files.
 * Runs in:  `agentsup undo` or the gate's thread, on the host, with the user's rights and no
 *           sandbox.
 * Trusts:   the plan file and its copies, but nothing in the workspace.
 * Promises: no symlink is followed, so the agent cannot redirect a write. Whatever is replaced
 *           is first kept and entered in the undo's own journal, so that an undo can be undone.
 *           The plan file stays until it is carried out, so that an undo that fails or is killed
 *           can be resumed. */
#pragma once

#include "supervisor/undo/restore/plan_file.h"

struct restore {
    int plan_folder;
    int folder;           /* for the journal, and the copies of what is replaced */
    bool resuming;        /* the plan has been attempted before */
    size_t *left;         /* counts the paths that can never be put back, */
    struct strv *remarks; /* and these lines name them. They do not stop the others */
    /* If set, it gives the ENTRY_WHOSE flags of a file that is about to be replaced. */
    uint64_t (*whose)(void *arg, const char *path);
    void *arg;
};

/* After an error that may be temporary, such as a full disk, the result is false and the plan
 * stays. */
MUST_USE bool restore_run(const struct restore *restore, struct err *e);
