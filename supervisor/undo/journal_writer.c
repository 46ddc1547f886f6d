#include "supervisor/undo/journal_writer.h"

#include "supervisor/undo/close_watch.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/table.h"

#define FILES_MAX 100000 /* past it the oldest is forgotten, which costs at most one more copy */

/* A file's first EARLY_VERSIONS copies are at least EARLY_GAP_MS apart, and later ones LATER_GAP_MS
 * apart, so that a log or a database that is opened again and again does not use up the quota. */
#define EARLY_VERSIONS 20
#define EARLY_GAP_MS 1000
#define LATER_GAP_MS 60000

#define COPY_OVERHEAD 4096 /* counted for each copy, since even an empty file takes up room */

/* A file that the agent has written. */
struct written_file {
    struct watched_file watched; /* first, so that on_closed can cast from it */
    int64_t kept_ms;             /* when the file was last copied or created; 0 for never */
    unsigned versions;           /* how many copies of it were made */
    uint64_t closed_ns;          /* its modification time when the agent last closed it */
    UT_hash_handle hh;
};

struct journal_writer {
    struct journal_writer_config config;
    uint64_t used_bytes, last_copy;
    int folder, journal;
    struct buf unwritten; /* entries that wait for the next write */
    struct written_file *files;
    struct close_watch closes;
};

static void add_state_entry(struct journal_writer *writer, const struct file_state *file,
                            uint64_t flags)
{
    struct journal_entry entry = {OP_STATE, .flags = flags, .state = *file};
    journal_format(&writer->unwritten, &entry);
}

static void on_closed(void *arg, struct watched_file *file, const struct file_state *state)
{
    struct journal_writer *writer = arg;
    add_state_entry(writer, state, 0);
    ((struct written_file *)file)->closed_ns = state->modified_ns;
    writer->config.closed(writer->config.arg, state);
}

struct journal_writer *journal_writer_new(const struct journal_writer_config *config)
{
    struct journal_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct journal_writer){*config, .folder = -1, .journal = -1,
                                      .closes = {on_closed, writer, .inotify = -1}};
    return writer;
}

static bool open_journal(struct journal_writer *writer)
{
    if (writer->folder < 0)
        writer->folder = journal_folder(writer->config.state_dir, writer->config.session, true);
    if (writer->folder >= 0 && writer->journal < 0)
        writer->journal = journal_create(writer->folder, JOURNAL_NAME);
    return writer->journal >= 0;
}

static bool write_entries(struct journal_writer *writer)
{
    bool written = open_journal(writer) && journal_write(writer->journal, &writer->unwritten);
    buf_truncate(&writer->unwritten, 0);
    return written;
}

static struct written_file *find(const struct journal_writer *writer, const struct file_id *id)
{
    struct written_file *file = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*): uthash */
    HASH_FIND_BYHASHVALUE(hh, writer->files, id, sizeof *id, file_id_hash(id), file);
    return file;
}

static void forget(struct journal_writer *writer, struct written_file *file)
{
    close_watch_remove(&writer->closes, &file->watched);
    HASH_DEL(writer->files, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    free(file);
}

static struct written_file *find_or_add(struct journal_writer *writer, const struct file_id *id)
{
    struct written_file *file = find(writer, id);
    if (file)
        return file;
    if (HASH_COUNT(writer->files) >= FILES_MAX)
        forget(writer, writer->files);
    file = xcalloc(1, sizeof *file);
    file->watched.id = *id;
    /* NOLINTNEXTLINE(clang-analyzer-*): uthash */
    HASH_ADD_BYHASHVALUE(hh, writer->files, watched.id, sizeof *id, file_id_hash(id), file);
    TABLE_KEEP_SPARSE(hh, writer->files);
    return file;
}

bool journal_writer_note(struct journal_writer *writer, struct journal_entry *entry)
{
    journal_format(&writer->unwritten, entry);
    if (!write_entries(writer))
        return false;
    struct written_file *file = find(writer, &entry->state.id);
    bool is_open = file && file->watched.path;
    if (entry->op == OP_WRITE && entry->copy) {
        file = find_or_add(writer, &entry->state.id);
        file->kept_ms = clock_steady_ms();
        file->versions++;
    } else if (file && entry->op == OP_REMOVE && !(is_open && (entry->flags & ENTRY_LINKED))) {
        forget(writer, file); /* but an open file that keeps another name is still watched */
    } else if (is_open && entry->op == OP_MOVE) {
        free(file->watched.path);
        file->watched.path = xstrdup(entry->other);
    }
    return true;
}

bool journal_writer_created(struct journal_writer *writer, const char *path,
                            const struct file_state *file, int fd)
{
    add_state_entry(writer, file, fd >= 0 ? ENTRY_OPEN : 0);
    if (!write_entries(writer))
        return false;
    if (!S_ISREG(file->mode))
        return true;
    struct written_file *made = find_or_add(writer, &file->id);
    made->kept_ms = clock_steady_ms();
    made->closed_ns = file->modified_ns;
    if (fd >= 0)
        close_watch_add(&writer->closes, &made->watched, path, fd);
    return true;
}

bool journal_writer_opened(struct journal_writer *writer, const char *path,
                           const struct file_state *file, int fd)
{
    /* An unread close of an earlier writer would be taken for the close of this one. */
    close_watch_read(&writer->closes);
    close_watch_add(&writer->closes, &find_or_add(writer, &file->id)->watched, path, fd);
    add_state_entry(writer, file, ENTRY_OPEN);
    return write_entries(writer);
}

void journal_writer_abandoned(struct journal_writer *writer, const struct file_state *file)
{
    struct written_file *known = find(writer, &file->id);
    if (known && known->watched.path)
        known->watched.shared = true;
}

bool journal_writer_is_fresh(struct journal_writer *writer, const struct file_state *file,
                             enum op op)
{
    const struct written_file *known = find(writer, &file->id);
    /* A file that has changed since the agent closed it holds the person's work. */
    if (!known || !known->kept_ms ||
        (!known->watched.path && known->closed_ns != file->modified_ns))
        return false;
    int64_t age = clock_steady_ms() - known->kept_ms;
    /* A file's last version is worth a copy, unless the file was made only a moment ago. */
    if (op == OP_REMOVE)
        return known->versions == 0 && age < EARLY_GAP_MS;
    return age < (known->versions < EARLY_VERSIONS ? EARLY_GAP_MS : LATER_GAP_MS);
}

uint64_t journal_writer_reserve(struct journal_writer *writer, uint64_t size, bool expendable,
                                int *folder)
{
    if (!open_journal(writer))
        return 0;
    if (writer->used_bytes + size + COPY_OVERHEAD > writer->config.room / (expendable ? 2 : 1)) {
        errno = EDQUOT;
        return 0;
    }
    writer->used_bytes += size + COPY_OVERHEAD;
    *folder = writer->folder;
    return ++writer->last_copy;
}

void journal_writer_release(struct journal_writer *writer, uint64_t size)
{
    writer->used_bytes -= size + COPY_OVERHEAD;
}

int journal_writer_fd(const struct journal_writer *writer)
{
    return writer->closes.by_wd ? writer->closes.inotify : -1;
}

void journal_writer_catch_up(struct journal_writer *writer)
{
    close_watch_read(&writer->closes);
}

void journal_writer_flush(struct journal_writer *writer)
{
    if (writer->unwritten.len)
        write_entries(writer);
}

bool journal_writer_is_unsettled(const struct journal_writer *writer)
{
    return writer->closes.unsettled_count > 0;
}

void journal_writer_settle(struct journal_writer *writer)
{
    close_watch_settle(&writer->closes);
}

void journal_writer_free(struct journal_writer *writer)
{
    while (writer->files) {
        close_watch_finish(&writer->closes, &writer->files->watched);
        forget(writer, writer->files);
    }
    journal_writer_flush(writer);
    buf_free(&writer->unwritten);
    fd_drop(&writer->closes.inotify);
    fd_drop(&writer->journal);
    fd_drop(&writer->folder);
    free(writer);
}
