#include "supervisor/git/helper/index.h"

#include <fcntl.h>
#include <limits.h>

#include "util/fd.h"
#include "util/path.h"

#define INDEX_BYTES_MAX (512U << 20)
#define STAT_BYTES 40

enum {
    FLAG_STAGE = 0x3000,
    FLAG_EXTENDED = 0x4000,
    EXTENDED_INTENT_TO_ADD = 0x2000,
};

struct reader {
    const unsigned char *at, *end;
    size_t id_bytes;
    uint32_t version;
    bool failed;
    char path[PATH_MAX]; /* of the last entry */
};

/* Past the end, this marks the reader as failed and returns NULL. */
static const unsigned char *take(struct reader *r, size_t count)
{
    r->failed |= count > (size_t)(r->end - r->at);
    if (r->failed)
        return NULL;
    r->at += count;
    return r->at - count;
}

static uint32_t take_number(struct reader *r, size_t count)
{
    const unsigned char *bytes = take(r, count);
    uint32_t number = 0;
    for (size_t i = 0; bytes && i < count; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Version 4 first says how many bytes to cut from the end of the previous path. */
static size_t take_shared_length(struct reader *r)
{
    uint32_t byte = take_number(r, 1);
    size_t cut = byte & 0x7f, length = strlen(r->path);
    while ((byte & 0x80) && cut <= length) {
        byte = take_number(r, 1);
        cut = (cut + 1) << 7 | (byte & 0x7f);
    }
    r->failed |= cut > length;
    return r->failed ? 0 : length - cut;
}

static void take_entry(struct reader *r, struct index_entry *entry)
{
    const unsigned char *start = r->at;
    uint32_t stat[STAT_BYTES / 4];
    for (size_t i = 0; i < COUNT(stat); i++)
        stat[i] = take_number(r, 4);
    const unsigned char *id = take(r, r->id_bytes);
    uint32_t flags = take_number(r, 2), extended = flags & FLAG_EXTENDED ? take_number(r, 2) : 0;
    size_t shared = r->version == 4 ? take_shared_length(r) : 0;
    size_t length = strnlen((const char *)r->at, (size_t)(r->end - r->at));
    const unsigned char *rest = take(r, length + 1);
    if (r->version < 4)
        take(r, -(size_t)(r->at - start) % 8);
    r->failed |= shared + length >= sizeof r->path;
    if (r->failed || !id || !rest)
        return;
    memcpy(r->path + shared, rest, length + 1);
    *entry = (struct index_entry){xstrdup(r->path),
                                  {stat[0], stat[1]},
                                  {stat[2], stat[3]},
                                  .inode = stat[5],
                                  .mode = stat[6],
                                  .size = stat[9],
                                  .plain = !(flags & FLAG_STAGE) &&
                                           !(extended & EXTENDED_INTENT_TO_ADD)};
    memcpy(entry->id, id, sizeof entry->id);
}

/* An extension that begins with a capital is optional. The name of any shared part goes to
 * `shared`. */
static void take_extension(struct reader *r, struct buf *shared)
{
    const unsigned char *name = take(r, 4);
    size_t size = take_number(r, 4);
    const unsigned char *data = take(r, size);
    if (!name || !data || (*name >= 'A' && *name <= 'Z') || memcmp(name, "sdir", 4) == 0)
        return;
    r->failed = memcmp(name, "link", 4) != 0 || size < r->id_bytes || shared->len;
    for (size_t i = 0; !r->failed && i < r->id_bytes; i++)
        buf_printf(shared, "%02x", data[i]);
}

static bool add_entries(struct index *index, const struct buf *text, size_t id_bytes,
                        struct buf *shared)
{
    if (text->len < id_bytes || !starts_with(text->data, "DIRC"))
        return false;
    const unsigned char *bytes = (const unsigned char *)text->data;
    struct reader r = {bytes + 4, bytes + text->len - id_bytes, .id_bytes = id_bytes};
    if (r.end < r.at)
        return false;
    r.version = take_number(&r, 4);
    size_t count = take_number(&r, 4);
    if (r.version < 2 || r.version > 4 || count > text->len / STAT_BYTES)
        return false;
    struct index_entry *entries = xcalloc(index->count + count + 1, sizeof *entries);
    if (index->count)
        memcpy(entries, index->entries, index->count * sizeof *entries);
    free(index->entries);
    index->entries = entries;
    for (; count > 0 && !r.failed; count--)
        take_entry(&r, &entries[index->count++]);
    while (r.at < r.end && !r.failed)
        take_extension(&r, shared);
    return !r.failed;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct index_entry *)a)->path, ((const struct index_entry *)b)->path);
}

bool index_parse(struct index *index, const struct buf *text, const char *path, size_t id_bytes)
{
    OWNED_BUF shared = {0};
    bool read = add_entries(index, text, id_bytes, &shared);
    if (read && strspn(buf_str(&shared), "0") < shared.len) {
        OWNED char *folder = path_parent(path);
        OWNED char *other = xasprintf("%s/sharedindex.%s", folder, shared.data);
        OWNED_BUF more = {0};
        read = fd_read_file(AT_FDCWD, other, 0, INDEX_BYTES_MAX, &more) &&
               add_entries(index, &more, id_bytes, &shared);
    }
    if (read)
        qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
    else
        index_free(index);
    return read;
}

bool index_read(struct index *index, const char *path, size_t id_bytes)
{
    OWNED_BUF text = {0};
    return fd_read_file(AT_FDCWD, path, 0, INDEX_BYTES_MAX, &text) &&
           index_parse(index, &text, path, id_bytes);
}

void index_free(struct index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->entries[i].path);
    free(index->entries);
    *index = (struct index){0};
}

/* The first entry that does not sort before `path`, or NULL. */
static const struct index_entry *find_from(const struct index *index, const char *path)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(index->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < index->count ? &index->entries[low] : NULL;
}

const struct index_entry *index_entry_at(const struct index *index, const char *path)
{
    const struct index_entry *entry = find_from(index, path);
    return entry && streq(entry->path, path) ? entry : NULL;
}

bool index_tracks(const struct index *index, const char *path, bool is_folder)
{
    OWNED char *folder = xasprintf("%s/", path);
    const struct index_entry *inner = is_folder ? find_from(index, folder) : NULL;
    bool tracked = index_entry_at(index, path) || (inner && starts_with(inner->path, folder));
    for (size_t length = strlen(folder); length > 0 && !tracked; folder[--length] = '\0')
        tracked = folder[length - 1] == '/' && index_entry_at(index, folder);
    return tracked;
}
