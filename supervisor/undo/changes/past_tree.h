/* supervisor/undo/changes/past_tree.h - the workspace as it would be with part of the journal
 * undone, computed in memory.
 * The tree starts out as what is on the disk, and reads each path at first need, through no
 * symlink. Names and files are separate objects, as in a file system, so that hard links and
 * renames come out right. Nothing here changes the disk. */
#pragma once

#include <uthash.h>

#include "supervisor/undo/journal.h"

/* A file, folder or symlink, under however many names. */
struct past_file {
    struct file_id key;
    struct file_state state; /* in the past; all 0 until the disk or an entry has given it */
    uint64_t copy;           /* the copy that holds the past content, or 0 */
    char *source;            /* with no copy: a path that still holds it, or a symlink's target */
    uint64_t whose;          /* the ENTRY_WHOSE flags that go with the copy */
    bool changed_outside;    /* it holds someone else's edit, so it is taken no further back */
    bool on_disk;            /* it has been met there, under some name */
    bool parted;             /* see past_tree_part */
    bool other_content;      /* its past mode was that of other content than it holds */
    bool lost;               /* its past content was not kept */
    bool chosen;             /* it leaves a name that is being undone */

    struct file_state last_state; /* from the latest entry that was noted; else all 0 */
    uint64_t closed_ms;           /* the time of that entry, or 0 if the file was still open */
    const char *open_as;          /* its name, if it was open at the moment of `--since` */
    UT_hash_handle hh;
};

struct past_name {
    char *path;
    struct file_state now;       /* of what the disk has at `path` */
    struct past_file *disk_file; /* what the disk has at `path`, or NULL */
    struct past_file *file;      /* what `path` held in the past, or NULL */
    const char *skip;            /* why the name is taken no further back, or NULL */
    bool by_git, by_others;      /* who changed it: git in its own folder, and any other program */
    bool regenerable;            /* it was output that needs no copy */
    bool chosen;                 /* the decision that is being undone changed it */
    UT_hash_handle hh;
};

/* Start from {0}. */
struct past_tree {
    struct past_file *files;
    struct past_name *names;
};

/* Both find the object, or add it. It lives as long as the tree. */
struct past_file *past_tree_file(struct past_tree *tree, const struct file_id *id);
struct past_name *past_tree_name(struct past_tree *tree, const char *path);
/* A new file that no id finds. It stands for one side of a file that has parted in two: a hard link
 * that the agent removed goes back, while the other names keep an edit from outside. */
struct past_file *past_tree_part(struct past_tree *tree);
/* Add every name that the disk has below `top`, if `top` is a folder that is still in its place. */
void past_tree_load_below(struct past_tree *tree, const struct past_name *top);
/* Undo a rename made at `time_ms`: exchange what the two names hold, and all that is below them. */
void past_tree_swap(struct past_tree *tree, struct past_name *a, struct past_name *b,
                    uint64_t time_ms);
/* Take note of the state in which an entry leaves its file. Give them in the journal's order. */
void past_tree_note_state(struct past_tree *tree, const struct journal_entry *entry);
/* Whether `seen`, a later state of the file, shows a change made after the agent had closed it. */
bool past_file_changed_outside(const struct past_file *file, const struct file_state *seen);
void past_tree_free(struct past_tree *tree);
