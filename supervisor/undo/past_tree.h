/* supervisor/undo/past_tree.h - a tree as it was at some moment: the disk, seen through what has
 * been changed in thought. Names and files are apart, so hard links and renames come out right. */
#pragma once

#include <uthash.h>

#include "supervisor/undo/journal.h"

struct body {
    struct identity key;
    struct imprint imprint;
    uint64_t copy; /* its content, */
    char *source;  /* or else a live path that has it; for a symlink, its target; or lost */
    bool foreign;  /* changed from outside after this moment */
    bool lost;     /* it is wanted back, but its content was not kept */
    bool chosen;

    /* From reading the journal forwards. */
    struct imprint left; /* as the agent last left it */
    uint64_t left_ms;    /* 0: never, or it may still be writing */
    UT_hash_handle hh;
};

struct name {
    char *path;
    struct imprint now;     /* on the disk */
    struct body *now_body;  /* or NULL */
    struct body *body;      /* in the picture, or NULL */
    const char *skip;       /* why it is not taken further back */
    bool by_git, by_others; /* whose work has touched it */
    bool chosen;
    UT_hash_handle hh;
};

struct picture {
    struct body *bodies;
    struct name *names;
};

struct body *picture_body(struct picture *picture, const struct identity *id);
/* Read from the disk at first need, through no symlink. */
struct name *picture_name(struct picture *picture, const char *path);
/* Bring in what the disk has below a folder that is still in its place. */
void picture_load_below(struct picture *picture, const struct name *top);
/* Trade all that the two names held at `time_ms`. What came into a folder later stays where it is:
 * it was never judged under the other name. */
void picture_swap(struct picture *picture, struct name *a, struct name *b, uint64_t time_ms);
/* Whether `seen` shows a change that came after the agent had closed the file. */
bool body_changed_outside(const struct body *body, const struct imprint *seen);
void picture_free(struct picture *picture);
