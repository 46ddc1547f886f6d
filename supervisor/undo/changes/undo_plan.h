/* supervisor/undo/changes/undo_plan.h - the paths that a session changed, and what they held
 * before. `diff` shows a plan, and `undo` carries it out. */
#pragma once

#include "supervisor/undo/journal.h"
#include "util/strv.h"

#define UNDO_CHANGED_OUTSIDE "it was changed from outside afterwards"
#define UNDO_NO_COPY "no copy was kept"
#define UNDO_REGENERABLE UNDO_NO_COPY ", as a build or an install makes it again"
#define UNDO_OUTLINED "it is no longer there to compare"

enum step_use {
    STEP_UNUSED,
    STEP_BACK_TO, /* undo all that came after it; step 0 is the start */
    STEP_ALONE, /* compare the tree before it with the tree after it; such a plan is only to show */
};

/* The undo folders of a session's undos, and of theirs, oldest first. */
struct later_undos {
    int folders[64];
    size_t count;
};

/* The part of a session to undo. A member that is 0 or empty leaves nothing out. */
struct undo_filter {
    const char *workspace; /* searched for the other hard links of a changed file */
    uint64_t since_ms;
    uint64_t ticket;        /* only the paths that this decision changed, as they were before it */
    struct strv paths;      /* absolute; a folder stands for everything in it */
    const char *moved_from; /* where the session had its workspace, if that has moved since */
    bool force;             /* also what was changed from outside afterwards */
    bool git;               /* also what git changed in its own folder */
    bool only_to_show;      /* so databases need not be looked into */
    enum step_use step_use;
    unsigned step;
    const struct later_undos
        *undos;         /* their changes count as the session's; it outlives the plan */
    size_t first_entry; /* private to the planner */
};

/* A path that is not as it was. */
struct path_change {
    char *path;
    struct file_state now, before;
    uint64_t copy;    /* the copy that holds the earlier content, or 0 */
    char *source;     /* with no copy: a path that still holds it, or a symlink's earlier target */
    const char *skip; /* why undo must leave the path as it is, or NULL */
    bool by_git;      /* git changed it in its own folder, and it is neither listed nor undone */
    uint64_t whose;   /* the ENTRY_WHOSE flags that go with the copy */
    bool other_content; /* the earlier mode was that of other content than would come back */
    /* With `now_is_past`, `now` is not what the disk has, and these are as `copy` and `source`. */
    bool now_is_past;
    uint64_t now_copy;
    char *now_source;
};

struct undo_plan {
    struct path_change *changes; /* sorted by path, so a folder comes before what it holds */
    size_t count;
    size_t undoable, skipped; /* how many of the changes, leaving out those that are by_git */
    struct strv unreachable;  /* paths in folders that cannot be entered; they count as skipped */
    bool leaves_refs; /* a branch, a tag, HEAD or the stash is among those that are by_git */
    int folder;       /* the session's undo folder, or -1 if it has none */
    const struct later_undos *undos; /* in which copies may lie too; or NULL */
};

void undo_plan_sort(struct undo_plan *plan);
/* The change at exactly this path, or NULL. */
struct path_change *undo_plan_find(const struct undo_plan *plan, const char *path);
/* Open the earlier content of a regular file for reading. Returns -1 with errno set. */
int undo_plan_open_before(const struct undo_plan *plan, const struct path_change *change);
int undo_plan_open_now(const struct undo_plan *plan, const struct path_change *change);
int undo_plan_open_copy(const struct undo_plan *plan, uint64_t number);
/* The target of the symlink that is there now, for the caller to free; or NULL. */
char *path_change_link_now(const struct path_change *change);
void path_change_free(struct path_change *change);
/* Fails if a path that is to be undone has changed since the plan was made. The person may have
 * saved a file while the plan was on the screen. */
MUST_USE bool undo_plan_still_holds(const struct undo_plan *plan, struct err *e);
void undo_plan_free(struct undo_plan *plan);

static inline bool path_change_is_undoable(const struct path_change *change)
{
    return !change->skip && !change->by_git;
}
