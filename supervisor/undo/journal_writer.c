#include "supervisor/undo/journal_writer.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/table.h"

#define FILES_MAX 100000 /* past it the oldest is forgotten, which costs one more copy at most */
#define EARLY_VERSIONS 20
#define EARLY_GAP_MS 1000
#define LATER_GAP_MS 60000
#define READS_MAX 256
#define BLOCK 4096 /* what even an empty copy counts as */

/* A file that the agent has written. */
struct tracked {
    struct file_id id;
    int64_t kept_ms; /* when it was last copied, or made; 0 for never */
    unsigned versions;
    uint64_t closed_ns; /* its modification time when the agent last closed it */

    char *path;  /* while the agent has it open */
    int watch;   /* inotify's number for its next close, or 0 */
    bool shared; /* it had two writers at once, so a close need not be the last */
    UT_hash_handle hh, by_watch;
};

struct journal_writer {
    struct journal_writer_config config;
    uint64_t used, copies;
    int folder, journal, inotify;
    struct tracked *files, *watches;
    struct buf unwritten; /* stamps */
    struct file_id unsettled[64];
    size_t unsettled_count;
};

struct journal_writer *journal_writer_new(const struct journal_writer_config *config)
{
    struct journal_writer *archive = xcalloc(1, sizeof *archive);
    *archive = (struct journal_writer){*config, .folder = -1, .journal = -1, .inotify = -1};
    return archive;
}

static bool open_store(struct journal_writer *archive)
{
    if (archive->folder < 0)
        archive->folder = journal_folder(archive->config.state_dir, archive->config.session, true);
    if (archive->folder >= 0 && archive->journal < 0)
        archive->journal = journal_create(archive->folder, "journal");
    return archive->journal >= 0;
}

static struct tracked *find(const struct journal_writer *archive, const struct file_id *id)
{
    struct tracked *file = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
    HASH_FIND_BYHASHVALUE(hh, archive->files, id, sizeof *id, file_id_hash(id), file);
    return file;
}

static void unwatch(struct journal_writer *archive, struct tracked *file)
{
    if (file->watch && archive->watches)
        HASH_DELETE(by_watch, archive->watches,
                    file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    file->watch = 0;
}

static void forget(struct journal_writer *archive, struct tracked *file)
{
    unwatch(archive, file);
    HASH_DEL(archive->files, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    free(file->path);
    free(file);
}

static struct tracked *track(struct journal_writer *archive, const struct file_id *id)
{
    struct tracked *file = find(archive, id);
    if (file)
        return file;
    if (HASH_COUNT(archive->files) >= FILES_MAX)
        forget(archive, archive->files);
    file = xcalloc(1, sizeof *file);
    file->id = *id;
    /* NOLINTNEXTLINE(clang-analyzer-*): uthash */
    HASH_ADD_BYHASHVALUE(hh, archive->files, id, sizeof file->id, file_id_hash(id), file);
    TABLE_KEEP_SPARSE(hh, archive->files);
    return file;
}

static bool write_out(struct journal_writer *archive)
{
    bool written = open_store(archive) && journal_write(archive->journal, &archive->unwritten);
    buf_truncate(&archive->unwritten, 0);
    return written;
}

void journal_writer_flush(struct journal_writer *archive)
{
    if (archive->unwritten.len)
        write_out(archive);
}

bool journal_writer_note(struct journal_writer *archive, struct journal_entry *entry)
{
    journal_format(&archive->unwritten, entry);
    if (!write_out(archive))
        return false;
    struct tracked *file = find(archive, &entry->state.id);
    if (entry->op == OP_WRITE && entry->copy) {
        file = track(archive, &entry->state.id);
        file->kept_ms = clock_steady_ms();
        file->versions++;
    } else if (file && entry->op == OP_REMOVE && !(file->path && (entry->flags & ENTRY_LINKED))) {
        forget(archive, file);
    } else if (file && file->path && entry->op == OP_MOVE) {
        free(file->path);
        file->path = xstrdup(entry->other);
    }
    return true;
}

bool journal_writer_is_fresh(struct journal_writer *archive, const struct file_state *file,
                             enum op op)
{
    const struct tracked *known = find(archive, &file->id);
    if (!known || !known->kept_ms || (!known->path && known->closed_ns != file->modified_ns))
        return false;
    int64_t age = clock_steady_ms() - known->kept_ms;
    if (op == OP_REMOVE) /* the last version is spared only if it is the first, and short-lived */
        return known->versions == 0 && age < EARLY_GAP_MS;
    return age < (known->versions < EARLY_VERSIONS ? EARLY_GAP_MS : LATER_GAP_MS);
}

uint64_t journal_writer_reserve(struct journal_writer *archive, uint64_t size, bool expendable,
                                int *folder)
{
    if (!open_store(archive))
        return 0;
    if (archive->used + size + BLOCK > archive->config.room / (expendable ? 2 : 1)) {
        errno = EDQUOT;
        return 0;
    }
    archive->used += size + BLOCK;
    *folder = archive->folder;
    return ++archive->copies;
}

void journal_writer_release(struct journal_writer *archive, uint64_t size)
{
    archive->used -= size + BLOCK;
}

static void stamp(struct journal_writer *archive, const struct file_state *file, bool open)
{
    journal_format(&archive->unwritten, &(struct journal_entry){OP_STAMP, .state = *file,
                                                                .flags = open ? ENTRY_OPEN : 0});
}

/* A file that is no longer at its path stays open in the record, and so counts as the agent's. */
static void stamp_closed(struct journal_writer *archive, struct tracked *file)
{
    struct file_state now;
    if (file->path && file_state_read(AT_FDCWD, file->path, &now) &&
        file_id_same(&now.id, &file->id)) {
        stamp(archive, &now, false);
        file->closed_ns = now.modified_ns;
        archive->config.closed(archive->config.arg, &now);
    }
    free(TAKE(file->path));
    file->shared = false;
}

static void watch(struct journal_writer *archive, struct tracked *file, int fd)
{
    if (archive->inotify < 0)
        archive->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    unwatch(archive, file);
    int number = inotify_add_watch(archive->inotify, fd_name(fd).text, IN_CLOSE_WRITE | IN_ONESHOT);
    file->watch = number > 0 ? number : 0;
    if (file->watch)
        HASH_ADD(by_watch, archive->watches, watch, sizeof file->watch,
                 file); /* NOLINT(clang-analyzer-*) */
}

/* The broker never sees a close. What a file is like at that moment tells the agent's changes from
 * the ones that the person makes later. */
static void watch_close(struct journal_writer *archive, struct tracked *file, const char *path,
                        int writer)
{
    file->shared |= file->path != NULL;
    free(file->path);
    file->path = xstrdup(path);
    watch(archive, file, writer);
}

bool journal_writer_created(struct journal_writer *archive, const char *path,
                            const struct file_state *file, int writer)
{
    stamp(archive, file, writer >= 0);
    if (!write_out(archive))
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

bool journal_writer_opened(struct journal_writer *archive, const char *path,
                           const struct file_state *file, int writer)
{
    journal_writer_catch_up(archive);
    watch_close(archive, track(archive, &file->id), path, writer);
    stamp(archive, file, true);
    return write_out(archive);
}

void journal_writer_abandoned(struct journal_writer *archive, const struct file_state *file)
{
    struct tracked *known = find(archive, &file->id);
    if (known && known->path)
        known->shared = true;
}

/* One of several writers has gone. The watch is set first, so that no close falls in between. */
static void check_for_writers(struct journal_writer *archive, struct tracked *file)
{
    struct file_state now;
    OWNED_FD found = undo_open(file->path, O_PATH);
    if (found < 0 || !file_state_read(found, "", &now) || !file_id_same(&now.id, &file->id))
        return;
    watch(archive, file, found);
    OWNED_FD reader = open(fd_name(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (reader >= 0 && fd_could_lease(reader, F_RDLCK))
        stamp_closed(archive, file);
}

int journal_writer_fd(const struct journal_writer *archive)
{
    return archive->watches ? archive->inotify : -1;
}

static void on_close(struct journal_writer *archive, int number)
{
    struct tracked *file = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*) */
    HASH_FIND(by_watch, archive->watches, &number, sizeof number, file);
    if (!file)
        return;
    unwatch(archive, file);
    if (file->shared)
        check_for_writers(archive, file);
    else
        stamp_closed(archive, file);
    /* The kernel reports a close just before it stops counting that writer. */
    if (file->shared && archive->unsettled_count < COUNT(archive->unsettled))
        archive->unsettled[archive->unsettled_count++] = file->id;
}

void journal_writer_catch_up(struct journal_writer *archive)
{
    struct {
        int wd;
        uint32_t mask, cookie, len;
    } event[64]; /* none has a name, since the watches are on files */
    ssize_t length = sizeof event;
    for (int round = 0; round < READS_MAX && length == sizeof event && archive->watches; round++) {
        length = read(archive->inotify, event, sizeof event);
        for (ssize_t i = 0; i < length / (ssize_t)sizeof event[0]; i++)
            on_close(archive, event[i].wd);
    }
}

bool journal_writer_is_unsettled(const struct journal_writer *archive)
{
    return archive->unsettled_count > 0;
}

void journal_writer_settle(struct journal_writer *archive)
{
    while (archive->unsettled_count) {
        struct tracked *file = find(archive, &archive->unsettled[--archive->unsettled_count]);
        if (file && file->shared)
            check_for_writers(archive, file);
    }
}

void journal_writer_free(struct journal_writer *archive)
{
    struct tracked *file, *next;
    HASH_ITER (hh, archive->files, file, next) {
        stamp_closed(archive, file);
        forget(archive, file);
    }
    journal_writer_flush(archive);
    buf_free(&archive->unwritten);
    fd_drop(&archive->inotify);
    fd_drop(&archive->journal);
    fd_drop(&archive->folder);
    free(archive);
}
