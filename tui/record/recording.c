#include "tui/record/recording.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "tui/term/cell.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

enum {
    MAX_ENTRIES = 1 << 20, /* of the index; later records are played, but cannot be jumped to */
    ENTRY_BLOCK = 1024
};

static bool read_exactly(int fd, char *into, size_t count, int64_t offset)
{
    return pread(fd, into, count, offset) == (ssize_t)count;
}

static bool length_fits(int type, int64_t length)
{
    if (type == RECORD_KEYFRAME)
        return length >= 4 && length <= RECORD_MAX_KEYFRAME;
    if (type == RECORD_RESIZE)
        return length == 4;
    if (record_is_mark(type))
        return length >= 8 && length <= RECORD_MAX_PAYLOAD;
    if (type == RECORD_OUTPUT)
        return length <= RECORD_MAX_PAYLOAD;
    return (type == RECORD_END || type == RECORD_FULL) && length == 0;
}

static bool read_record_header(const struct recording *r, int64_t offset, struct record *record)
{
    char header[RECORD_HEADER];
    if (offset >= r->end || !read_exactly(r->fd, header, sizeof header, offset))
        return false;
    int64_t length = record_get(header + 1, 3);
    record->type = (int)record_get(header, 1);
    record->time_ms = record_get(header + 4, 6);
    record->next = offset + RECORD_HEADER + length;
    return length_fits(record->type, length) && record->next <= r->end;
}

bool recording_read(const struct recording *r, int64_t offset, struct record *record)
{
    if (!read_record_header(r, offset, record))
        return false;
    record->time_ms = MIN(record->time_ms, r->duration_ms);
    buf_truncate(&record->payload, 0);
    char block[RECORD_MAX_PAYLOAD];
    for (int64_t at = offset + RECORD_HEADER; at < record->next; at += RECORD_MAX_PAYLOAD) {
        size_t count = (size_t)MIN(record->next - at, RECORD_MAX_PAYLOAD);
        if (!read_exactly(r->fd, block, count, at))
            return false;
        buf_add(&record->payload, block, count);
    }
    return true;
}

int record_size(const struct record *record, int which)
{
    return term_clamp_size((int)record_get(record->payload.data + (which ? 2 : 0), 2));
}

bool recording_read_mark(const struct recording *r, int64_t offset, struct record_mark *mark)
{
    struct record record = {0};
    bool found = recording_read(r, offset, &record) && record_is_mark(record.type);
    OWNED_BUF payload = record.payload;
    if (!found)
        return false;
    mark->id = record_get(payload.data, 8);
    char **strings[] = {&mark->heading, &mark->summary, &mark->at_risk, &mark->command};
    size_t at = 8;
    for (size_t i = 0; i < COUNT(strings); i++) {
        const char *text = at < payload.len ? payload.data + at : "";
        *strings[i] = text_escaped(text);
        at += strlen(text) + 1;
    }
    return true;
}

void record_mark_free(struct record_mark *mark)
{
    free(mark->heading);
    free(mark->summary);
    free(mark->at_risk);
    free(mark->command);
}

static void add_entry(struct recording *r, struct record_entry entry)
{
    if (r->count == MAX_ENTRIES)
        return;
    if (r->count % ENTRY_BLOCK == 0)
        r->entries = xreallocarray(r->entries, r->count + ENTRY_BLOCK, sizeof entry);
    r->entries[r->count++] = entry;
}

static void load_index(struct recording *r, int fd)
{
    OWNED_BUF index = {0};
    if (fd < 0 || !fd_read_all(fd, (size_t)MAX_ENTRIES * RECORD_INDEX_ENTRY, &index))
        return;
    struct record_entry last = {.offset = RECORD_FILE_HEADER - 1};
    for (size_t at = 0; at + RECORD_INDEX_ENTRY <= index.len; at += RECORD_INDEX_ENTRY) {
        const char *item = index.data + at;
        struct record_entry entry = {(int)record_get(item, 1), record_get(item + 1, 6),
                                     record_get(item + 7, 4)};
        if (!record_is_indexed(entry.type) || entry.offset <= last.offset ||
            entry.time_ms < last.time_ms || entry.offset >= r->end)
            break;
        add_entry(r, entry);
        last = entry;
    }
}

/* Find the last index entry that matches its record, and read on from there to the last valid
 * record. That completes the index, and gives the recording's end and duration. */
static void scan_tail(struct recording *r)
{
    struct record record = {0};
    int64_t offset = RECORD_FILE_HEADER;
    while (r->count) {
        const struct record_entry *entry = &r->entries[--r->count];
        if (read_record_header(r, entry->offset, &record) && record.type == entry->type &&
            record.time_ms == entry->time_ms) {
            offset = entry->offset;
            break;
        }
    }
    while (read_record_header(r, offset, &record) && record.time_ms >= r->duration_ms) {
        if (record_is_indexed(record.type))
            add_entry(r, (struct record_entry){record.type, record.time_ms, offset});
        r->duration_ms = record.time_ms;
        r->last_type = record.type;
        offset = record.next;
    }
    r->end = offset;
}

bool recording_load(struct recording *r, int fd, int index_fd, struct err *e)
{
    *r = (struct recording){.fd = fd};
    struct stat file;
    char header[RECORD_FILE_HEADER];
    if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) ||
        !read_exactly(fd, header, sizeof header, 0) ||
        memcmp(header, RECORD_MAGIC, strlen(RECORD_MAGIC)) != 0)
        return err_set(e, 0, "it is empty, or not a recording");
    if (record_get(header + 15, 1) != RECORD_VERSION)
        return err_set(e, 0, "another version of agentsup wrote it; play it with that one");
    if (file.st_size > RECORD_MAX_FILE)
        return err_set(e, 0, "it is larger than a recording can be (%d MiB)",
                       RECORD_MAX_FILE >> 20);
    r->started_ms = record_get(header + 16, 6);
    r->rows = term_clamp_size((int)record_get(header + 24, 2));
    r->cols = term_clamp_size((int)record_get(header + 26, 2));
    r->end = file.st_size;
    load_index(r, index_fd);
    scan_tail(r);
    return true;
}

bool recording_open(struct recording *r, const char *state_dir, const char *session_name,
                    struct err *e)
{
    *r = (struct recording){.fd = -1};
    OWNED char *folder = record_folder(state_dir, session_name);
    OWNED char *path = path_join(folder, "recording");
    OWNED char *index_path = path_join(folder, "recording.index");
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return err_set(e, 0,
                       "session %s has no recording: it ran with no terminal or with "
                       "--no-record, or was pruned",
                       session_name);
    if (fd < 0)
        return err_set(e, errno, "open %s", path);
    OWNED_FD index_fd = open(index_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return recording_load(r, fd, index_fd, e) || err_wrap(e, "read %s", path);
}

void recording_close(struct recording *r)
{
    fd_drop(&r->fd);
    free(TAKE(r->entries));
}
