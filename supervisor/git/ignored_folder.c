#include "supervisor/git/ignored_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <uthash.h>

#include "util/clock.h"
#include "util/path.h"

struct ignored_question ignored_folder_ask(struct ignored_folder *known)
{
    pthread_mutex_lock(&known->lock);
    struct ignored_question question = {known->changes, clock_steady_ms()};
    pthread_mutex_unlock(&known->lock);
    return question;
}

void ignored_folder_note(struct ignored_folder *known, struct ignored_question question,
                         const char *path, size_t length)
{
    pthread_mutex_lock(&known->lock);
    if (question.changes == known->changes) {
        OWNED char *before = known->path;
        known->path = xstrndup(path, length);
        known->known_ms = question.asked_ms;
        known->changes += before && !streq(before, known->path);
    }
    pthread_mutex_unlock(&known->lock);
}

/* The folder is the first `length` bytes of `path`. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each folder above */
static bool is_plain(struct ignored_folder *known, const char *path, size_t length, int64_t now)
{
    if (length <= strlen(known->path))
        return true;
    unsigned hash = 0;
    HASH_VALUE(path, length, hash);
    struct plain_folder *slot = &known->plain[hash % COUNT(known->plain)];
    if (slot->path && slot->changes == known->changes && now - slot->seen_ms < IGNORED_FOLDER_MS &&
        strlen(slot->path) == length && memcmp(slot->path, path, length) == 0)
        return true;
    struct stat st;
    OWNED char *dot_git = xasprintf("%.*s/.git", (int)length, path);
    if (fstatat(known->root, dot_git + 1, &st, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT ||
        !is_plain(known, path, (size_t)((const char *)memrchr(path, '/', length) - path), now))
        return false;
    free(slot->path);
    *slot = (struct plain_folder){xstrndup(path, length), known->changes, now};
    return true;
}

bool ignored_folder_holds(struct ignored_folder *known, const char *path)
{
    int64_t now = clock_steady_ms();
    pthread_mutex_lock(&known->lock);
    const char *below = known->path && now - known->known_ms < IGNORED_FOLDER_MS
                            ? path_below(path, known->path)
                            : NULL;
    bool holds = below && *below && !path_is_in_dot_git(path) &&
                 is_plain(known, path, (size_t)(strrchr(path, '/') - path), now);
    pthread_mutex_unlock(&known->lock);
    return holds;
}

void ignored_folder_forget(struct ignored_folder *known)
{
    pthread_mutex_lock(&known->lock);
    known->changes++;
    free(TAKE(known->path));
    pthread_mutex_unlock(&known->lock);
}

void ignored_folder_free(struct ignored_folder *known)
{
    for (size_t i = 0; i < COUNT(known->plain); i++)
        free(known->plain[i].path);
    free(known->path);
    pthread_mutex_destroy(&known->lock);
}
