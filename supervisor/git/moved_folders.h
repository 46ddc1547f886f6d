/* supervisor/git/moved_folders.h - tell whether the agent has moved a folder to where it is.
 * An ignore file inside such a folder does not count, or the agent could make any path ignored by
 * renaming a folder such as .venv. The supervisor and the helper each keep this table. */
#pragma once

#include "util/base.h"

/* The table is a pointer to one of these, which starts as NULL. */
struct known_folder;

enum folder_news {
    FOLDER_NO_NEWS,
    FOLDER_FIRST_SEEN,
    FOLDER_MOVED, /* it is seen at a second path, and will count as moved even if it goes back */
};

/* Take note that the agent is about to touch the folder, which is at `path`. */
enum folder_news moved_folders_note(struct known_folder **table, uint64_t device, uint64_t inode,
                                    const char *path);
/* Whether `folder` or a folder above it has been moved; true when in doubt. `folder` is an
 * absolute path of the sandbox, whose root is the descriptor `root`. */
bool moved_folders_lead_to(const struct known_folder *table, int root, const char *folder);
void moved_folders_free(struct known_folder **table);
