/* supervisor/git/ignore_history.h - record git's ignore rules before the agent touches them. The
 * policy lets some ignored files go without a question. If the agent's own edits to .gitignore
 * counted, it could widen the policy. So the helper applies the recorded rules as well. The index
 * is recorded too, so that a file which the agent takes out of it still gets its copy.
 * Runs in:  the supervisor. Any thread.
 * Promises: a record is written before the change that it is about. If a record cannot be
 *           written, the helper takes no file for ignored any more. */
#pragma once

#include <pthread.h>

#include "supervisor/git/moved_folders.h"

struct ignore_history {
    int fd;   /* a memfd of ignore_records; if it is -1, the helper does not start */
    int root; /* the sandbox's root, borrowed */
    pthread_mutex_t lock;
    void *recorded; /* a tsearch(3) tree of the paths whose content is in the file */
    struct known_folder *folders;
    size_t size; /* of the file */
    int64_t started_ms;
};

/* `global_excludes` is the text of the user's excludes file, or NULL. */
void ignore_history_open(struct ignore_history *history, int root, const char *global_excludes);
/* See git_before_change. */
void ignore_history_before_change(struct ignore_history *history, const char *path,
                                  bool may_be_folder);
void ignore_history_close(struct ignore_history *history);
