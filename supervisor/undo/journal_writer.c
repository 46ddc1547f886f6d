#include "supervisor/undo/journal_writer.h"

#include <fcntl.h>

#include "supervisor/undo/close_watch.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/table.h"

#define FILES_MAX 100000 /* past it the oldest is forgotten, which costs at most one more copy */

/* A small file's first EARLY_VERSIONS copies are at least EARLY_GAP_MS apart, and all others
 * LATER_GAP_MS apart, so that a log or a database that is opened again and again stays quick. But
 * each step gets its own copy of a small file. */
#define EARLY_VERSIONS 20
#define EARLY_BYTES_MAX (16U << 20)
#define EARLY_GAP_MS 1000
#define LATER_GAP_MS 60000

#define UNWRITTEN_BYTES_MAX (32U << 10)

#define OPEN_COPIES_BYTES_MAX (4U << 20) /* of the files that are open when a step begins */

/* Enough to tell that a file has not changed. */
struct version {
    uint64_t size, modified_ns;
};

/* A file that the agent has written, or of whose several names it has removed one. */
struct written_file {
    struct watched_file watched; /* first, so that on_closed can cast from it */
    int64_t kept_ms;             /* when the file was last copied or created; 0 for never */
    uint64_t kept_step;          /* and in which step */
    unsigned versions;           /* how many copies of it were made */
    struct version closed;       /* as the agent last left it */
    bool unkept;                 /* it was opened for writing with no first copy */
    struct {
        uint64_t number;
        struct version of; /* all 0 if the file could have changed again without showing it */
        uint64_t size;
        bool first;
    } last_copy;
    UT_hash_handle hh;
};

struct journal_writer {
    struct journal_writer_config config;
    struct copy_quota quota;
    uint64_t last_copy, step;
    int folder, journal;
    struct journal_entry top; /* names the workspace, so that it is known again after a move */
    struct buf unwritten;     /* entries that wait for the next write */
    bool burst;
    struct written_file *files;
    struct close_watch closes;
};

static struct version version_of(const struct file_state *file)
{
    return (struct version){file->size, file->modified_ns};
}

static bool is_version(const struct file_state *file, struct version version)
{
    return file->size == version.size && file->modified_ns == version.modified_ns;
}

static void add_state_entry(struct journal_writer *writer, const struct file_state *file,
                            uint64_t flags)
{
    struct journal_entry entry = {OP_STATE, .flags = flags, .state = *file};
    journal_format(&writer->unwritten, &entry);
}

static void on_closed(void *arg, struct watched_file *file, const struct file_state *state)
{
    struct journal_writer *writer = arg;
    if (!state) {
        add_state_entry(writer, &(struct file_state){.id = file->id}, ENTRY_OPEN | ENTRY_UNSEEN);
        return;
    }
    add_state_entry(writer, state, 0);
    ((struct written_file *)file)->closed = version_of(state);
    writer->config.closed(writer->config.arg, state);
}

struct journal_writer *journal_writer_new(const struct journal_writer_config *config)
{
    struct journal_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct journal_writer){*config, .quota.cap = config->room, .folder = -1,
                                      .journal = -1, .closes = {on_closed, writer, .inotify = -1}};
    writer->top = (struct journal_entry){OP_STATE, .path = config->workspace};
    if (config->workspace)
        file_state_at(config->workspace, &writer->top.state);
    return writer;
}

static bool open_journal(struct journal_writer *writer)
{
    if (writer->folder < 0)
        writer->folder = journal_folder(writer->config.state_dir, writer->config.session, true);
    if (writer->folder >= 0 && writer->journal < 0)
        writer->journal = journal_create(writer->folder, JOURNAL_NAME);
    if (writer->journal >= 0 && writer->top.state.mode &&
        journal_append(writer->journal, &writer->top))
        writer->top.state.mode = 0;
    return writer->journal >= 0;
}

static bool write_entries(struct journal_writer *writer)
{
    bool written = open_journal(writer) && journal_write(writer->journal, &writer->unwritten);
    buf_truncate(&writer->unwritten, 0);
    if (written && writer->config.written)
        writer->config.written(writer->config.arg);
    return written;
}

static bool write_soon(struct journal_writer *writer)
{
    return (writer->burst && writer->journal >= 0 && writer->unwritten.len < UNWRITTEN_BYTES_MAX) ||
           write_entries(writer);
}

void journal_writer_set_burst(struct journal_writer *writer, bool burst)
{
    writer->burst = burst;
    if (!burst)
        close_watch_end_folders(&writer->closes);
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
    if (HASH_COUNT(writer->files) >= FILES_MAX) {
        struct written_file *oldest = writer->files;
        while (oldest->watched.path && oldest->hh.next) /* its close is still to be recorded */
            oldest = oldest->hh.next;
        forget(writer, oldest);
    }
    file = xcalloc(1, sizeof *file);
    file->watched.id = *id;
    /* NOLINTNEXTLINE(clang-analyzer-*): uthash */
    HASH_ADD_BYHASHVALUE(hh, writer->files, watched.id, sizeof *id, file_id_hash(id), file);
    TABLE_KEEP_SPARSE(hh, writer->files);
    return file;
}

static void note_copy(const struct journal_writer *writer, struct written_file *file,
                      const struct journal_entry *entry)
{
    if (!file->watched.path)
        file->closed = version_of(&entry->state);
    if (entry->flags & ENTRY_FIRST)
        file->unkept = !entry->copy;
    if (!entry->copy)
        return;
    file->kept_step = writer->step;
    bool settled = entry->state.modified_ns / 1000000 + CLOCK_TICK_MS <= entry->time_ms;
    file->last_copy.of = settled ? version_of(&entry->state) : (struct version){0};
    if (entry->copy == file->last_copy.number)
        return;
    file->last_copy.number = entry->copy;
    file->last_copy.size = entry->state.size;
    file->last_copy.first = entry->flags & ENTRY_FIRST;
    file->kept_ms = clock_steady_ms();
    file->versions++;
}

bool journal_writer_note(struct journal_writer *writer, struct journal_entry *entry)
{
    bool loses_nothing =
        entry->op == OP_REMOVE && !entry->copy && (entry->flags & ENTRY_REGENERABLE);
    /* An open file may go on under the new name alone, or be out of reach by any name. */
    if (entry->op == OP_LINK || (entry->op == OP_CHMOD && S_ISDIR(entry->state.mode)))
        close_watch_leave_folders(&writer->closes);
    entry->flags |= entry->op == OP_CREATE && writer->burst ? ENTRY_OPEN : 0;
    journal_format(&writer->unwritten, entry);
    if (!(loses_nothing ? write_soon(writer) : write_entries(writer)))
        return false;
    bool outlives_name = entry->op == OP_REMOVE && (entry->flags & ENTRY_LINKED);
    if (entry->op == OP_WRITE || (outlives_name && entry->copy))
        note_copy(writer, find_or_add(writer, &entry->state.id), entry);
    return true;
}

void journal_writer_gone(struct journal_writer *writer, const struct file_id *id)
{
    struct written_file *file = find(writer, id);
    bool in_folder = file && file->watched.folder;
    if (file)
        forget(writer, file);
    if (in_folder) /* or its close could be taken for that of the next file of this name */
        close_watch_read(&writer->closes);
}

void journal_writer_renamed(struct journal_writer *writer, const char *from, const char *to,
                            bool exchange)
{
    close_watch_renamed(&writer->closes, from, to, exchange);
}

bool journal_writer_created(struct journal_writer *writer, const char *path,
                            const struct file_state *file, int fd, int folder,
                            const struct file_id *folder_id)
{
    add_state_entry(writer, file, fd >= 0 ? ENTRY_OPEN : 0);
    if (!write_soon(writer))
        return false;
    if (!S_ISREG(file->mode))
        return true;
    struct written_file *made = find_or_add(writer, &file->id);
    made->kept_ms = clock_steady_ms();
    made->kept_step = writer->step;
    made->closed = version_of(file);
    made->last_copy.number = 0; /* with no birth times, an earlier file may have had this id */
    if (fd >= 0 && writer->burst && folder_id)
        close_watch_add_new(&writer->closes, &made->watched, path, fd, folder, folder_id);
    else if (fd >= 0)
        close_watch_add(&writer->closes, &made->watched, path, fd);
    return true;
}

void journal_writer_not_created(struct journal_writer *writer)
{
    add_state_entry(writer, &(struct file_state){.mode = 0}, 0);
    write_entries(writer);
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

bool journal_writer_is_as_closed(struct journal_writer *writer, const struct file_state *file)
{
    close_watch_read(&writer->closes);
    const struct written_file *known = find(writer, &file->id);
    return known && !known->watched.path && is_version(file, known->closed);
}

void journal_writer_touched(struct journal_writer *writer, const struct file_state *file)
{
    on_closed(writer, &find_or_add(writer, &file->id)->watched, file);
    write_entries(writer);
}

static bool is_fresh(const struct journal_writer *writer, const struct written_file *known,
                     const struct file_state *file, enum op op)
{
    bool is_cheap = op == OP_REMOVE || file->size <= EARLY_BYTES_MAX;
    if (!known->kept_ms || (is_cheap && known->kept_step != writer->step))
        return false;
    int64_t age = clock_steady_ms() - known->kept_ms;
    /* A file's last version is worth a copy, unless the file was made only a moment ago. */
    if (op == OP_REMOVE)
        return known->versions == 0 && age < EARLY_GAP_MS;
    bool early = known->versions < EARLY_VERSIONS && file->size <= EARLY_BYTES_MAX;
    return age < (early ? EARLY_GAP_MS : LATER_GAP_MS);
}

struct copy_advice journal_writer_advise(struct journal_writer *writer,
                                         const struct file_state *file, enum op op, bool own,
                                         bool destroys)
{
    const struct written_file *known = find(writer, &file->id);
    if (!known)
        return (struct copy_advice){.first = !own};
    /* A file that has changed since the agent closed it holds the person's work. */
    bool changed = !known->watched.path && !is_version(file, known->closed);
    struct copy_advice advice = {.first = changed || (!own && known->unkept && destroys)};
    advice.fresh = !changed && !advice.first && is_fresh(writer, known, file, op);
    uint64_t last = known->last_copy.number;
    bool usable =
        known->last_copy.first || (!advice.first && copy_quota_holds(&writer->quota, last));
    if (usable && is_version(file, known->last_copy.of))
        advice.same = last;
    if (known->last_copy.first && known->last_copy.size == file->size)
        advice.similar = last;
    return advice;
}

uint64_t journal_writer_reserve(struct journal_writer *writer, enum copy_rank rank, uint64_t bytes,
                                int *folder)
{
    if (!open_journal(writer))
        return 0;
    *folder = writer->folder;
    if (copy_quota_take(&writer->quota, writer->folder, rank, bytes))
        return ++writer->last_copy;
    errno = EDQUOT;
    return 0;
}

/* Returns the copy's number, or 0. */
static uint64_t keep_version(struct journal_writer *writer, int from, uint64_t bytes)
{
    int folder = -1;
    uint64_t number = journal_writer_reserve(writer, COPY_VERSION, bytes, &folder);
    if (number && copy_make(folder, number, from)) {
        copy_quota_add_version(&writer->quota, number, bytes);
        return number;
    }
    if (number)
        copy_quota_give_back(&writer->quota, bytes);
    return 0;
}

/* No call tells of a write through a descriptor that an earlier step opened. */
static void keep_open_file(struct journal_writer *writer, const struct watched_file *watched,
                           uint64_t *room)
{
    struct journal_entry entry = {OP_WRITE, .flags = ENTRY_STILL_OPEN, .path = watched->path};
    OWNED_FD fd = file_open(watched->path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || !file_state_read(fd, "", &entry.state) ||
        !file_id_same(&entry.state.id, &watched->id))
        return;
    entry.copy = journal_writer_advise(writer, &entry.state, OP_WRITE, true, false).same;
    if (!entry.copy && entry.state.size <= *room) {
        *room -= entry.state.size;
        entry.copy = keep_version(writer, fd, entry.state.size);
    }
    entry.flags |= entry.copy ? 0 : ENTRY_RECENT_COPY;
    journal_writer_note(writer, &entry);
}

void journal_writer_begin_step(struct journal_writer *writer, const char *command)
{
    close_watch_end_folders(&writer->closes);
    writer->step++;
    journal_format(&writer->unwritten,
                   &(struct journal_entry){OP_STATE, .flags = ENTRY_STEP, .other = command});
    uint64_t room = OPEN_COPIES_BYTES_MAX;
    for (const struct watched_file *file = writer->closes.by_wd; file; file = file->hh.next)
        if (!strstr(file->path, "/.git/"))
            keep_open_file(writer, file, &room);
}

void journal_writer_name_step(struct journal_writer *writer, const char *command)
{
    journal_format(&writer->unwritten,
                   &(struct journal_entry){OP_STATE, .flags = ENTRY_STEP_NAME, .other = command});
}

struct copy_quota *journal_writer_quota(struct journal_writer *writer)
{
    return &writer->quota;
}

int journal_writer_fd(const struct journal_writer *writer)
{
    return writer->closes.by_wd || writer->closes.in_folders_count ? writer->closes.inotify : -1;
}

void journal_writer_catch_up(struct journal_writer *writer)
{
    close_watch_read(&writer->closes);
}

bool journal_writer_flush(struct journal_writer *writer)
{
    return !writer->unwritten.len || write_entries(writer);
}

bool journal_writer_is_unsettled(const struct journal_writer *writer)
{
    return writer->closes.unsettled_count > 0;
}

bool journal_writer_is_polling(const struct journal_writer *writer)
{
    return writer->closes.polled_count > 0;
}

void journal_writer_settle(struct journal_writer *writer)
{
    close_watch_settle(&writer->closes);
}

void journal_writer_free(struct journal_writer *writer)
{
    close_watch_end_folders(&writer->closes);
    while (writer->files) {
        close_watch_finish(&writer->closes, &writer->files->watched);
        forget(writer, writer->files);
    }
    journal_writer_flush(writer);
    buf_free(&writer->unwritten);
    copy_quota_free(&writer->quota);
    fd_drop(&writer->closes.inotify);
    fd_drop(&writer->journal);
    fd_drop(&writer->folder);
    free(writer);
}
