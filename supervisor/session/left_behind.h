/* supervisor/session/left_behind.h - find the documents and worktrees that the agent has left in
 * its private temp folders and home, where the person would look for them in vain.
 * Runs in:  the main thread, once nothing runs in the sandbox.
 * Trusts:   no name or file there. It follows no symlink, and stops at the limits in the source. */
#pragma once

#include <time.h>

#include "supervisor/sandbox/sandbox.h"

/* Start from {0}. */
struct left_behind {
    struct private_folder {
        char *path;   /* inside */
        char *stored; /* on the host, or NULL for a folder that ends with the run */
        int fd;
    } folders[3];
    size_t count;
    struct timespec started;
};

/* Call it while the sandbox runs: its temp folders last only as long as something holds them. */
void left_behind_watch(struct left_behind *left, const struct sandbox *sandbox, const char *home);
/* Add a line for each thing found. What would be lost is copied to `keep`, if it is small. */
void left_behind_report(const struct left_behind *left, const struct sandbox *sandbox,
                        const char *keep, struct strv *lines);
void left_behind_free(struct left_behind *left);
