/* supervisor/git/helper/loss.h - find what a git command would lose, one kind of thing at a time.
 */
#pragma once

#include "supervisor/git/helper/command.h"
#include "supervisor/git/helper/helper.h"

#define LOSS_NAME_BYTES_MAX 500

struct loss {
    char *headline;    /* such as "3 commits"; with a count of 0, what may be said instead */
    struct strv names; /* of the first WIRE_NAMES_MAX things that would be lost */
    size_t count;      /* of all of them */
    bool names_have_spaces;
};

static inline void loss_add(struct loss *loss, const char *name)
{
    if (loss->count++ < WIRE_NAMES_MAX)
        strv_add_owned(&loss->names, xstrndup(name, LOSS_NAME_BYTES_MAX));
}

/* A `none` of NULL says that more may be lost than was found. */
static inline void loss_conclude(struct loss *loss, const char *one, const char *many,
                                 const char *none)
{
    loss->headline = loss->count ? xasprintf("%zu %s", loss->count, loss->count == 1 ? one : many)
                                 : xstrdup(none);
}

/* Each leaves the headline NULL if it cannot tell. */
typedef void loss_finder(git_repository *repo, const struct command *c, struct loss *loss);
loss_finder lost_changes, lost_untracked, lost_worktree; /* lost_files.c */
loss_finder lost_stashes, lost_commits, lost_objects;    /* lost_commits.c */

/* The commit that `word` names, for the caller to free; or NULL. */
git_object *loss_find_commit(git_repository *repo, const char *word);
