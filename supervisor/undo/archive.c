#include "supervisor/undo/archive.h"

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
    uint64_t closed_ns; /* its modification time when the agent last closed it */

    char *path;  /* while the agent has it open */
    int watch;   /* inotify's number for its next close, or 0 */
    bool shared; /* it had two writers at once, so no close is known to be the last */
    UT_hash_handle hh, by_watch;
};

struct archive {
    const char *state_dir, *session;
    uint64_t room, used, copies;
    int folder, journal, inotify;
    struct tracked *files, *watches;
};

struct archive *archive_new(const char *state_dir, const char *session, uint64_t room)
{
    struct archive *archive = xcalloc(1, sizeof *archive);
    *archive =
        (struct archive){state_dir, session, room, .folder = -1, .journal = -1, .inotify = -1};
    return archive;
}

static bool open_store(struct archive *archive)
{
    if (archive->folder < 0)
        archive->folder = journal_folder(archive->state_dir, archive->session, true);
    if (archive->folder >= 0 && archive->journal < 0)
        archive->journal = journal_create(archive->folder, "journal");
    return archive->journal >= 0;
}

static struct tracked *find(const struct archive *archive, const struct identity *id)
{
    struct tracked *file = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
    HASH_FIND(hh, archive->files, id, sizeof *id, file);
    return file;
}

static void unwatch(struct archive *archive, struct tracked *file)
{
    if (file->watch && archive->watches)
        HASH_DELETE(by_watch, archive->watches,
                    file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    file->watch = 0;
}

static void forget(struct archive *archive, struct tracked *file)
{
    unwatch(archive, file);
    HASH_DEL(archive->files, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    free(file->path);
    free(file);
}

static struct tracked *track(struct archive *archive, const struct identity *id)
{
    struct tracked *file = find(archive, id);
    if (file)
        return file;
    if (HASH_COUNT(archive->files) >= FILES_MOST)
        forget(archive, archive->files);
    file = xcalloc(1, sizeof *file);
    file->id = *id;
    HASH_ADD(hh, archive->files, id, sizeof file->id, file); /* NOLINT(clang-analyzer-*): uthash */
    return file;
}

bool archive_note(struct archive *archive, struct journal_entry *entry)
{
    if (!open_store(archive) || !journal_append(archive->journal, entry))
        return false;
    struct tracked *file = find(archive, &entry->imprint.id);
    if (entry->op == OP_WRITE && entry->copy) {
        file = track(archive, &entry->imprint.id);
        file->kept_ms = clock_steady_ms();
        file->versions++;
    } else if (file && entry->op == OP_REMOVE) {
        forget(archive, file);
    } else if (file && file->path && entry->op == OP_MOVE) {
        free(file->path);
        file->path = xstrdup(entry->other);
    }
    return true;
}

bool archive_is_fresh(struct archive *archive, const struct imprint *file, enum op op)
{
    const struct tracked *known = find(archive, &file->id);
    if (!known || !known->kept_ms || (!known->path && known->closed_ns != file->modified_ns))
        return false;
    int64_t age = clock_steady_ms() - known->kept_ms;
    if (op == OP_REMOVE) /* the last version is spared only if it is the first, and short-lived */
        return known->versions == 0 && age < EARLY_GAP_MS;
    return age < (known->versions < EARLY_VERSIONS ? EARLY_GAP_MS : LATER_GAP_MS);
}

uint64_t archive_reserve(struct archive *archive, uint64_t size, bool expendable, int *folder)
{
    if (!open_store(archive))
        return 0;
    if (archive->used + size + BLOCK > (expendable ? archive->room / 2 : archive->room)) {
        errno = EDQUOT;
        return 0;
    }
    archive->used += size + BLOCK;
    *folder = archive->folder;
    return ++archive->copies;
}

void archive_release(struct archive *archive, uint64_t size)
{
    archive->used -= size + BLOCK;
}

static bool stamp(struct archive *archive, const struct imprint *file, bool open)
{
    return archive_note(archive, &(struct journal_entry){OP_STAMP, .flags = open ? ENTRY_OPEN : 0,
                                                         .imprint = *file});
}

/* A file that is no longer at its path stays open in the record, and so counts as the agent's. */
static void stamp_closed(struct archive *archive, struct tracked *file)
{
    struct imprint now;
    if (file->path && imprint_read(AT_FDCWD, file->path, &now) &&
        identity_same(&now.id, &file->id)) {
        stamp(archive, &now, false);
        file->closed_ns = now.modified_ns;
    }
    free(TAKE(file->path));
}

/* The broker never sees a close. What a file is like at that moment tells the agent's changes from
 * the ones that the person makes later. */
static void watch_close(struct archive *archive, struct tracked *file, const char *path, int writer)
{
    if (archive->inotify < 0)
        archive->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    file->shared |= file->path != NULL;
    free(file->path);
    file->path = xstrdup(path);
    if (file->shared)
        return;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", writer);
    int watch = inotify_add_watch(archive->inotify, link, IN_CLOSE_WRITE | IN_ONESHOT);
    file->watch = watch > 0 ? watch : 0;
    if (file->watch)
        HASH_ADD(by_watch, archive->watches, watch, sizeof file->watch,
                 file); /* NOLINT(clang-analyzer-*) */
}

bool archive_created(struct archive *archive, const char *path, const struct imprint *file,
                     int writer)
{
    if (!stamp(archive, file, writer >= 0))
        return false;
    if (!S_ISREG(file->mode))
        return true;
    struct tracked *made = track(archive, &file->id);
    made->kept_ms = clock_steady_ms();
    made->closed_ns = file->modified_ns;
    if (writer >= 0)
        watch_close(archive, made, path, writer);
    return true;
}

bool archive_opened(struct archive *archive, const char *path, const struct imprint *file,
                    int writer)
{
    archive_catch_up(archive);
    watch_close(archive, track(archive, &file->id), path, writer);
    return stamp(archive, file, true);
}

int archive_fd(const struct archive *archive)
{
    return archive->inotify;
}

void archive_catch_up(struct archive *archive)
{
    struct {
        int wd;
        uint32_t mask, cookie, len;
    } event[64]; /* none has a name, since the watches are on files */
    ssize_t length = archive->inotify < 0 ? 0 : read(archive->inotify, event, sizeof event);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof event[0]; i++) {
        struct tracked *file = NULL;
        HASH_FIND(by_watch, archive->watches, &event[i].wd, sizeof file->watch,
                  file); /* NOLINT(clang-analyzer-*) */
        if (!file)
            continue;
        unwatch(archive, file);
        if (!file->shared)
            stamp_closed(archive, file);
    }
}

void archive_free(struct archive *archive)
{
    struct tracked *file, *next;
    HASH_ITER (hh, archive->files, file, next) {
        stamp_closed(archive, file);
        forget(archive, file);
    }
    fd_drop(&archive->inotify);
    fd_drop(&archive->journal);
    fd_drop(&archive->folder);
    free(archive);
}
