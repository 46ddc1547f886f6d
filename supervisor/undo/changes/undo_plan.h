/* supervisor/undo/changes/undo_plan.h - work out what the files were like before, by running a journal
 * backwards over a picture of the tree as it is now. It changes nothing. */
#pragma once

#include "supervisor/undo/journal.h"
#include "util/strv.h"

/* Zeroes choose the whole session. */
struct rewind_choice {
    const char *workspace;
    uint64_t since_ms;
    uint64_t ticket;   /* the paths that this decision changed, as they were before it */
    struct strv paths; /* absolute; a folder stands for all in it */
};

/* A path that differs. A mode of 0 means that nothing is there. */
struct step {
    char *path;
    struct file_state now, then;
    uint64_t copy;    /* then's content, */
    char *source;     /* or else the live file that has it; for a symlink, its target */
    const char *skip; /* why it is left as it is, or NULL */
    bool by_git;      /* git's own, which is always left */
};

struct steps {
    struct step *items; /* sorted by path, so a folder comes before what it holds */
    size_t count;
    int folder; /* of the copies, or -1 */
};

/* Takes `folder` over. Call steps_free whatever the result. */
MUST_USE bool rewind_plan(int folder, const struct rewind_choice *choice, struct steps *steps,
                          struct err *e);
/* A regular file's earlier content, or -1. */
int step_open_then(const struct steps *steps, const struct step *step);
char *undo_read_link(const char *path);
void steps_free(struct steps *steps);
