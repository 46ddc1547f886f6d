/* supervisor/git/ignored_folder.h - remember for a moment that git ignores a whole folder and
 * tracks nothing in it, so that it is not asked about each file there. Any thread.
 * Promises: a rename in the sandbox ends the memory at once, and git saves its index by one. A
 *           change from outside counts after IGNORED_FOLDER_MS. A repository inside the folder is
 *           not covered. */
#pragma once

#include <pthread.h>

#include "util/base.h"

#define IGNORED_FOLDER_MS 20

/* Start from {root, PTHREAD_MUTEX_INITIALIZER}. */
struct ignored_folder {
    int root; /* of the sandbox; borrowed */
    pthread_mutex_t lock;
    uint64_t changes;     /* how often it was forgotten */
    char *path;           /* or NULL */
    int64_t known_ms;     /* when git was asked */
    struct plain_folder { /* below it, with no .git in it or on the way there */
        char *path;
        uint64_t changes;
        int64_t seen_ms;
    } plain[256];
};

/* Marks the start of a question to git. */
struct ignored_question {
    uint64_t changes;
    int64_t asked_ms;
};

struct ignored_question ignored_folder_ask(struct ignored_folder *known);
/* git's answer: the first `length` bytes of `path` name such a folder. */
void ignored_folder_note(struct ignored_folder *known, struct ignored_question question,
                         const char *path, size_t length);
bool ignored_folder_holds(struct ignored_folder *known, const char *path);
void ignored_folder_forget(struct ignored_folder *known);
void ignored_folder_free(struct ignored_folder *known);
