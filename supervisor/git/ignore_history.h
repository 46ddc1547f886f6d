/* supervisor/git/ignore_history.h - the ignore rules as they were before the agent touched them.
 * A note is written before the change that it is about, and the helper reads the journal after the
 * files: so it never sees a change without its note. Any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct journal {
    int fd;   /* -1 when it could not be made; then the helper does not start */
    int root; /* borrowed */
    pthread_mutex_t lock;
    struct noted *noted;
    size_t size;
    int64_t started_ms;
};

void journal_open(struct journal *journal, int root, const char *global_excludes);
void journal_before_change(struct journal *journal, const char *path, bool may_be_folder);
void journal_close(struct journal *journal);
