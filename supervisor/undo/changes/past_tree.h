/* supervisor/undo/changes/past_tree.h - a tree as it was at some moment: the disk, seen through what has
 * been changed in thought. Names and files are apart, so hard links and renames come out right. */
#pragma once

#include <uthash.h>

#include "supervisor/undo/journal.h"

struct body {
    struct file_id key;
    struct file_state state;
    uint64_t copy; /* its content, */
    char *source;  /* or else a live path that has it; for a symlink, its target; or lost */
    bool foreign;  /* changed from outside after this moment */
    bool lost;     /* it is wanted back, but its content was not kept */
    bool chosen;

    /* From reading the journal forwards. */
    struct file_state left; /* as the agent last left it */
    uint64_t left_ms;       /* 0: never, or it may still be writing */
    UT_hash_handle hh;
};

struct name {
    char *path;
    struct file_state now;  /* on the disk */
    struct body *now_body;  /* or NULL */
    struct body *body;      /* in the picture, or NULL */
    const char *skip;       /* why it is not taken further back */
    bool by_git, by_others; /* whose work has touched it */
    bool chosen;
    UT_hash_handle hh;
};

struct past_tree {
    struct body *bodies;
    struct name *names;
};

struct body *past_tree_body(struct past_tree *picture, const struct file_id *id);
/* Read from the disk at first need, through no symlink. */
struct name *past_tree_name(struct past_tree *picture, const char *path);
/* Bring in what the disk has below a folder that is still in its place. */
void past_tree_load_below(struct past_tree *picture, const struct name *top);
/* Trade all that the two names held at `time_ms`. What came into a folder later stays where it is:
 * it was never judged under the other name. */
void past_tree_swap(struct past_tree *picture, struct name *a, struct name *b, uint64_t time_ms);
/* Whether `seen` shows a change that came after the agent had closed the file. */
bool body_changed_outside(const struct body *body, const struct file_state *seen);
void past_tree_free(struct past_tree *picture);
