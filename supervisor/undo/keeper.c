#include "supervisor/undo/keeper.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <uthash.h>

#include "util/clock.h"
#include "util/fd.h"

#define FILES_MOST 100000 /* past it the oldest is forgotten, which costs one more copy at most */
#define EARLY_VERSIONS 20
#define EARLY_GAP_MS 1000
#define LATER_GAP_MS 60000
#define BLOCK 4096 /* what even an empty copy counts as */

/* A file that the agent has written. */
struct tracked {
    struct identity id;
    int64_t kept_ms; /* when it was last copied, or made; 0 for never */
    unsigned versions;
    char *path;  /* while the agent has it open */
    int watch;   /* inotify's number for its next close, or 0 */
    bool shared; /* it had two writers at once, so no close is known to be the last */
    UT_hash_handle hh, by_watch;
};

struct keeper {
    const char *state_dir, *session;
    uint64_t room, used, copies;
    int folder, journal, inotify;
    struct tracked *files, *watches;
};

struct keeper *keeper_new(const char *state_dir, const char *session, uint64_t room)
{
    struct keeper *keeper = xcalloc(1, sizeof *keeper);
    *keeper = (struct keeper){state_dir, session, room, .folder = -1, .journal = -1, .inotify = -1};
    return keeper;
}

static bool open_store(struct keeper *keeper)
{
    if (keeper->folder < 0)
        keeper->folder = journal_folder(keeper->state_dir, keeper->session, true);
    if (keeper->folder >= 0 && keeper->journal < 0)
        keeper->journal = journal_create(keeper->folder, "journal");
    return keeper->journal >= 0;
}

static struct tracked *find(const struct keeper *keeper, const struct identity *id)
{
    struct tracked *file = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashed byte by byte */
    HASH_FIND(hh, keeper->files, id, sizeof *id, file);
    return file;
}

static void unwatch(struct keeper *keeper, struct tracked *file)
{
    if (file->watch && keeper->watches)
        HASH_DELETE(by_watch, keeper->watches,
                    file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    file->watch = 0;
}

static void forget(struct keeper *keeper, struct tracked *file)
{
    unwatch(keeper, file);
    HASH_DEL(keeper->files, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    free(file->path);
    free(file);
}

static struct tracked *track(struct keeper *keeper, const struct identity *id)
{
    struct tracked *file = find(keeper, id);
    if (file)
        return file;
    if (HASH_COUNT(keeper->files) >= FILES_MOST)
        forget(keeper, keeper->files);
    file = xcalloc(1, sizeof *file);
    file->id = *id;
    HASH_ADD(hh, keeper->files, id, sizeof file->id, file); /* NOLINT(clang-analyzer-*): uthash */
    return file;
}

bool keeper_note(struct keeper *keeper, struct journal_entry *entry)
{
    if (!open_store(keeper) || !journal_append(keeper->journal, entry))
        return false;
    struct tracked *file = find(keeper, &entry->imprint.id);
    if (entry->op == OP_WRITE && entry->copy) {
        file = track(keeper, &entry->imprint.id);
        file->kept_ms = clock_steady_ms();
        file->versions++;
    } else if (file && entry->op == OP_REMOVE) {
        forget(keeper, file);
    } else if (file && file->path && entry->op == OP_MOVE) {
        free(file->path);
        file->path = xstrdup(entry->other);
    }
    return true;
}

bool keeper_is_fresh(struct keeper *keeper, const struct imprint *file, enum op op)
{
    const struct tracked *known = find(keeper, &file->id);
    if (!known || !known->kept_ms)
        return false;
    int64_t age = clock_steady_ms() - known->kept_ms;
    if (op == OP_REMOVE) /* the last version is spared only if it is the first, and short-lived */
        return known->versions == 0 && age < EARLY_GAP_MS;
    return age < (known->versions < EARLY_VERSIONS ? EARLY_GAP_MS : LATER_GAP_MS);
}

uint64_t keeper_reserve(struct keeper *keeper, uint64_t size, bool expendable, int *folder)
{
    if (!open_store(keeper))
        return 0;
    if (keeper->used + size + BLOCK > (expendable ? keeper->room / 2 : keeper->room)) {
        errno = EDQUOT;
        return 0;
    }
    keeper->used += size + BLOCK;
    *folder = keeper->folder;
    return ++keeper->copies;
}

void keeper_release(struct keeper *keeper, uint64_t size)
{
    keeper->used -= size + BLOCK;
}

static void stamp(struct keeper *keeper, const struct imprint *file, bool open)
{
    keeper_note(keeper, &(struct journal_entry){OP_STAMP, .flags = open ? ENTRY_OPEN : 0,
                                                .imprint = *file});
}

/* A file that is no longer at its path stays open in the record, and so counts as the agent's. */
static void stamp_closed(struct keeper *keeper, struct tracked *file)
{
    struct imprint now;
    if (file->path && imprint_read(AT_FDCWD, file->path, &now) && identity_same(&now.id, &file->id))
        stamp(keeper, &now, false);
    free(TAKE(file->path));
}

/* The broker never sees a close. What a file is like at that moment tells the agent's changes from
 * the ones that the person makes later. */
static void watch_close(struct keeper *keeper, struct tracked *file, const char *path, int writer)
{
    if (keeper->inotify < 0)
        keeper->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    file->shared |= file->path != NULL;
    free(file->path);
    file->path = xstrdup(path);
    if (file->shared)
        return;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", writer);
    int watch = inotify_add_watch(keeper->inotify, link, IN_CLOSE_WRITE | IN_ONESHOT);
    file->watch = watch > 0 ? watch : 0;
    if (file->watch)
        HASH_ADD(by_watch, keeper->watches, watch, sizeof file->watch,
                 file); /* NOLINT(clang-analyzer-*) */
}

void keeper_created(struct keeper *keeper, const char *path, const struct imprint *file, int writer)
{
    stamp(keeper, file, writer >= 0);
    if (!S_ISREG(file->mode))
        return;
    struct tracked *made = track(keeper, &file->id);
    made->kept_ms = clock_steady_ms();
    if (writer >= 0)
        watch_close(keeper, made, path, writer);
}

void keeper_opened(struct keeper *keeper, const char *path, const struct imprint *file, int writer)
{
    keeper_catch_up(keeper);
    stamp(keeper, file, true);
    watch_close(keeper, track(keeper, &file->id), path, writer);
}

int keeper_fd(const struct keeper *keeper)
{
    return keeper->inotify;
}

void keeper_catch_up(struct keeper *keeper)
{
    struct {
        int wd;
        uint32_t mask, cookie, len;
    } event[64]; /* none has a name, since the watches are on files */
    ssize_t length = keeper->inotify < 0 ? 0 : read(keeper->inotify, event, sizeof event);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof event[0]; i++) {
        struct tracked *file = NULL;
        HASH_FIND(by_watch, keeper->watches, &event[i].wd, sizeof file->watch,
                  file); /* NOLINT(clang-analyzer-*) */
        if (!file)
            continue;
        unwatch(keeper, file);
        if (!file->shared)
            stamp_closed(keeper, file);
    }
}

void keeper_free(struct keeper *keeper)
{
    struct tracked *file, *next;
    HASH_ITER (hh, keeper->files, file, next) {
        stamp_closed(keeper, file);
        forget(keeper, file);
    }
    fd_drop(&keeper->inotify);
    fd_drop(&keeper->journal);
    fd_drop(&keeper->folder);
    free(keeper);
}
